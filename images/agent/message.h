/* The messages between the host and the agent. Both sides compile this file.
 *
 * A message is a 32-bit little-endian size and then its fields. A field is a NUL-terminated key,
 * a 32-bit size, that many bytes and a NUL. Keys may repeat. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    MESSAGE_HEADER_SIZE = 4,
    MESSAGE_MAX_SIZE = 8 << 20,
    MESSAGE_MAX_OUTPUT = 1 << 20, /* bytes of stdout, and of stderr, in a reply */
};

/* A serialized message, including its header. A zero-initialized one is empty. */
typedef struct {
    char *data;
    size_t size;
} Message;

/* Points into a Message, and is valid until that message changes. */
typedef struct {
    const char *key;
    const char *value; /* NUL-terminated, and may contain NUL bytes */
    size_t size;
    size_t next_offset; /* offset of the next field; 0 before the first call */
} MessageField;

/* These append a field, and abort if memory is exhausted. Numbers are stored as decimal text. */
void message_add_bytes(Message *message, const char *key, const void *value, size_t size);
void message_add_string(Message *message, const char *key, const char *value);
void message_add_number(Message *message, const char *key, int64_t value);
/* Frees the data and leaves `message` empty. */
void message_clear(Message *message);

/* Advances `field`, which starts zero-initialized. Returns false at the end of the message or at a
 * malformed field. */
bool message_next_field(const Message *message, MessageField *field);
/* `field` is each MessageField of `message`. */
#define FOR_EACH_MESSAGE_FIELD(field, message)                                                     \
    for (MessageField field = {}; message_next_field(message, &(field));)
/* These return the value of the first field with `key`; nullptr or `default_value` if there is
 * none. */
const char *message_get_string(const Message *message, const char *key);
int64_t message_get_number(const Message *message, const char *key, int64_t default_value);

/* Reads exactly `size` bytes from `source`, or returns false. */
typedef bool MessageReader(void *source, void *buffer, size_t size);
/* Replaces `message` with the next one from `source`. Returns false if `reader` fails or the
 * message is larger than MESSAGE_MAX_SIZE. */
bool message_receive(Message *message, MessageReader *reader, void *source);
