/* The part of QEMU's plugin interface that kdelta uses, for API versions 1 to 7. Debian ships no
 * header for it. QEMU's executable defines the functions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uint64_t QemuPluginId;
typedef uint32_t QemuAccessInfo;
typedef struct QemuBlock QemuBlock;
typedef struct QemuInstruction QemuInstruction;
typedef struct QemuPhysicalAddress QemuPhysicalAddress;

/* The leading members. */
typedef struct {
    const char *target_name;
    int min_api_version, api_version;
} QemuInfo;

enum {
    QEMU_API_COPIES_BYTES = 3,  /* QEMU 9.1 changed qemu_plugin_insn_data() */
    QEMU_API_HAS_USER_DATA = 7, /* QEMU 11.1 changed the arguments of callbacks */
    QEMU_CALLBACK_NO_REGISTERS = 0,
    QEMU_ACCESS_LOAD_OR_STORE = 3,
};

typedef void QemuExecuteCallback(unsigned vcpu_index, void *data);
typedef void QemuAccessCallback(unsigned vcpu_index, QemuAccessInfo info, uint64_t address,
                                void *data);
/* A callback whose type depends on the API version. */
typedef void QemuAnyCallback(void);

/* The plugin defines these two. */
[[gnu::visibility("default")]] extern int qemu_plugin_version;
[[gnu::visibility("default")]] int qemu_plugin_install(QemuPluginId id, const QemuInfo *info,
                                                       int argc, char **argv);

/* Versions before QEMU_API_HAS_USER_DATA have no `data` parameter, and ignore the argument. Their
 * callbacks take (id, block) and (id), and later ones (block, data) and (data). */
void qemu_plugin_register_vcpu_tb_trans_cb(QemuPluginId id, QemuAnyCallback *callback, void *data);
/* Asynchronously removes all callbacks, discards all translated code, and then calls `callback`. */
void qemu_plugin_reset(QemuPluginId id, QemuAnyCallback *callback, void *data);

size_t qemu_plugin_tb_n_insns(const QemuBlock *block);
QemuInstruction *qemu_plugin_tb_get_insn(const QemuBlock *block, size_t index);
size_t qemu_plugin_insn_size(const QemuInstruction *instruction);
uint64_t qemu_plugin_insn_vaddr(const QemuInstruction *instruction);
void *qemu_plugin_insn_haddr(const QemuInstruction *instruction);
/* Before QEMU_API_COPIES_BYTES, it has only the first parameter and returns the bytes' address. */
uintptr_t qemu_plugin_insn_data(const QemuInstruction *instruction, void *buffer, size_t size);

void qemu_plugin_register_vcpu_tb_exec_cb(QemuBlock *block, QemuExecuteCallback *callback,
                                          int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(QemuInstruction *instruction,
                                            QemuExecuteCallback *callback, int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(QemuInstruction *instruction, QemuAccessCallback *callback,
                                      int flags, int access_types, void *data);

bool qemu_plugin_mem_is_store(QemuAccessInfo info);
QemuPhysicalAddress *qemu_plugin_get_hwaddr(QemuAccessInfo info, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const QemuPhysicalAddress *address);
uint64_t qemu_plugin_hwaddr_phys_addr(const QemuPhysicalAddress *address);
