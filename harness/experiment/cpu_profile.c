#include "experiment/cpu_profile.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "base/tool.h"

const char *const cpu_profile_names[] = {"sapphire-rapids", "skylake", "zen3", "zen5", nullptr};

typedef struct {
    char *event, *source;
    EventCost cost;
} CostEntry;

enum { MAX_COST = 1'000'000, MAX_CACHE_KIB = 256 << 10 };

static const Field cost_fields[] = {
    {"event", FIELD_TEXT, offsetof(CostEntry, event)},
    {"typical", FIELD_NUMBER, offsetof(CostEntry, cost.typical), .max = MAX_COST},
    {"low", FIELD_NUMBER, offsetof(CostEntry, cost.low), .max = MAX_COST},
    {"high", FIELD_NUMBER, offsetof(CostEntry, cost.high), .max = MAX_COST},
    {"source", FIELD_TEXT, offsetof(CostEntry, source)},
    {},
};

/* Converts a cost that is given as a plain string to {"event": text}. */
static json_t *expand_event_name(const char *text)
{
    return json_pack("{s:o}", "event", json_new_text(text));
}

static const Record cost_record = {cost_fields, sizeof(CostEntry), expand_event_name};

#define GEOMETRY_FIELD(key, member)                                                                \
    {key, FIELD_INTEGER, offsetof(CpuProfile, geometry.member), .min = 1, .max = MAX_CACHE_KIB}

static const Field profile_fields[] = {
    {"name", FIELD_TEXT, offsetof(CpuProfile, name)},
    {"description", FIELD_TEXT, offsetof(CpuProfile, description)},
    {"cpu-model", FIELD_TEXT, offsetof(CpuProfile, cpu_model)},
    {"kernel-parameters", FIELD_TEXT, offsetof(CpuProfile, kernel_parameters)},
    GEOMETRY_FIELD("l1d-kib", l1d_kib),
    GEOMETRY_FIELD("l1i-kib", l1i_kib),
    GEOMETRY_FIELD("l2-kib", l2_kib),
    GEOMETRY_FIELD("llc-kib", llc_kib),
    GEOMETRY_FIELD("tlb-entries", tlb_entries),
    {"costs", FIELD_RECORDS, offsetof(CpuProfile, cost_entries), .record = &cost_record},
    {},
};

void cpu_profile_free(CpuProfile *profile)
{
    fields_clear(profile_fields, profile);
    g_free(profile);
}

/* The total and the user and kernel counts would price the same instructions twice. */
static bool is_priced(int event)
{
    return event != CPU_EVENT_USER_INSTRUCTIONS && event != CPU_EVENT_KERNEL_INSTRUCTIONS;
}

/* Fills profile->costs, and fails unless each priced event has exactly one valid entry. */
static bool index_costs(CpuProfile *profile, GError **error)
{
    bool has_cost[CPU_EVENT_COUNT] = {};
    FOR_EACH (const CostEntry, entry, profile->cost_entries) {
        const char *name = entry->event ? entry->event : "";
        int event = cpu_event_find(name);
        EventCost cost = entry->cost;
        if (event < 0 || !is_priced(event))
            return FAIL(error, "costs: \"%s\" is not a priced event: see a shipped profile", name);
        if (has_cost[event])
            return FAIL(error, "costs: %s is given twice: remove one", name);
        if (cost.low < 0 || cost.typical < cost.low || cost.high < cost.typical)
            return FAIL(error, "costs: %s needs \"low\" <= \"typical\" <= \"high\"", name);
        has_cost[event] = true;
        profile->costs[event] = cost;
    }
    for (int event = 0; event < CPU_EVENT_COUNT; event++)
        if (is_priced(event) && !has_cost[event])
            return FAIL(error, "costs: %s is missing: add it, with 0 if it is free",
                        cpu_events[event].name);
    return profile->costs[CPU_EVENT_INSTRUCTIONS].low > 0 ||
           FAIL(error, "costs: the low cost of instructions is 0: make it positive");
}

CpuProfile *cpu_profile_parse(const json_t *object, GError **error)
{
    g_autoptr(CpuProfile) profile = g_new0(CpuProfile, 1);
    fields_init(profile_fields, profile);
    if (!fields_read(profile_fields, object, nullptr, profile, error))
        return nullptr;
    g_autoptr(json_t) given = cpu_profile_to_json(profile);
    for (const Field *field = profile_fields; field->key; field++)
        if (!json_object_get(given, field->key) && !text_equals(field->key, "description") &&
            !text_equals(field->key, "kernel-parameters"))
            return FAIL_NULL(error, "the key \"%s\" is missing", field->key);
    return index_costs(profile, error) ? g_steal_pointer(&profile) : nullptr;
}

CpuProfile *cpu_profile_load(const char *name_or_path, GError **error)
{
    const char *name = name_or_path ? name_or_path : cpu_profile_names[0];
    g_autofree char *shipped_name = g_strdup_printf("cpu/%s.json", name);
    g_autofree char *path = g_strv_contains(cpu_profile_names, name)
                                ? tool_get_data_path(shipped_name)
                                : g_strdup(name);
    if (!file_check_readable(path, error)) {
        g_autofree char *names = g_strjoinv(", ", (char **)cpu_profile_names);
        error_add_line(error, "Give a file, or one of %s.", names);
        return FAIL_PREFIX_NULL(error, "cpu-profile: ");
    }
    g_autoptr(json_t) object = json_read_object(path, FILE_MAX_SETTINGS_MIB, error);
    CpuProfile *profile = object ? cpu_profile_parse(object, error) : nullptr;
    return profile || !object ? profile : FAIL_PREFIX_NULL(error, "CPU profile %s: ", path);
}

json_t *cpu_profile_to_json(const CpuProfile *profile)
{
    return fields_write(profile_fields, profile);
}

bool cpu_profile_has_same_events(const CpuProfile *a, const CpuProfile *b)
{
    return text_equals(a->cpu_model, b->cpu_model) &&
           text_equals(a->kernel_parameters, b->kernel_parameters) &&
           memcmp(&a->geometry, &b->geometry, sizeof a->geometry) == 0;
}

bool cpu_profile_has_same_estimates(const CpuProfile *a, const CpuProfile *b)
{
    for (int event = 0; event < CPU_EVENT_COUNT; event++)
        if (a->costs[event].typical != b->costs[event].typical)
            return false;
    return cpu_profile_has_same_events(a, b);
}

double cpu_profile_get_cost(const CpuProfile *profile, CpuEvent event)
{
    return profile ? profile->costs[event].typical : event == CPU_EVENT_INSTRUCTIONS;
}

double cpu_profile_price_events(const CpuProfile *profile, const double events[CPU_EVENT_COUNT])
{
    double sum = 0;
    for (int event = 0; event < CPU_EVENT_COUNT; event++)
        sum += events[event] * cpu_profile_get_cost(profile, (CpuEvent)event);
    return sum;
}

/* Dinkelbach's method: an event moves the ratio towards its own ratio, so it gets its high cost if
 * that is the direction sought. Each pass improves the ratio until it is the extreme. */
double cpu_profile_bound_ratio(const CpuProfile *profile, const double baseline[CPU_EVENT_COUNT],
                               const double variant[CPU_EVENT_COUNT], bool highest)
{
    double ratio =
        cpu_profile_price_events(profile, variant) / cpu_profile_price_events(profile, baseline);
    for (int pass = 0; pass < CPU_EVENT_COUNT; pass++) {
        double baseline_sum = 0, variant_sum = 0;
        for (int event = 0; event < CPU_EVENT_COUNT; event++) {
            const EventCost *range = &profile->costs[event];
            bool raises_ratio = variant[event] > ratio * baseline[event];
            double cost = raises_ratio == highest ? range->high : range->low;
            baseline_sum += cost * baseline[event];
            variant_sum += cost * variant[event];
        }
        if (variant_sum / baseline_sum == ratio)
            break;
        ratio = variant_sum / baseline_sum;
    }
    return ratio;
}
