#include "experiment/schedule.h"

#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"

static int compare_indexes(const void *a, const void *b)
{
    return (int)*(const guint *)a - (int)*(const guint *)b;
}

static bool group_contains(GArray *group, guint variant)
{
    return g_array_binary_search(group, &variant, compare_indexes, nullptr);
}

static void group_insert(GArray *group, guint variant)
{
    if (group_contains(group, variant))
        return;
    g_array_append_val(group, variant);
    g_array_sort(group, compare_indexes);
}

/* Adds both variants to the group that grows least, or to a new one if none has room. */
static void add_pair_to_best_group(GPtrArray *groups, VariantPair pair, guint capacity)
{
    GArray *best = nullptr;
    guint min_growth = G_MAXUINT;
    FOR_EACH (GArray, group, groups) {
        guint growth = !group_contains(group, pair.baseline);
        growth += pair.variant != pair.baseline && !group_contains(group, pair.variant);
        if (group->len + growth <= capacity && growth < min_growth) {
            best = group;
            min_growth = growth;
        }
    }
    if (!best) {
        best = ARRAY_NEW(guint);
        g_ptr_array_add(groups, best);
    }
    group_insert(best, pair.baseline);
    group_insert(best, pair.variant);
}

GPtrArray *schedule_make_groups(guint variant_count, const GArray *pairs, guint capacity)
{
    GPtrArray *groups = LIST_NEW(g_array_unref);
    FOR_EACH_VALUE (VariantPair, pair, pairs)
        add_pair_to_best_group(groups, pair, capacity);
    for (guint variant = 0; variant < variant_count; variant++)
        add_pair_to_best_group(groups, (VariantPair){variant, variant}, capacity);
    return groups;
}

GRand *schedule_new_random(int seed, int round)
{
    guint32 words[] = {(guint32)seed, (guint32)round};
    return g_rand_new_with_seed_array(words, G_N_ELEMENTS(words));
}

Turn schedule_get_turn(int run_count, int warmup_count, guint turn_index)
{
    /* Shorter turns spread the host's drift more evenly, but each costs a warm-up. */
    enum { MIN_RUNS_PER_TURN = 2, TARGET_TURN_COUNT = 20 };
    int runs_per_turn = MAX(MIN_RUNS_PER_TURN, run_count / TARGET_TURN_COUNT);
    return (Turn){turn_index ? 1 : MAX(warmup_count, 1),
                  MIN(runs_per_turn, run_count - (int)turn_index * runs_per_turn)};
}

static void swap_indexes(guint *a, guint *b)
{
    guint previous = *a;
    *a = *b;
    *b = previous;
}

void schedule_get_turn_order(GRand *random, guint turn_index, guint *order, guint count)
{
    if (turn_index % 2) {
        for (guint i = 0; i < count / 2; i++)
            swap_indexes(&order[i], &order[count - 1 - i]);
        return;
    }
    for (guint i = 0; i < count; i++) {
        order[i] = i;
        swap_indexes(&order[i], &order[g_rand_int_range(random, 0, (gint32)i + 1)]);
    }
}

bool schedule_parse_shard(const char *text, Shard *shard, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    gint64 count;
    gint64 number;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_signed(g_strstrip(parts[1]), 10, 1, MAX_SHARDS, &count, nullptr) ||
        !g_ascii_string_to_signed(g_strstrip(parts[0]), 10, 0, count, &number, nullptr))
        return FAIL(error,
                    "shard is \"%s\": expected I/N, as in 2/4, with I from 1 to N and N at most %d",
                    text, MAX_SHARDS);
    *shard = (Shard){(int)(number ? number : count), (int)count};
    return true;
}

bool schedule_has_round(Shard shard, int round)
{
    return round % shard.count == shard.number - 1;
}

guint schedule_get_sequential_variant(Shard shard, int round, guint position, guint variant_count)
{
    bool reversed = (round / shard.count + round % shard.count) % 2;
    return reversed ? variant_count - 1 - position : position;
}
