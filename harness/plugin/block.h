/* A basic block of guest code. */
#pragma once

#include "plugin/instruction.h"
#include "plugin/memory_model.h"
#include "plugin/predictor.h"

enum { BLOCK_MAX_EVENTS = 5 };

/* What the translation of a block determines. It has no padding, so it can be compared as bytes. */
typedef struct {
    /* QEMU reuses a translation for other mappings of the same page, so for user code, only the
     * offset in the page is reliable. */
    uint64_t address;
    uint64_t location; /* identifies the code physically, with the same offset in a huge page */
    uint16_t size, instruction_count;
    Instruction last;           /* its event is also in `events` */
    CpuEvent call_target_event; /* of the first instruction */
    CpuEvent events[BLOCK_MAX_EVENTS];
    uint8_t event_count;
} BlockCode;

typedef struct Frame Frame;

typedef struct {
    BlockCode code;
    CodeAction action;
    bool is_interrupt_entry; /* learned when it first follows user code or a halt */
    /* The tracer resets `branch` and `frame` if this is not the current epoch. */
    uint32_t epoch;
    Branch branch;
    CodeSpan span;
    Frame *frame; /* its most recent one */
} Block;

/* Adds an instruction of `size` bytes to `code`. Returns false if the block must end after it. */
static inline bool block_code_append(BlockCode *code, Instruction instruction, size_t size)
{
    if (!code->instruction_count++)
        code->call_target_event = instruction.call_target_event;
    code->size += (uint16_t)size;
    code->last = instruction;
    if (instruction.event != NO_FURTHER_EVENT)
        code->events[code->event_count++] = instruction.event;
    return instruction.kind == INSTRUCTION_PLAIN && code->event_count < BLOCK_MAX_EVENTS;
}
