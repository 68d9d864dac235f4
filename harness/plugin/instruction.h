/* The properties of a guest instruction that the plugin needs. */
#pragma once

#include "agent/guest_abi.h"
#include "plugin/cpu_event.h"

#include <stddef.h>

/* Every kind but the first ends a basic block. Those after INSTRUCTION_RETURN are rare. */
typedef enum : uint8_t {
    INSTRUCTION_PLAIN,
    INSTRUCTION_CONDITIONAL_JUMP,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_RETURN,
    INSTRUCTION_SYSCALL,
    INSTRUCTION_INTERRUPT_RETURN,
    INSTRUCTION_HALT,
    INSTRUCTION_REPEAT,
    INSTRUCTION_SWITCH_PAGE_TABLE,
    INSTRUCTION_INVALIDATE_PAGE,
    INSTRUCTION_READ_FAULT_ADDRESS,
} InstructionKind;

/* Every instruction is a CPU_EVENT_INSTRUCTIONS, so that value stands for no further event. */
static constexpr CpuEvent NO_FURTHER_EVENT = CPU_EVENT_INSTRUCTIONS;

typedef struct {
    InstructionKind kind;
    CpuEvent event;
    CpuEvent call_target_event; /* occurs only if a call leads to this instruction */
    uint8_t element_size;       /* in bytes, for INSTRUCTION_REPEAT */
    Marker marker;
} Instruction;

enum { INSTRUCTION_BUFFER_SIZE = 24 };

/* Decodes an x86-64 instruction. `bytes` has the instruction, which is at most 15 bytes long, and
 * then zeros. */
Instruction x86_64_decode_instruction(const uint8_t bytes[INSTRUCTION_BUFFER_SIZE]);
