/* Tables that map a struct's members to JSON keys. The same tables define the command-line options
 * and --help, so an experiment file can express whatever an option can. */
#pragma once

#include "base/json.h"

typedef enum {
    FIELD_TEXT,     /* char * */
    FIELD_PATH,     /* char *, made absolute */
    FIELD_BOOLEAN,  /* bool */
    FIELD_INTEGER,  /* int */
    FIELD_NUMBER,   /* double */
    FIELD_SIZE,     /* int, in MiB */
    FIELD_PERCENT,  /* double, as a fraction */
    FIELD_DURATION, /* double, in seconds */
    FIELD_CHOICE,   /* int: an index into `choices` */
    FIELD_TEXTS,    /* GPtrArray of char * */
    FIELD_PATHS,    /* GPtrArray of char *, made absolute */
    FIELD_RECORDS,  /* GPtrArray of the structs that `record` describes */
} FieldType;

typedef struct Record Record;

/* One member. A table of these ends with a zeroed entry. */
typedef struct {
    const char *key;
    FieldType type;
    size_t offset;
    const char *placeholder; /* for --help; if it ends in "...", the option takes several values */
    const char *help;        /* nullptr for a key that has no option */
    const char *flags;       /* the option's spellings, separated by spaces; default: "--KEY" */
    char *(*merge)(const char *first, const char *second); /* joins a repeated option's values */
    double min, max;
    const char *const *choices; /* ends with nullptr */
    const Record *record;
    const char *const *keywords; /* values of a FIELD_PATH that are not paths; ends with nullptr */
} Field;

/* A struct that is an element of a list. */
struct Record {
    const Field *fields;
    size_t size;
    /* Converts the string form to an object. Returns nullptr if it lacks a required "=". */
    json_t *(*expand)(const char *text);
};

/* The value of a number or a choice that was not given. */
enum { FIELD_UNSET = -1 };

/* `field` points to each entry of `fields`, up to the one without a key. */
// NOLINTBEGIN(bugprone-macro-parentheses): `field` is declared
#define FOR_EACH_FIELD(field, fields)                                                              \
    for (const Field *field = fields; field && field->key; field++)
// NOLINTEND(bugprone-macro-parentheses)

bool field_is_list(const Field *field);
/* Sets each number and choice of the zeroed struct `target` to FIELD_UNSET, and creates its lists.
 */
void fields_init(const Field *fields, void *target);
/* Frees the strings and lists of `target`. */
void fields_clear(const Field *fields, void *target);
/* Returns a copy of the struct `source`, which is deep for the members that `record` describes. */
void *record_copy(const Record *record, const void *source);
/* Appends an initialized struct of the type `record` to `list`, which owns it, and returns it. */
void *record_append_new(const Record *record, GPtrArray *list);
/* Frees and removes all elements of `list`, whose type is `record`. */
void record_clear_list(const Record *record, GPtrArray *list);
/* Overwrites the members that `object` has a non-null value for; an unknown key is an error. Paths
 * are relative to `directory`, or if that is nullptr to the current one. */
bool fields_read(const Field *fields, const json_t *object, const char *directory, void *target,
                 GError **error);
/* Returns the members that are set, in a form that fields_read() accepts. */
json_t *fields_write(const Field *fields, const void *source);
