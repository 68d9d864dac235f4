#include "run/metric_parser.h"

#include "base/error.h"
#include "base/list.h"
#include "base/matches.h"
#include "base/text.h"
#include "counters.h"
#include "store/sample.h"

char *metric_parse_number(const char *text, GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    double number;
    if (!*word)
        return FAIL_NULL(error, "it printed no number");
    if (!sample_read_number(word, &number)) {
        g_autofree char *start = text_make_excerpt(word, 60);
        return FAIL_NULL(error, "it printed \"%s\", not one number", start);
    }
    /* JSON has no "+1", "01", ".5" or "5." */
    const char *digits = word + (*word == '+' || *word == '-');
    while (digits[0] == '0' && g_ascii_isdigit(digits[1]))
        digits++;
    GString *json = g_string_new(*word == '-' ? "-" : "");
    g_string_append_printf(json, "%s%s", *digits == '.' ? "0" : "", digits);
    const char *point = strchr(json->str, '.');
    if (point && !g_ascii_isdigit(point[1]))
        g_string_erase(json, point - json->str, 1);
    return g_string_free(json, FALSE);
}

/* Returns the capture group of the last match, since a program's summary follows its progress. */
static char *find_last_match(const char *pattern, const char *text)
{
    /* Unless it is optimized, each match checks the rest of the text for UTF-8 again. */
    g_autoptr(GPtrArray) matches = matches_find_all(pattern, G_REGEX_OPTIMIZE, text);
    return matches->len ? g_strdup(matches->pdata[matches->len - 1]) : nullptr;
}

/* Returns the value at `path`, as in jobs[0].read["99.0"], of the JSON document in `text`, or
 * nullptr. Lines before the document, such as warnings, are skipped. */
static char *extract_json_value(const char *path, const char *text)
{
    g_autoptr(json_t) document = nullptr;
    for (const char *line = text; !document && *line; line += strspn(line, " \t\r\n")) {
        document = json_loads(line, JSON_DISABLE_EOF_CHECK, nullptr);
        line = strchrnul(line, '\n');
    }
    const json_t *value = document;
    g_autoptr(GPtrArray) keys = matches_find_all("(?|\"([^\"]*)\"|([^][.$\"]+))", 0, path);
    FOR_EACH (const char, key, keys) {
        guint64 index;
        value = json_is_array(value) &&
                        g_ascii_string_to_unsigned(key, 10, 0, G_MAXINT, &index, nullptr)
                    ? json_array_get(value, index)
                    : json_object_get(value, key);
    }
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    return json_is_number(value) ? json_format(value, 0) : nullptr;
}

/* Returns the number that `spec` selects in `text`, the output on `stream_name`. */
static char *parse_program_output(const MetricSpec *spec, const char *stream_name, const char *text,
                                  GError **error)
{
    g_autofree char *found = spec->regex  ? find_last_match(spec->regex, text)
                             : spec->json ? extract_json_value(spec->json, text)
                                          : g_strdup(text);
    if (found)
        return metric_parse_number(found, error);
    g_autofree char *start = text_make_excerpt(text, 120);
    return FAIL_NULL(error, "%s finds no number in its %s: \"%s\"",
                     spec->regex ? spec->regex : spec->json, stream_name, start);
}

/* Returns the printed number that `spec` selects. The
 * error also shows the stream that `spec` does not read, which may hold the result. */
static char *extract_program_metric(const MetricSpec *spec, const CommandResult *result,
                                    GError **error)
{
    const char *const names[] = {"stdout", "stderr"};
    const char *const outputs[] = {result->stdout_text, result->stderr_text};
    bool from_stderr = spec->stream == STREAM_STDERR;
    char *value = !spec->regex && result->output_truncated && !from_stderr
                      ? FAIL_NULL(error, "it printed over a megabyte, where a number was expected")
                      : parse_program_output(spec, names[from_stderr], outputs[from_stderr], error);
    if (value)
        return value;
    const char *other_name = names[!from_stderr];
    command_result_add_excerpt(other_name, outputs[!from_stderr], error);
    if (strpbrk(outputs[!from_stderr], "0123456789"))
        error_add_line(
            error,
            "If the result is on %s, select it in the workload: \"metrics\": [{\"name\": "
            "\"result\", \"stream\": \"%s\", \"regex\": \"LABEL ([0-9.]+)\"}]",
            other_name, other_name);
    return nullptr;
}

char *metric_extract_value(const Job *job, const Metric *metric, const CommandResult *result,
                           const CpuProfile *profile, GError **error)
{
    if (metric->kind == METRIC_COST && result->region) {
        double events[CPU_EVENT_COUNT];
        command_result_scale_events(result, result->region->events, events);
        return g_strdup_printf(job->builtin ? "%.4f" : "%.0f",
                               cpu_profile_price_events(profile, events));
    }
    if (metric->kind == METRIC_COST && !job->builtin)
        return g_strdup_printf("%" G_GINT64_FORMAT, result->duration_ns);
    if (metric->kind == METRIC_COUNTER) {
        g_autofree char *pattern = g_strdup_printf("^%s (\\S+)$", metric->name);
        g_autofree char *count =
            find_last_match(pattern, job->builtin ? result->stdout_text : result->counters);
        return g_strcmp0(count, COUNTER_UNAVAILABLE) == 0
                   ? nullptr
                   : metric_parse_number(count ? count : "", error);
    }
    if (!job->builtin)
        return extract_program_metric(metric->spec ? metric->spec : &(MetricSpec){0}, result,
                                      error);
    g_autofree char *line =
        metric->kind == METRIC_RATE
            ? g_strdup_printf("%.9g", 1e9 / g_ascii_strtod(result->stdout_text, nullptr))
            : g_strndup(result->stdout_text, strcspn(result->stdout_text, "\n"));
    return metric_parse_number(line, error);
}
