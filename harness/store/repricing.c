#include "store/repricing.h"

#include "base/error.h"
#include "base/list.h"

/* Returns false if a point of `series` lacks its events. */
static bool reprice_series(const Series *series, const CpuProfile *profile)
{
    FOR_EACH (GArray, points, series->points) {
        for (guint i = 0; i < points->len; i++) {
            double events[CPU_EVENT_COUNT];
            FOR_EACH (const Series, event, series->events) {
                const GArray *counts = event->points->pdata[points_index];
                if (counts->len != points->len)
                    return false;
                events[event_index] = g_array_index(counts, Point, i).value;
            }
            g_array_index(points, Point, i).value = cpu_profile_price_events(profile, events);
        }
    }
    return true;
}

bool repricing_apply_profile(Dataset *dataset, CpuProfile *profile, GError **error)
{
    g_autoptr(CpuProfile) owned = profile;
    CpuProfile *recorded = dataset->manifest ? dataset->manifest->cpu_profile : nullptr;
    bool has_events = false;
    FOR_EACH (const Series, series, dataset->series)
        has_events |= series->events != nullptr;
    if (!recorded || !has_events)
        return FAIL(error, "%s has no simulated events, so --cpu-profile does not apply",
                    dataset->path);
    if (!cpu_profile_has_same_events(recorded, profile))
        return FAIL(error,
                    "%s was simulated as %s, and %s differs from that in more than its costs: run "
                    "the experiment again with it",
                    dataset->path, recorded->name, profile->name);
    FOR_EACH (const Series, series, dataset->series)
        if (series->events && !reprice_series(series, profile))
            return FAIL(error, "a sample of %s in %s lacks its events", series->workload,
                        dataset->path);
    dataset->manifest->cpu_profile = g_steal_pointer(&owned);
    cpu_profile_free(recorded);
    return true;
}
