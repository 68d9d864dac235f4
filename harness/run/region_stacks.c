#include "run/region_stacks.h"

#include "base/text.h"

static char *format_frame_name(const RegionFrame *frame, const GArray *functions,
                               GHashTable *addresses)
{
    if (!is_kernel_address(frame->address))
        return g_strdup(PROFILE_USER_CODE);
    const KernelFunction *function = kernel_functions_find(functions, frame->address);
    if (!function)
        return g_strdup("[unknown]");
    g_autofree char *name = profile_normalize_name(function->name);
    if (function->module)
        return TEXT_CONCAT(name, " ", function->module);
    /* A part such as NAME.cold is far from its function. */
    if (!strchr(function->name, '.') || !g_hash_table_contains(addresses, name))
        g_hash_table_insert(addresses, g_strdup(name),
                            g_memdup2(&function->start, sizeof(guint64)));
    return g_steal_pointer(&name);
}

/* Returns the stack of `frame`, whose parent has `parent_stack`. */
static char *format_stack(const RegionFrame *frame, const char *parent_stack, const char *name)
{
    /* An interrupt has no caller, and user code calls only through the kernel's entry points. */
    if (frame->kind == FRAME_INTERRUPT)
        return g_strdup(PROFILE_INTERRUPT);
    if (frame->kind == FRAME_FAULT && !is_kernel_address(frame->address))
        return g_strdup("");
    const char *separator = strrchr(parent_stack, ';');
    bool is_same_function = text_equals(separator ? separator + 1 : parent_stack, name);
    return is_same_function ? g_strdup(parent_stack)
                            : g_strconcat(parent_stack, *parent_stack ? ";" : "", name, nullptr);
}

void region_stacks_add_to_pass(const Region *region, const GArray *functions,
                               const double weights[CPU_EVENT_COUNT], ProfilePass *pass,
                               GHashTable *addresses)
{
    /* Many frames are blocks of the same function, and share their stack. */
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 20);
    g_autofree const char **stacks = g_new(const char *, region->frame_count + 1);
    stacks[0] = "";
    for (guint i = 1; i < region->frame_count; i++) {
        const RegionFrame *frame = &region->frames[i];
        g_autofree char *name = format_frame_name(frame, functions, addresses);
        g_autofree char *stack = format_stack(frame, stacks[MIN(frame->parent_index, i - 1)], name);
        stacks[i] = g_string_chunk_insert_const(strings, stack);
        double weight = 0;
        for (int event = 0; event < CPU_EVENT_COUNT; event++)
            weight += weights[event] * (double)frame->events[event];
        if (weight > 0)
            profile_pass_add_stack(pass, stack, weight);
    }
}
