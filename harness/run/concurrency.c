#include "run/concurrency.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

/* QEMU's memory besides the guest's; under emulation, mostly translated code. */
enum { QEMU_OVERHEAD_MIB = 200 };

bool concurrency_compute(const ExperimentConfig *config, guint cpu_count, long available_mib,
                         Concurrency *result, GError **error)
{
    guint capacity = (guint)(available_mib * 9 / 10 / (config->memory_mib + QEMU_OVERHEAD_MIB));
    guint variant_count = config->variants->len;
    bool interleaved = config->order == ORDER_INTERLEAVED && variant_count > 1;
    *result = (Concurrency){config->max_resident_guests, .parallel_boots = 1};
    if (interleaved && config->max_resident_guests < 0)
        result->max_resident_guests = (int)CLAMP(capacity, 2, variant_count);
    guint guest_count = interleaved ? MIN((guint)result->max_resident_guests, variant_count) : 1;
    /* Only a native guest has all of its memory allocated when it starts. */
    if (config_get_backend(config)->is_native && capacity < guest_count)
        return FAIL(
            error,
            "%u guest%s of %d MiB will not fit in the %ld MiB that are free: lower --memory%s",
            guest_count, text_get_plural_suffix(guest_count), config->memory_mib, available_mib,
            interleaved ? ", or use --order sequential" : "");

    guint limit = config->max_resident_guests > 0
                      ? MIN(cpu_count, (guint)config->max_resident_guests)
                      : cpu_count;
    if (config->order == ORDER_PARALLEL)
        result->parallel_boots = CLAMP(capacity, 1, limit);
    result->groups = schedule_make_groups(variant_count, config->pairs,
                                          MAX(interleaved ? guest_count : variant_count, 2));
    FOR_EACH (const GArray, group, result->groups)
        result->boots_per_round += group->len;
    return true;
}
