#include "store/completion_state.h"

#include "base/list.h"
#include "base/memory.h"

struct CompletionState {
    gint64 cells_per_boot;
    GHashTable *rounds; /* maps a round to a GPtrArray of BootCompletion */
};

CompletionState *completion_state_new(gint64 cells_per_boot)
{
    return STRUCT_NEW(
        CompletionState, cells_per_boot,
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_ptr_array_unref));
}

void completion_state_free(CompletionState *completion)
{
    g_hash_table_unref(completion->rounds);
    g_free(completion);
}

/* A `group` of -1, for an experiment without groups, is the same as 0. */
static BootCompletion *find_or_add_boot(CompletionState *completion, int round, int group,
                                        guint variant_index)
{
    GPtrArray *boots = g_hash_table_lookup(completion->rounds, GINT_TO_POINTER(round));
    if (!boots) {
        boots = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(completion->rounds, GINT_TO_POINTER(round), boots);
    }
    FOR_EACH (BootCompletion, boot, boots)
        if (MAX(boot->group, 0) == MAX(group, 0) && boot->variant_index == variant_index)
            return boot;
    BootCompletion *boot = STRUCT_NEW(BootCompletion, round, group, variant_index,
                                      .last_value_ms = -1, .record_ms = -1);
    g_ptr_array_add(boots, boot);
    return boot;
}

void completion_state_add_sample(CompletionState *completion, guint variant_index,
                                 const Sample *sample, guint cell_count)
{
    BootCompletion *boot =
        find_or_add_boot(completion, (int)sample->round, (int)sample->group, variant_index);
    boot->group = (int)sample->group;
    boot->started = !sample->invalidation_reason;
    boot->failed = !sample->workload;
    if (boot->failed || !boot->started)
        boot->cell_count = 0;
    else if (sample->run >= 0)
        boot->cell_count += cell_count;
    if (sample->value)
        boot->last_value_ms = MAX(sample->at_ms, 0);
    if (!boot->started)
        boot->last_value_ms = -1;
}

void completion_state_add_record(CompletionState *completion, int round, int group,
                                 guint variant_index, gint64 at_ms)
{
    find_or_add_boot(completion, round, group, variant_index)->record_ms = at_ms;
}

bool completion_state_has_round(const CompletionState *completion, int round, guint boots_per_round)
{
    const GPtrArray *boots = g_hash_table_lookup(completion->rounds, GINT_TO_POINTER(round));
    if (!boots)
        return false;
    guint complete_count = 0;
    /* A guest's record is written after its final checks, so a record that precedes the last value
     * belongs to a previous guest. */
    FOR_EACH (const BootCompletion, boot, boots)
        complete_count +=
            boot->started && (boot->failed || (boot->cell_count >= completion->cells_per_boot &&
                                               boot->record_ms >= boot->last_value_ms));
    return complete_count >= boots_per_round;
}

GPtrArray *completion_state_list_incomplete(const CompletionState *completion,
                                            guint boots_per_round)
{
    GPtrArray *incomplete = g_ptr_array_new();
    g_autoptr(GList) rounds = g_hash_table_get_values(completion->rounds);
    for (const GList *item = rounds; item; item = item->next) {
        FOR_EACH (BootCompletion, boot, (GPtrArray *)item->data)
            if (boot->started &&
                !completion_state_has_round(completion, boot->round, boots_per_round))
                g_ptr_array_add(incomplete, boot);
    }
    return incomplete;
}
