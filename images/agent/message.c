#include "agent/message.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reallocates `message` to `size` bytes, including the header, and updates the header. */
static void resize_message(Message *message, size_t size)
{
    char *data = realloc(message->data, size);
    if (!data)
        abort();
    message->data = data;
    message->size = size;
    uint32_t body_size = (uint32_t)(size - MESSAGE_HEADER_SIZE);
    memcpy(data, &body_size, sizeof body_size);
}

void message_add_bytes(Message *message, const char *key, const void *value, size_t size)
{
    size_t start = message->size ? message->size : MESSAGE_HEADER_SIZE;
    size_t key_size = strlen(key) + 1;
    uint32_t value_size = (uint32_t)size;
    resize_message(message, start + key_size + sizeof value_size + size + 1);
    char *cursor = mempcpy(message->data + start, key, key_size);
    cursor = mempcpy(cursor, &value_size, sizeof value_size);
    if (size)
        memcpy(cursor, value, size);
    cursor[size] = '\0';
}

void message_add_string(Message *message, const char *key, const char *value)
{
    message_add_bytes(message, key, value, strlen(value));
}

void message_add_number(Message *message, const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    message_add_string(message, key, text);
}

void message_clear(Message *message)
{
    free(message->data);
    *message = (Message){};
}

bool message_next_field(const Message *message, MessageField *field)
{
    size_t offset = field->next_offset ? field->next_offset : MESSAGE_HEADER_SIZE;
    if (offset >= message->size)
        return false;
    const char *key = message->data + offset;
    uint32_t size;
    offset += strnlen(key, message->size - offset) + 1 + sizeof size;
    if (offset >= message->size)
        return false;
    memcpy(&size, message->data + offset - sizeof size, sizeof size);
    if (size >= message->size - offset || message->data[offset + size] != '\0')
        return false;
    *field = (MessageField){key, message->data + offset, size, offset + size + 1};
    return true;
}

const char *message_get_string(const Message *message, const char *key)
{
    FOR_EACH_MESSAGE_FIELD (field, message)
        if (strcmp(field.key, key) == 0)
            return field.value;
    return nullptr;
}

int64_t message_get_number(const Message *message, const char *key, int64_t default_value)
{
    const char *text = message_get_string(message, key);
    return text ? strtoll(text, nullptr, 10) : default_value;
}

bool message_receive(Message *message, MessageReader *reader, void *source)
{
    uint32_t size;
    if (!reader(source, &size, sizeof size) || size > MESSAGE_MAX_SIZE)
        return false;
    resize_message(message, MESSAGE_HEADER_SIZE + size);
    return reader(source, message->data + MESSAGE_HEADER_SIZE, size);
}
