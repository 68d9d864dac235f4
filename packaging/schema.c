#include "describe.h"

static json_t *create_record_schema(const Field *fields);

/* Returns a schema that accepts an array of `item`, or a single one. Takes ownership of `item`. */
static json_t *create_list_schema(json_t *item)
{
    return json_pack("{s:[O, {s:s, s:o}]}", "anyOf", item, "type", "array", "items", item);
}

static json_t *create_enum_schema(const char *const *choices)
{
    json_t *values = json_array();
    for (; *choices; choices++)
        json_array_append_new(values, json_string(*choices));
    return json_pack("{s:o}", "enum", values);
}

static json_t *create_field_schema(const Field *field)
{
    switch (field->type) {
    case FIELD_BOOLEAN:
        return json_pack("{s:s}", "type", "boolean");
    case FIELD_INTEGER:
        return json_pack("{s:s, s:I, s:I}", "type", "integer", "minimum", (json_int_t)field->min,
                         "maximum", (json_int_t)field->max);
    case FIELD_PERCENT:
        return json_pack("{s:s, s:s}", "type", "string", "pattern", "^[0-9.]+ ?%$");
    case FIELD_CHOICE:
        return create_enum_schema(field->choices);
    case FIELD_TEXTS:
    case FIELD_PATHS:
        return create_list_schema(json_pack("{s:[ss]}", "type", "string", "number"));
    case FIELD_RECORDS:
        return create_list_schema(json_pack("{s:[{s:s}, o]}", "anyOf", "type", "string",
                                            create_record_schema(field->record->fields)));
    default:
        return json_pack("{s:[ss]}", "type", "string", "number");
    }
}

/* Returns the schema of an object that may have the keys of `fields`, and no others. */
static json_t *create_record_schema(const Field *fields)
{
    json_t *properties = json_object();
    FOR_EACH_FIELD (field, fields) {
        json_t *value = create_field_schema(field);
        json_object_set_new(value, "description", field->help ? json_string(field->help) : nullptr);
        json_object_set_new(properties, field->key, value);
    }
    return json_pack("{s:s, s:o, s:b}", "type", "object", "properties", properties,
                     "additionalProperties", false);
}

char *schema_generate_json(void)
{
    g_autoptr(json_t) schema =
        json_pack("{s:s, s:s}", "$schema", "https://json-schema.org/draft/2020-12/schema", "title",
                  "A kdelta experiment");
    json_object_update_new(schema, create_record_schema(config_fields));
    return json_format(schema, JSON_INDENT(2));
}
