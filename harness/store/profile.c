#include "store/profile.h"

#include "arch/architecture.h"
#include "base/text.h"

enum { MAX_COUNT = 1 << 24, MAX_STACK_LENGTH = 8192 };

static GHashTable *create_string_map(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

Profile *profile_new(const char *variant, const char *workload, int event)
{
    Profile *profile = g_new(Profile, 1);
    *profile =
        (Profile){g_strdup(variant),
                  g_strdup(workload),
                  event,
                  .passes = g_ptr_array_new_with_free_func((GDestroyNotify)profile_pass_free),
                  .subsystems = create_string_map(),
                  .locations = create_string_map()};
    return profile;
}

void profile_free(Profile *profile)
{
    g_free(profile->variant);
    g_free(profile->workload);
    g_ptr_array_unref(profile->passes);
    g_hash_table_unref(profile->subsystems);
    g_hash_table_unref(profile->locations);
    g_free(profile->error);
    g_free(profile);
}

/* Renames the wrappers in `names`: allocation profiling's, and the parts of a system call, which
 * only some compilers inline. */
static char *unify_wrappers(GString *names)
{
    g_string_replace(names, "_noprof", "", 0);
    g_string_replace(names, "__do_sys_", native_architecture->syscall_prefix, 0);
    g_string_replace(names, "__se_sys_", native_architecture->syscall_prefix, 0);
    return g_string_free(names, FALSE);
}

char *profile_normalize_name(const char *name)
{
    return unify_wrappers(g_string_new_len(name, *name ? 1 + (gssize)strcspn(name + 1, ".") : 0));
}

ProfilePass *profile_pass_new(double cost)
{
    ProfilePass *pass = g_new(ProfilePass, 1);
    *pass = (ProfilePass){cost, .stacks = create_string_map()};
    return pass;
}

void profile_pass_free(ProfilePass *pass)
{
    g_hash_table_unref(pass->stacks);
    g_free(pass);
}

void profile_pass_add_stack(ProfilePass *pass, const char *stack, double weight)
{
    double *sum = g_hash_table_lookup(pass->stacks, stack);
    if (sum)
        *sum += weight;
    else
        g_hash_table_insert(pass->stacks, g_strdup(stack), g_memdup2(&weight, sizeof weight));
    pass->total_weight += weight;
}

void profile_pass_add_samples(ProfilePass *pass, const char *text)
{
    g_auto(GStrv) lines = text_split_words(text, "\n");
    for (char **line = lines; *line; line++) {
        char *space = strrchr(*line, ' ');
        guint64 count;
        if (!space || !g_ascii_string_to_unsigned(space + 1, 10, 1, MAX_COUNT, &count, nullptr))
            continue;
        *space = '\0';
        g_autofree char *excerpt = text_make_excerpt(*line, MAX_STACK_LENGTH);
        g_autofree char *stack = unify_wrappers(g_string_new(excerpt));
        profile_pass_add_stack(pass, stack, (double)count);
    }
}
