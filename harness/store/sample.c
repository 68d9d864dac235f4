/* This file tokenizes lines itself, and passes only strings with escapes to jansson. For a million
 * lines, json_loads() takes 4.7 s of CPU time and sample_parse() 0.6 s, and the target for the
 * entire report is 2 s. jansson would also reject integers above 2^63, and not preserve the digits
 * of a value for the matrices. */
#include "store/sample.h"

#include "base/error.h"
#include "base/json.h"

#include <math.h>

typedef enum { VALUE_STRING, VALUE_INTEGER, VALUE_NUMBER_TEXT } ValueType;

static const struct SampleKey {
    const char *name;
    ValueType type;
    size_t offset;
} keys[] = {
    {"variant", VALUE_STRING, offsetof(Sample, variant)},
    {"workload", VALUE_STRING, offsetof(Sample, workload)},
    {"metric", VALUE_STRING, offsetof(Sample, metric)},
    {"round", VALUE_INTEGER, offsetof(Sample, round)},
    {"group", VALUE_INTEGER, offsetof(Sample, group)},
    {"run", VALUE_INTEGER, offsetof(Sample, run)},
    {"value", VALUE_NUMBER_TEXT, offsetof(Sample, value)},
    {"batch", VALUE_INTEGER, offsetof(Sample, batch)},
    {"at_ms", VALUE_INTEGER, offsetof(Sample, at_ms)},
    {"wall_ns", VALUE_INTEGER, offsetof(Sample, wall_ns)},
    {"steal_ns", VALUE_INTEGER, offsetof(Sample, steal_ns)},
    {"preemptions", VALUE_INTEGER, offsetof(Sample, preemptions)},
    {"waited", VALUE_INTEGER, offsetof(Sample, was_idle)},
    {"error", VALUE_STRING, offsetof(Sample, error)},
    {"skipped", VALUE_STRING, offsetof(Sample, skipped)},
    {"voided", VALUE_STRING, offsetof(Sample, invalidation_reason)},
};

Sample sample_new(void)
{
    Sample sample = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i].type == VALUE_INTEGER)
            G_STRUCT_MEMBER(gint64, &sample, keys[i].offset) = -1;
    return sample;
}

/* Returns the JSON text of the member `key`, or nullptr if it is not set. */
static char *format_value(const Sample *sample, const struct SampleKey *key)
{
    if (key->type == VALUE_INTEGER) {
        gint64 number = G_STRUCT_MEMBER(gint64, sample, key->offset);
        return number < 0 ? nullptr : g_strdup_printf("%" G_GINT64_FORMAT, number);
    }
    const char *text = G_STRUCT_MEMBER(const char *, sample, key->offset);
    if (!text || key->type == VALUE_NUMBER_TEXT)
        return g_strdup(text);
    g_autoptr(json_t) string = json_new_text(text);
    return json_format(string, 0);
}

void sample_format(const Sample *sample, GString *line)
{
    char separator = '{';
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *value = format_value(sample, &keys[i]);
        if (value) {
            g_string_append_printf(line, "%c\"%s\":%s", separator, keys[i].name, value);
            separator = ',';
        }
    }
    for (int event = 0; sample->has_events && event < CPU_EVENT_COUNT; event++)
        if (sample->events[event] != 0)
            g_string_append_printf(line, ",\"%s\":%.10g", cpu_events[event].name,
                                   sample->events[event]);
    g_string_append(line, "}\n");
}

bool sample_read_number(const char *text, double *number)
{
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*number) && !text[strspn(text, "0123456789+-.eE")];
}

static char *skip_whitespace(char *cursor)
{
    while (*cursor == ' ' || *cursor == '\t' || *cursor == '\r' || *cursor == '\n')
        cursor++;
    return cursor;
}

/* Decodes the JSON string at *cursor in place, and advances *cursor past its closing quote. Returns
 * nullptr if there is no valid string. */
static char *parse_string(char **cursor)
{
    char *start = *cursor;
    if (*start != '"')
        return nullptr;
    bool escaped = false;
    char *end = start + 1;
    for (; *end != '"'; end++) {
        escaped |= *end == '\\';
        end += *end == '\\';
        if (!*end)
            return nullptr;
    }
    *cursor = end + 1;
    if (!escaped) {
        *end = '\0';
        return start + 1;
    }
    size_t size = (size_t)(*cursor - start);
    g_autoptr(json_t) string = json_loadb(start, size, JSON_DECODE_ANY, nullptr);
    if (!string)
        return nullptr;
    g_strlcpy(start, json_string_value(string), size);
    return start;
}

/* Sets the member `key` to the token `value`. Returns false if the token has the wrong type. */
static bool set_member(Sample *sample, const struct SampleKey *key, const char *value, bool quoted)
{
    if (!quoted && strcmp(value, "null") == 0)
        return true;
    if (quoted != (key->type == VALUE_STRING))
        return false;
    if (key->type != VALUE_INTEGER) {
        G_STRUCT_MEMBER(const char *, sample, key->offset) = value;
        return true;
    }
    char *end;
    G_STRUCT_MEMBER(gint64, sample, key->offset) = strtoll(value, &end, 10);
    return !*end;
}

/* Sets the event `name` to the token `value`, if there is such an event. Returns false if the token
 * has the wrong type. */
static bool set_event(Sample *sample, const char *name, const char *value, bool quoted)
{
    int event = cpu_event_find(name);
    sample->has_events |= event >= 0;
    return event < 0 || (!quoted && sample_read_number(value, &sample->events[event]));
}

/* Returns nullptr for an unknown `name`. Keys are usually in the table's order, so the search
 * starts after the previous match. */
static const struct SampleKey *find_key(const char *name, size_t *next_key_index)
{
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const struct SampleKey *key = &keys[(*next_key_index)++ % G_N_ELEMENTS(keys)];
        if (strcmp(key->name, name) == 0)
            return key;
    }
    return nullptr;
}

bool sample_parse(char *line, Sample *sample, GError **error)
{
    *sample = sample_new();
    char *cursor = skip_whitespace(line);
    size_t next_key_index = 0;
    char separator = *cursor == '{' ? ',' : '\0';
    while (separator == ',') {
        cursor = skip_whitespace(cursor + 1);
        const char *name = parse_string(&cursor);
        cursor = skip_whitespace(cursor);
        if (!name || *cursor != ':')
            return FAIL(error, "the line is not a complete, flat JSON object");
        cursor = skip_whitespace(cursor + 1);
        bool quoted = *cursor == '"';
        char *value = quoted ? parse_string(&cursor) : cursor;
        char *end = quoted ? cursor : cursor + strcspn(cursor, ",} \t");
        cursor = skip_whitespace(end);
        separator = *cursor;
        *end = '\0';
        const struct SampleKey *key = find_key(name, &next_key_index);
        if (!value || (key ? (!quoted && !*value) || !set_member(sample, key, value, quoted)
                           : !set_event(sample, name, value, quoted)))
            return FAIL(error, "the value of \"%s\" has the wrong type", name);
    }
    if (separator != '}' || *skip_whitespace(cursor + 1))
        return FAIL(error, "the line is not a complete, flat JSON object");
    bool measured = sample->value && sample->workload && sample->metric;
    return (sample->variant && sample->round >= 0 && sample->round <= G_MAXINT &&
            measured + !!sample->error + !!sample->skipped + !!sample->invalidation_reason == 1) ||
           FAIL(error, "a sample needs \"variant\", \"round\", and exactly one of \"value\", "
                       "\"error\", \"skipped\" and \"voided\"");
}
