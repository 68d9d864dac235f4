#include "experiment/field.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "experiment/quantity.h"

#define MEMBER(type, target, field) G_STRUCT_MEMBER(type, target, (field)->offset)

enum { MAX_LIST_LENGTH = 4096 };

bool field_is_list(const Field *field)
{
    return field->type >= FIELD_TEXTS;
}

static bool is_text_field(const Field *field)
{
    return field->type == FIELD_TEXT || field->type == FIELD_PATH;
}

static bool is_double_field(const Field *field)
{
    return field->type == FIELD_NUMBER || field->type == FIELD_PERCENT ||
           field->type == FIELD_DURATION;
}

/* Sets a member that is neither text nor a list. A bool is true if `number` is positive. */
static void set_number(const Field *field, void *target, double number)
{
    if (field->type == FIELD_BOOLEAN)
        MEMBER(bool, target, field) = number > 0;
    else if (is_double_field(field))
        MEMBER(double, target, field) = number;
    else
        MEMBER(int, target, field) = (int)number;
}

void fields_init(const Field *fields, void *target)
{
    for (const Field *field = fields; field->key; field++) {
        if (field_is_list(field))
            MEMBER(GPtrArray *, target, field) = g_ptr_array_new_with_free_func(g_free);
        else if (!is_text_field(field))
            set_number(field, target, FIELD_UNSET);
    }
}

void record_clear_list(const Record *record, GPtrArray *list)
{
    for (guint i = 0; record && i < list->len; i++)
        fields_clear(record->fields, list->pdata[i]);
    g_ptr_array_set_size(list, 0);
}

void fields_clear(const Field *fields, void *target)
{
    for (const Field *field = fields; field->key; field++) {
        if (is_text_field(field)) {
            g_free(MEMBER(char *, target, field));
        } else if (field_is_list(field)) {
            record_clear_list(field->record, MEMBER(GPtrArray *, target, field));
            g_ptr_array_unref(MEMBER(GPtrArray *, target, field));
        }
    }
}

void *record_append_new(const Record *record, GPtrArray *list)
{
    void *item = g_malloc0(record->size);
    fields_init(record->fields, item);
    g_ptr_array_add(list, item);
    return item;
}

void *record_copy(const Record *record, const void *source)
{
    void *copy = g_memdup2(source, record->size);
    for (const Field *field = record->fields; field->key; field++) {
        if (is_text_field(field))
            MEMBER(char *, copy, field) = g_strdup(MEMBER(char *, source, field));
        if (!field_is_list(field))
            continue;
        GPtrArray *list = MEMBER(GPtrArray *, copy, field) = g_ptr_array_new_with_free_func(g_free);
        FOR_EACH (const void, item, MEMBER(GPtrArray *, source, field))
            g_ptr_array_add(list,
                            field->record ? record_copy(field->record, item) : g_strdup(item));
    }
    return copy;
}

/* Converts a JSON scalar to text, so that 10 and "10" are equivalent, and makes a path absolute. */
static char *convert_scalar_to_text(const Field *field, const json_t *value, const char *directory,
                                    GError **error)
{
    if (json_is_array(value) || json_is_object(value) || json_is_null(value))
        return FAIL_NULL(error, "expected a single value");
    g_autofree char *text =
        json_is_string(value) ? g_strdup(json_string_value(value)) : json_format(value, 0);
    if ((field->type != FIELD_PATH && field->type != FIELD_PATHS) ||
        (field->keywords && g_strv_contains(field->keywords, text)))
        return g_steal_pointer(&text);
    if (!*text)
        return FAIL_NULL(error, "the path is empty");
    if (g_str_has_prefix(text, "~/"))
        return g_build_filename(g_get_home_dir(), text + 2, nullptr);
    if (g_path_is_absolute(text))
        return g_steal_pointer(&text);
    /* Not g_canonicalize_filename(): after a symbolic link, ".." is not the preceding component. */
    g_autofree char *current_directory = g_get_current_dir();
    return g_build_filename(directory ? directory : current_directory,
                            text + 2 * g_str_has_prefix(text, "./"), nullptr);
}

/* Reads a member that is neither text nor a list. */
static bool read_number(const Field *field, const char *text, double *number, GError **error)
{
    static const char *const boolean_names[] = {"false", "true", nullptr};
    const char *const *choices = field->type == FIELD_BOOLEAN ? boolean_names : field->choices;
    if (!choices)
        return quantity_parse(field->type, text, field->min, field->max, number, error);
    g_autofree char *word = g_strstrip(g_strdup(text));
    for (int i = 0; choices[i]; i++) {
        *number = i;
        if (g_ascii_strcasecmp(choices[i], word) == 0)
            return true;
    }
    g_autofree char *all = g_strjoinv(", ", (char **)choices);
    return FAIL(error, "expected one of %s", all);
}

/* Appends `value` to `list`, as a string or as a struct of the type field->record. */
static bool add_item(const Field *field, json_t *value, const char *directory, GPtrArray *list,
                     GError **error)
{
    const Record *record = field->record;
    if (!record) {
        char *text = convert_scalar_to_text(field, value, directory, error);
        if (text)
            g_ptr_array_add(list, text);
        return text;
    }
    /* An option can give the object form too, as JSON text. */
    const char *text = json_string_value(value);
    json_error_t json_error;
    g_autoptr(json_t) object = !text ? json_incref(value)
                               : *text == '{'
                                   ? json_loads(text, JSON_REJECT_DUPLICATES, &json_error)
                                   : record->expand(text);
    if (!object && text && *text == '{')
        return FAIL(error, "not valid JSON: %s", json_error.text);
    if (!object)
        return FAIL(error, "\"%s\" has no \"=\": expected %s", text, field->placeholder);
    if (!json_is_object(object))
        return FAIL(error, "expected a string or an object");
    return fields_read(record->fields, object, directory, record_append_new(record, list), error);
}

/* Replaces `list` with the array `value`, or with that single value. */
static bool read_list(const Field *field, json_t *value, const char *directory, GPtrArray *list,
                      GError **error)
{
    record_clear_list(field->record, list);
    if (!json_is_array(value))
        return add_item(field, value, directory, list, error) ||
               FAIL_PREFIX(error, "%s: ", field->key);
    if (json_array_size(value) > MAX_LIST_LENGTH)
        return FAIL(error, "%s: more than %d items", field->key, MAX_LIST_LENGTH);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!add_item(field, json_array_get(value, i), directory, list, error))
            return FAIL_PREFIX(error, "%s, item %zu: ", field->key, i + 1);
    return true;
}

static bool read_field(const Field *field, json_t *value, const char *directory, void *target,
                       GError **error)
{
    if (field_is_list(field))
        return read_list(field, value, directory, MEMBER(GPtrArray *, target, field), error);
    g_autofree char *text = convert_scalar_to_text(field, value, directory, error);
    if (!text)
        return FAIL_PREFIX(error, "%s: ", field->key);
    if (is_text_field(field)) {
        g_free(MEMBER(char *, target, field));
        MEMBER(char *, target, field) = g_steal_pointer(&text);
        return true;
    }
    double number;
    if (!read_number(field, text, &number, error))
        return FAIL_PREFIX(error, "%s is \"%s\": ", field->key, text);
    set_number(field, target, number);
    return true;
}

/* Ignores case and surrounding white space in `key`, and accepts "_" for "-". */
static const Field *find_field(const Field *fields, const char *key, GError **error)
{
    g_autofree char *normalized_key = g_strdelimit(g_strstrip(g_ascii_strdown(key, -1)), "_", '-');
    g_autoptr(GPtrArray) known_keys = g_ptr_array_new();
    for (const Field *field = fields; field->key; field++) {
        if (strcmp(field->key, normalized_key) == 0)
            return field;
        g_ptr_array_add(known_keys, (char *)field->key);
    }
    g_autofree char *all = text_join(known_keys, ", ");
    return FAIL_NULL(error, "unknown key \"%s\": the keys here are %s", key, all);
}

bool fields_read(const Field *fields, const json_t *object, const char *directory, void *target,
                 GError **error)
{
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        const Field *field = find_field(fields, key, error);
        if (!field)
            return false;
        if (g_ptr_array_find(seen, field, nullptr))
            return FAIL(error, "%s is given twice: remove one", field->key);
        g_ptr_array_add(seen, (Field *)field);
        if (!json_is_null(value) && !read_field(field, value, directory, target, error))
            return false;
    }
    return true;
}

/* Returns the member as JSON, or nullptr if it is not set. */
static json_t *write_field(const Field *field, const void *source)
{
    if (field_is_list(field)) {
        const GPtrArray *list = MEMBER(GPtrArray *, source, field);
        json_t *array = list->len ? json_array() : nullptr;
        FOR_EACH (const void, item, list)
            json_array_append_new(array, field->record ? fields_write(field->record->fields, item)
                                                       : json_new_text(item));
        return array;
    }
    if (is_text_field(field))
        return MEMBER(char *, source, field) ? json_new_text(MEMBER(char *, source, field))
                                             : nullptr;
    if (field->type == FIELD_BOOLEAN)
        return MEMBER(bool, source, field) ? json_true() : nullptr;
    double number =
        is_double_field(field) ? MEMBER(double, source, field) : MEMBER(int, source, field);
    if (number < 0)
        return nullptr;
    return field->choices ? json_string(field->choices[(int)number])
                          : quantity_encode(field->type, number);
}

json_t *fields_write(const Field *fields, const void *source)
{
    json_t *object = json_object();
    /* json_object_set_new() ignores a value of nullptr. */
    for (const Field *field = fields; field->key; field++)
        json_object_set_new(object, field->key, write_field(field, source));
    return object;
}
