#include "experiment/job.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "counters.h"
#include "plugin/cpu_event.h"

enum { MAX_JOBS = 4096, MAX_NAME_LENGTH = 200 };

const char *const direction_names[] = {"lower", "higher", nullptr};
static const char *const stream_names[] = {"stdout", "stderr", nullptr};

/* Converts "duration", "NAME" or "NAME=REGEX" to the object form of a MetricSpec. */
static json_t *expand_metric(const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return json_pack("{s:o, s:b}", "name", json_new_text(text), "duration",
                         strcmp(text, "duration") == 0);
    return json_pack("{s:s%, s:s}", "name", text, (size_t)(equals - text), "regex", equals + 1);
}

static const Field metric_fields[] = {
    {"name", FIELD_TEXT, offsetof(MetricSpec, name)},
    {"regex", FIELD_TEXT, offsetof(MetricSpec, regex)},
    {"json", FIELD_TEXT, offsetof(MetricSpec, json)},
    {"duration", FIELD_BOOLEAN, offsetof(MetricSpec, duration)},
    {"stream", FIELD_CHOICE, offsetof(MetricSpec, stream), .choices = stream_names},
    {"unit", FIELD_TEXT, offsetof(MetricSpec, unit)},
    {"better", FIELD_CHOICE, offsetof(MetricSpec, better), .choices = direction_names},
    {},
};
static const Record metric_record = {metric_fields, sizeof(MetricSpec), expand_metric};

/* Converts a string to the object form of a WorkloadSpec. A built-in name takes precedence over a
 * file of that name, which "./NAME" selects. */
static json_t *expand_workload(const char *text)
{
    g_autofree char *name = g_strstrip(g_strndup(text, strcspn(text, ":")));
    bool builtin = workload_find(name) || text_has_word(WORKLOAD_SUITES, " ", name);
    return json_pack("{s:o}", builtin ? "builtin" : "program", json_string_nocheck(text));
}

static const Field workload_fields[] = {
    {"name", FIELD_TEXT, offsetof(WorkloadSpec, name)},
    {"builtin", FIELD_TEXT, offsetof(WorkloadSpec, builtin)},
    {"program", FIELD_PATH, offsetof(WorkloadSpec, program)},
    {"sha256", FIELD_TEXT, offsetof(WorkloadSpec, sha256)},
    {"command", FIELD_TEXT, offsetof(WorkloadSpec, command)},
    {"args", FIELD_TEXTS, offsetof(WorkloadSpec, arguments)},
    {"env", FIELD_TEXTS, offsetof(WorkloadSpec, environment)},
    {"files", FIELD_PATHS, offsetof(WorkloadSpec, files)},
    {"tools", FIELD_TEXTS, offsetof(WorkloadSpec, tools)},
    {"setup", FIELD_TEXTS, offsetof(WorkloadSpec, setup_commands)},
    {"metrics", FIELD_RECORDS, offsetof(WorkloadSpec, metrics), .record = &metric_record},
    {"unit", FIELD_TEXT, offsetof(WorkloadSpec, unit)},
    {"better", FIELD_CHOICE, offsetof(WorkloadSpec, better), .choices = direction_names},
    {},
};
const Record workload_record = {workload_fields, sizeof(WorkloadSpec), expand_workload};

static void job_free(void *data)
{
    Job *job = data;
    g_free(job->name);
    g_ptr_array_unref(job->parameters);
    g_array_unref(job->metrics);
    json_decref(job->sweep);
    g_free(job);
}

static Job *add_job(GPtrArray *jobs, const WorkloadSpec *spec)
{
    Job *job = g_new0(Job, 1);
    job->spec = spec;
    job->parameters = g_ptr_array_new_with_free_func(g_free);
    job->metrics = g_array_new(FALSE, FALSE, sizeof(Metric));
    g_ptr_array_add(jobs, job);
    return job;
}

/* Sets an error for `assignment` that lists the parameters of `workload`, and returns false. */
static bool fail_invalid_parameter(const Workload *workload, const char *assignment, GError **error)
{
    g_autoptr(GString) ranges = g_string_new("");
    for (size_t i = 0; i < WORKLOAD_MAX_PARAMETERS && workload->parameters[i].name; i++) {
        const WorkloadParameter *parameter = &workload->parameters[i];
        g_string_append_printf(ranges, "%s%s=%ld to %ld", i ? ", " : "", parameter->name,
                               parameter->min, parameter->max);
    }
    return FAIL(error, "invalid parameter \"%s\" for the workload %s: expected %s", assignment,
                workload->name, ranges->len ? ranges->str : "no parameters");
}

/* Adds the job at index `point` of the grid of `axes`, of which the first changes fastest. An axis
 * is a GStrv: a parameter's name, and then its values. */
static bool add_sweep_point(GPtrArray *jobs, const WorkloadSpec *spec, const Workload *workload,
                            const GPtrArray *axes, const char *sweep_title, guint point,
                            GError **error)
{
    Job *job = add_job(jobs, spec);
    job->builtin = workload;
    g_array_append_vals(job->metrics, &(Metric){"cost", .kind = METRIC_COST}, 1);
    g_autoptr(GString) name = g_string_new(spec->name ? spec->name : workload->name);
    g_autoptr(GPtrArray) other_assignments = g_ptr_array_new();
    FOR_EACH (char *, axis, axes) {
        guint value_count = g_strv_length(axis + 1);
        const char *value = axis[1 + point % value_count];
        long values[WORKLOAD_MAX_PARAMETERS];
        char *assignment = g_strconcat(axis[0], "=", value, nullptr);
        g_ptr_array_add(job->parameters, assignment);
        if (!workload_set_parameter(workload, assignment, values))
            return fail_invalid_parameter(workload, assignment, error);
        bool swept = value_count > 1;
        if (!spec->name || swept)
            g_string_append_printf(name, ":%s", assignment);
        if (swept && job->sweep)
            g_ptr_array_add(other_assignments, assignment);
        else if (swept)
            job->sweep = json_pack("{s:b, s:s, s:s, s:s}", "by_rate", workload->has_rate, "title",
                                   sweep_title, "parameter", axis[0], "at", value);
        point /= value_count;
    }
    g_autofree char *line = text_join(other_assignments, " ");
    json_object_set_new(job->sweep, "line", json_string(line));
    job->name = text_make_excerpt(name->str, MAX_NAME_LENGTH);
    return true;
}

/* Adds a job for each combination of the values in `settings`, each "NAME=VALUE,VALUE...". */
static bool add_sweep_jobs(GPtrArray *jobs, const WorkloadSpec *spec, const Workload *workload,
                           char **settings, GError **error)
{
    g_autoptr(GPtrArray) axes = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GHashTable) names = text_set_new();
    double point_count = 1; /* an integer could overflow */
    for (; *settings; settings++) {
        char **axis = text_split_words(*settings, "=,");
        g_ptr_array_add(axes, axis);
        if (g_strv_length(axis) < 2)
            return fail_invalid_parameter(workload, *settings, error);
        if (!g_hash_table_add(names, g_strdup(axis[0])))
            return FAIL(error, "the parameter %s is given twice: for a sweep, write %s=1,2",
                        axis[0], axis[0]);
        point_count *= g_strv_length(axis + 1);
    }
    if (jobs->len + point_count > (double)MAX_JOBS)
        return FAIL(error, "more than %d workloads: sweep over fewer values", MAX_JOBS);
    /* Every series of the sweep stores the title, so it must not grow with the list of values. */
    g_autofree char *sweep_title = text_make_excerpt(spec->name ? spec->name : spec->builtin, 120);
    for (guint point = 0; point < point_count; point++)
        if (!add_sweep_point(jobs, spec, workload, axes, sweep_title, point, error))
            return false;
    return true;
}

static bool add_builtin_jobs(GPtrArray *jobs, const WorkloadSpec *spec, GError **error)
{
    if (spec->unit || spec->better >= 0 || spec->metrics->len || spec->arguments->len)
        return FAIL(error, "a built-in workload has its own metric, and no \"args\": remove them");
    g_auto(GStrv) words = text_split_words(spec->builtin, " ");
    g_autofree char *compact_text = g_strjoinv("", words);
    g_auto(GStrv) parts = text_split_words(compact_text, ":");
    const char *name = parts[0] ? g_strstrip(parts[0]) : "";
    if (text_has_word(WORKLOAD_SUITES, " ", name) && (parts[1] || spec->name))
        return FAIL(error, "the suite %s takes no parameters or name: list its workloads", name);
    guint previous_count = jobs->len;
    const Workload *workload;
    for (size_t i = 0; (workload = workload_get_by_index(i)); i++) {
        bool selected = strcmp(name, workload->name) == 0 || strcmp(name, "all") == 0 ||
                        text_has_word(workload->suites, " ", name);
        if (selected && !add_sweep_jobs(jobs, spec, workload, parts + 1, error))
            return false;
    }
    return jobs->len > previous_count ||
           FAIL(error, "\"%s\" is not a built-in workload: see `kdelta workloads`", spec->builtin);
}

/* Returns false, and does nothing, if the job has a metric of that name. */
static bool append_metric(Job *job, Metric metric)
{
    for (guint i = 0; i < job->metrics->len; i++)
        if (strcmp(g_array_index(job->metrics, Metric, i).name, metric.name) == 0)
            return false;
    g_array_append_val(job->metrics, metric);
    return true;
}

static bool add_metric(Job *job, const MetricSpec *spec, GError **error)
{
    Metric metric = {spec->name, spec->unit || spec->duration ? spec->unit : "",
                     (Direction)MAX(spec->better, 0), spec->duration ? METRIC_COST : METRIC_PRINTED,
                     spec};
    if (!spec->name || !*spec->name || !append_metric(job, metric))
        return FAIL(error, "each metric needs a unique \"name\"");
    if (!!spec->regex + !!spec->json + spec->duration > 1 ||
        (spec->duration && (spec->unit || spec->stream >= 0)))
        return FAIL(error,
                    "metric %s: give one of \"regex\", \"json\" and \"duration\", the last "
                    "without a unit or stream",
                    spec->name);
    g_autoptr(GRegex) regex = g_regex_new(spec->regex ? spec->regex : "()", 0, 0, error);
    if (!regex)
        return FAIL_PREFIX(error, "metric %s: ", spec->name);
    return g_regex_get_capture_count(regex) == 1 ||
           FAIL(error, "metric %s: its regex needs one group, (...), around the number",
                spec->name);
}

static bool add_program_job(GPtrArray *jobs, const WorkloadSpec *spec, GError **error)
{
    if (spec->command && (!spec->name || spec->arguments->len))
        return FAIL(error, "a \"command\" needs a \"name\", and has its arguments within it");
    if (spec->metrics->len && (spec->unit || spec->better >= 0))
        return FAIL(error, "with \"metrics\", put \"unit\" and \"better\" in each of them");
    g_autofree char *name = spec->name ? g_strdup(spec->name) : g_path_get_basename(spec->program);
    Job *job = add_job(jobs, spec);
    job->name = text_make_excerpt(name, MAX_NAME_LENGTH);
    Metric default_metric = {"value", spec->unit ? spec->unit : "",
                             (Direction)MAX(spec->better, 0)};
    if (!spec->metrics->len)
        g_array_append_val(job->metrics, default_metric);
    FOR_EACH (const MetricSpec, metric, spec->metrics)
        if (!add_metric(job, metric, error))
            return false;
    return true;
}

static bool add_jobs_for_spec(GPtrArray *jobs, const WorkloadSpec *spec, GError **error)
{
    if (!!spec->builtin + !!spec->program + !!spec->command != 1)
        return FAIL(error, "give one of \"builtin\", \"program\" and \"command\"");
    if (spec->sha256 && !spec->program)
        return FAIL(error, "\"sha256\" is the hash of a \"program\": remove it");
    FOR_EACH (const char, variable, spec->environment)
        if (!strchr(variable, '='))
            return FAIL(error, "env has \"%s\": write NAME=VALUE", variable);
    return (spec->builtin ? add_builtin_jobs : add_program_job)(jobs, spec, error);
}

/* Whether `job` is built in and has no settings besides its parameters. */
static bool is_plain_builtin(const Job *job)
{
    const WorkloadSpec *spec = job->spec;
    return job->builtin && !spec->name && !spec->setup_commands->len && !spec->environment->len &&
           !spec->files->len && !spec->tools->len;
}

GPtrArray *jobs_expand_specs(const GPtrArray *specs, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(job_free);
    FOR_EACH (const WorkloadSpec, spec, specs)
        if (!add_jobs_for_spec(jobs, spec, error))
            return FAIL_PREFIX_NULL(error, "workloads, item %u: ", spec_index + 1);
    g_autoptr(GHashTable) used_names = text_set_new();
    g_autoptr(GHashTable) plain_names = text_set_new();
    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        /* Suites overlap, so drop a repeated workload. */
        if (is_plain_builtin(job) && !g_hash_table_add(plain_names, g_strdup(job->name)) &&
            !job->sweep) {
            g_ptr_array_remove_index(jobs, i--);
            continue;
        }
        g_autofree char *given_name = job->name;
        job->name = text_make_unique(given_name, used_names);
    }
    return g_steal_pointer(&jobs);
}

/* Marks the job's first METRIC_COST as simulated, after adding one if there is none. */
static void add_simulated_cost(Job *job)
{
    guint index = 0;
    while (index < job->metrics->len &&
           g_array_index(job->metrics, Metric, index).kind != METRIC_COST)
        index++;
    /* A printed metric may have the name already. */
    for (int suffix = 1; index == job->metrics->len; suffix++) {
        g_autofree char *name = g_strdup_printf(suffix == 1 ? "cost" : "cost#%d", suffix);
        append_metric(job, (Metric){g_intern_string(name), .kind = METRIC_COST});
    }
    g_array_index(job->metrics, Metric, index).has_events = true;
}

void jobs_add_backend_metrics(GPtrArray *jobs, const MeasurementBackend *backend, bool counters)
{
    FOR_EACH (Job, job, jobs) {
        if (!backend->counts_instructions && job->builtin && job->builtin->has_rate)
            append_metric(job, (Metric){"rate", "calls/s", BETTER_HIGHER, METRIC_RATE});
        if (backend->simulates_cpu)
            add_simulated_cost(job);
        for (int i = 0; counters && i < COUNTER_COUNT; i++) {
            const char *name = counter_get_name(i);
            /* A simulation has the cycles and the other events already. */
            if (!backend->simulates_cpu ||
                (cpu_event_find(name) < 0 && strcmp(name, "cycles") != 0))
                append_metric(job, (Metric){name, "events", .kind = METRIC_COUNTER});
        }
    }
}
