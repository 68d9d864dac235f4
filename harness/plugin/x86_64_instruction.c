#include "plugin/instruction.h"

#include <glib.h>
#include <string.h>

typedef struct {
    bool lock, repeat, operand_16, operand_64;
} Prefixes;

/* Returns the opcode's address. */
static const uint8_t *parse_prefixes(const uint8_t *bytes, Prefixes *prefixes)
{
    for (; *bytes && strchr("\xf0\xf2\xf3\x66\x67\x26\x2e\x36\x3e\x64\x65", *bytes); bytes++) {
        prefixes->lock |= *bytes == 0xf0;
        prefixes->repeat |= *bytes == 0xf2 || *bytes == 0xf3;
        prefixes->operand_16 |= *bytes == 0x66;
    }
    bool has_rex = *bytes >> 4 == 4;
    prefixes->operand_64 = has_rex && *bytes & 8;
    return bytes + has_rex;
}

/* Which ModR/M bytes a Pattern matches. */
enum { ANY = 0, REG = 0x38, REG_AND_MEMORY = 0x138, MEMORY = 0x100, EXACT = 0xff };
#define SLASH(reg) ((reg) << 3)

typedef struct {
    uint16_t first_opcode, last_opcode; /* a two-byte opcode is 0x0fNN */
    uint16_t modrm_mask;
    uint8_t modrm;
    Instruction instruction;
} Pattern;

static const Pattern patterns[] = {
    {0x70, 0x7f, ANY, 0, {INSTRUCTION_CONDITIONAL_JUMP}},
    {0xe0, 0xe3, ANY, 0, {INSTRUCTION_CONDITIONAL_JUMP}},
    {0x0f80, 0x0f8f, ANY, 0, {INSTRUCTION_CONDITIONAL_JUMP}},
    {0xe8, 0xe8, ANY, 0, {INSTRUCTION_CALL}},
    {0xc2, 0xc3, ANY, 0, {INSTRUCTION_RETURN}},
    {0xff, 0xff, REG, SLASH(2), {INSTRUCTION_INDIRECT_CALL, CPU_EVENT_INDIRECT_BRANCHES}},
    {0xff, 0xff, REG, SLASH(4), {INSTRUCTION_INDIRECT_JUMP, CPU_EVENT_INDIRECT_BRANCHES}},
    {0x0f05, 0x0f05, ANY, 0, {INSTRUCTION_SYSCALL}},
    {0x0f34, 0x0f34, ANY, 0, {INSTRUCTION_SYSCALL}}, /* sysenter */
    {0xcf, 0xcf, ANY, 0, {INSTRUCTION_INTERRUPT_RETURN}},
    {0xf4, 0xf4, ANY, 0, {INSTRUCTION_HALT}},
    {0x0f22, 0x0f22, REG, SLASH(3), {INSTRUCTION_SWITCH_PAGE_TABLE, CPU_EVENT_CR3_WRITES}},
    {0x0f01,
     0x0f01,
     REG_AND_MEMORY,
     SLASH(7),
     {INSTRUCTION_INVALIDATE_PAGE, CPU_EVENT_TLB_INVALIDATIONS}},
    {0x0f20, 0x0f20, REG, SLASH(2), {INSTRUCTION_READ_FAULT_ADDRESS, CPU_EVENT_PAGE_FAULTS}},
    {0x0fae, 0x0fae, EXACT, 0xe8, {.event = CPU_EVENT_FENCES}}, /* lfence */
    {0x0fae, 0x0fae, EXACT, 0xf0, {.event = CPU_EVENT_FENCES}}, /* mfence */
    {0x0f00, 0x0f00, REG, SLASH(5), {.event = CPU_EVENT_VERW}},
    {0x0f30, 0x0f30, ANY, 0, {.event = CPU_EVENT_MSR_ACCESSES}},
    {0x0f32, 0x0f32, ANY, 0, {.event = CPU_EVENT_MSR_ACCESSES}},
    {0x0f31, 0x0f31, ANY, 0, {.event = CPU_EVENT_RDTSC}},
    {0x0f01, 0x0f01, EXACT, 0xf9, {.event = CPU_EVENT_RDTSC}},       /* rdtscp */
    {0x86, 0x87, MEMORY, 0, {.event = CPU_EVENT_LOCKED_OPERATIONS}}, /* xchg */
};

static bool is_string_opcode(uint8_t opcode)
{
    return (opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf) ||
           (opcode >= 0x6c && opcode <= 0x6f);
}

/* Returns the marker that arch_x86_64.h encodes in `bytes`, or MARKER_NONE. */
static Marker decode_marker(const uint8_t *bytes)
{
    if (memcmp(bytes, "\x0f\x1f\xc7", 3) == 0)
        return MARKER_WAIT;
    uint32_t displacement;
    memcpy(&displacement, bytes + 4, sizeof displacement);
    uint32_t marker = displacement - MARKER_BASE;
    return memcmp(bytes, "\x0f\x1f\x84", 4) == 0 && marker < MARKER_WAIT ? (Marker)marker
                                                                         : MARKER_NONE;
}

Instruction x86_64_decode_instruction(const uint8_t bytes[INSTRUCTION_BUFFER_SIZE])
{
    Prefixes prefixes = {};
    const uint8_t *code = parse_prefixes(bytes, &prefixes);
    if (prefixes.lock)
        return (Instruction){.event = CPU_EVENT_LOCKED_OPERATIONS};
    if (prefixes.repeat && is_string_opcode(*code)) {
        uint8_t word_size = prefixes.operand_64 ? 8 : prefixes.operand_16 ? 2 : 4;
        return (Instruction){INSTRUCTION_REPEAT, CPU_EVENT_REP_OPERATIONS,
                             .element_size = *code & 1 ? word_size : 1};
    }
    /* Both replace the return address, so that the CPU mispredicts the next return:
     * `mov %REG, (%rsp)` in a retpoline, and `lea 8(%rsp), %rsp` in AMD's safe return. */
    if (prefixes.operand_64 && code[0] == 0x89 && (code[1] & 0xc7) == 4 && code[2] == 0x24)
        return (Instruction){.call_target_event = CPU_EVENT_RETPOLINES};
    if (memcmp(bytes, "\x48\x8d\x64\x24\x08", 5) == 0)
        return (Instruction){.call_target_event = CPU_EVENT_RETURN_THUNKS};

    unsigned opcode = *code == 0x0f ? 0x0f00U | *++code : *code;
    uint8_t modrm = code[1];
    for (const Pattern *pattern = patterns; pattern < patterns + G_N_ELEMENTS(patterns); pattern++)
        if (opcode >= pattern->first_opcode && opcode <= pattern->last_opcode &&
            (modrm & pattern->modrm_mask) == pattern->modrm &&
            !(pattern->modrm_mask & MEMORY && modrm >= 0xc0))
            return pattern->instruction;
    return (Instruction){.marker = decode_marker(bytes)};
}
