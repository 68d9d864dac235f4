/* The QEMU plugin: passes the guest's blocks, memory accesses and markers to a Tracer. The guest
 * has one vCPU, so all callbacks run on one thread. */
#include "plugin/qemu_api.h"
#include "plugin/tracer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* QEMU 7.2 lists an instruction that it has moved to the next block because it reaches into the
 * next page. It has then read at most this many bytes too few. */
enum { MAX_OPERAND_SIZE = 8 };

int qemu_plugin_version;

static QemuPluginId plugin_id;
static int api_version;
static char *path_prefix;
static bool is_instrumenting;
static Tracer tracer;

/* QEMU reads the version before it calls the plugin, and no value suits all versions of QEMU. */
[[gnu::constructor]] static void declare_api_version(void)
{
    const char *text = getenv(PLUGIN_API_VARIABLE);
    qemu_plugin_version = text ? (int)strtol(text, nullptr, 10) : PLUGIN_MAX_API_VERSION;
}

[[gnu::flatten]] static void handle_block(unsigned, void *block)
{
    tracer_execute_block(&tracer, block);
}

[[gnu::noinline]] static void access_unmapped_data(QemuAccessInfo info, uint64_t address)
{
    const QemuPhysicalAddress *physical = qemu_plugin_get_hwaddr(info, address);
    if (!physical || qemu_plugin_hwaddr_is_io(physical))
        return;
    const PageState *page =
        memory_model_map_data_page(&tracer.memory, address, qemu_plugin_hwaddr_phys_addr(physical));
    memory_model_access_data(&tracer.memory, page, address, tracer.events);
}

static void handle_access(unsigned, QemuAccessInfo info, uint64_t address, void *)
{
    if (!tracer.events || !tracer.has_models)
        return;
    const PageState *page = memory_model_find_data_page(&tracer.memory, address);
    if (G_LIKELY(page))
        memory_model_access_data(&tracer.memory, page, address, tracer.events);
    else
        access_unmapped_data(info, address);
}

[[gnu::flatten]] static void handle_stack_access(unsigned vcpu_index, QemuAccessInfo info,
                                                 uint64_t address, void *data)
{
    const Block *block = data;
    if (block->code.last.kind != INSTRUCTION_INDIRECT_CALL || qemu_plugin_mem_is_store(info))
        tracer_access_return_address(&tracer, block, address);
    handle_access(vcpu_index, info, address, nullptr);
}

static void register_translation_callback(void);

/* Reads the settings, and has all code translated again with instrumentation. */
static void start_instrumenting(void)
{
    g_autofree char *path = g_strconcat(path_prefix, PLUGIN_SETTINGS_SUFFIX, nullptr);
    g_autofree char *settings = nullptr;
    gsize size;
    if (is_instrumenting || !g_file_get_contents(path, &settings, &size, nullptr) ||
        size != sizeof(PluginSettings))
        return;
    tracer_init(&tracer, (const PluginSettings *)settings);
    is_instrumenting = true;
    qemu_plugin_reset(plugin_id, register_translation_callback, nullptr);
}

/* kdelta reports a file that is missing or incomplete. */
static void handle_marker(unsigned, void *marker)
{
    if (GPOINTER_TO_INT(marker) == MARKER_INSTRUMENT) {
        start_instrumenting();
        return;
    }
    g_autoptr(GBytes) region = tracer_execute_marker(&tracer, (Marker)GPOINTER_TO_INT(marker));
    if (!region)
        return;
    g_autofree char *path = g_strconcat(path_prefix, PLUGIN_REGION_SUFFIX, nullptr);
    g_file_set_contents_full(path, g_bytes_get_data(region, nullptr),
                             (gssize)g_bytes_get_size(region), G_FILE_SET_CONTENTS_NONE, 0600,
                             nullptr);
}

static Instruction decode_instruction(const QemuInstruction *instruction)
{
    uint8_t bytes[INSTRUCTION_BUFFER_SIZE] = {};
    size_t size = MIN(qemu_plugin_insn_size(instruction), 15);
    uintptr_t result = qemu_plugin_insn_data(instruction, bytes, size);
    if (api_version < QEMU_API_COPIES_BYTES && size)
        memcpy(bytes, (const void *)result, size);
    return x86_64_decode_instruction(bytes);
}

/* Whether QEMU may list `instruction` without executing it. It then gets a Block of its own, whose
 * callback runs only if the instruction does. */
static bool may_be_unexecuted(const QemuInstruction *instruction)
{
    uint64_t end = qemu_plugin_insn_vaddr(instruction) + qemu_plugin_insn_size(instruction);
    return -end % (1 << PAGE_SHIFT) < MAX_OPERAND_SIZE;
}

/* Instruments the instructions of `source` from `first` to the end of their Block. Returns the
 * index of the next instruction. */
static size_t instrument_block(QemuBlock *source, size_t first)
{
    size_t count = qemu_plugin_tb_n_insns(source), index = first;
    if (decode_instruction(qemu_plugin_tb_get_insn(source, first)).marker == MARKER_WAIT)
        return first + 1;
    QemuInstruction *head = qemu_plugin_tb_get_insn(source, first), *last = nullptr;
    BlockCode code = {qemu_plugin_insn_vaddr(head), (uintptr_t)qemu_plugin_insn_haddr(head)};
    bool accesses_stack = false;
    for (bool continues = true; continues && index < count; index++) {
        QemuInstruction *instruction = qemu_plugin_tb_get_insn(source, index);
        if (index > first && index == count - 1 && may_be_unexecuted(instruction))
            break;
        last = instruction;
        continues =
            block_code_append(&code, decode_instruction(last), qemu_plugin_insn_size(last)) &&
            !code.last.marker;
        accesses_stack = is_kernel_address(code.address) && code.last.kind >= INSTRUCTION_CALL &&
                         code.last.kind <= INSTRUCTION_RETURN;
        if (tracer.has_models && !accesses_stack)
            qemu_plugin_register_vcpu_mem_cb(last, handle_access, QEMU_CALLBACK_NO_REGISTERS,
                                             QEMU_ACCESS_LOAD_OR_STORE, nullptr);
    }
    Block *block = tracer_get_block(&tracer, &code);
    if (first)
        qemu_plugin_register_vcpu_insn_exec_cb(head, handle_block, QEMU_CALLBACK_NO_REGISTERS,
                                               block);
    else
        qemu_plugin_register_vcpu_tb_exec_cb(source, handle_block, QEMU_CALLBACK_NO_REGISTERS,
                                             block);
    if (accesses_stack)
        qemu_plugin_register_vcpu_mem_cb(last, handle_stack_access, QEMU_CALLBACK_NO_REGISTERS,
                                         QEMU_ACCESS_LOAD_OR_STORE, block);
    if (code.last.marker && code.last.marker != MARKER_WAIT && !is_kernel_address(code.address))
        qemu_plugin_register_vcpu_insn_exec_cb(last, handle_marker, QEMU_CALLBACK_NO_REGISTERS,
                                               GINT_TO_POINTER(code.last.marker));
    return index;
}

/* The boot is not instrumented, apart from the marker that ends it. */
static void find_instrument_marker(QemuBlock *source)
{
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(source); i++) {
        QemuInstruction *instruction = qemu_plugin_tb_get_insn(source, i);
        if (is_kernel_address(qemu_plugin_insn_vaddr(instruction)))
            return;
        if (decode_instruction(instruction).marker == MARKER_INSTRUMENT)
            qemu_plugin_register_vcpu_insn_exec_cb(instruction, handle_marker,
                                                   QEMU_CALLBACK_NO_REGISTERS,
                                                   GINT_TO_POINTER(MARKER_INSTRUMENT));
    }
}

static void handle_translation(QemuBlock *source, void *)
{
    if (!is_instrumenting)
        find_instrument_marker(source);
    for (size_t index = 0; is_instrumenting && index < qemu_plugin_tb_n_insns(source);)
        index = instrument_block(source, index);
}

static void handle_translation_with_id(QemuPluginId, QemuBlock *source)
{
    handle_translation(source, nullptr);
}

static void register_translation_callback(void)
{
    qemu_plugin_register_vcpu_tb_trans_cb(plugin_id,
                                          api_version < QEMU_API_HAS_USER_DATA
                                              ? (QemuAnyCallback *)handle_translation_with_id
                                              : (QemuAnyCallback *)handle_translation,
                                          nullptr);
}

int qemu_plugin_install(QemuPluginId id, const QemuInfo *info, int argc, char **argv)
{
    if (argc == 1 && strcmp(argv[0], PLUGIN_PROBE_ARGUMENT) == 0) {
        dprintf(STDOUT_FILENO, PLUGIN_PROBE_PREFIX "%d\n", info->api_version);
        _exit(EXIT_SUCCESS);
    }
    if (argc != 1 || !g_str_has_prefix(argv[0], PLUGIN_PATH_ARGUMENT) ||
        info->api_version > PLUGIN_MAX_API_VERSION)
        return -1;
    plugin_id = id;
    api_version = info->api_version;
    path_prefix = g_strdup(argv[0] + strlen(PLUGIN_PATH_ARGUMENT));
    register_translation_callback();
    return 0;
}
