#include "guest/subsystem.h"

#include "base/list.h"
#include "base/memory.h"

/* Kbuild links each directory's code contiguously. A range starts at the first of its `names`,
 * which are the functions of the directory's first object file, or the linker's marks for a
 * section. */
static const struct {
    const char *subsystem;
    const char *names[6];
} ranges[] = {
    {"arch", {"_stext", "do_one_initcall"}},
    {"kernel",
     {"__traceiter_task_newtask", "get_mm_exe_file", "get_task_mm", "free_task", "mmput"}},
    {"mm",
     {"__traceiter_mm_filemap_delete_from_page_cache", "filemap_check_errors", "folio_unlock",
      "filemap_unaccount_folio", "page_cache_next_miss"}},
    {"fs", {"do_truncate", "nonseekable_open", "do_faccessat", "do_dentry_open", "filp_close"}},
    {"ipc", {"sysvipc_proc_start", "sysvipc_proc_show", "ipc_init_ids", "get_compat_ipc64_perm"}},
    {"security",
     {"key_schedule_gc", "cap_capable", "cap_mmap_file", "cap_settime", "security_capget"}},
    {"crypto", {"crypto_mod_get", "crypto_mod_put", "crypto_alg_mod_lookup"}},
    {"block", {"I_BDEV", "set_blocksize", "sync_blockdev", "bdev_alloc_inode"}},
    {"io_uring", {"__traceiter_io_uring_create", "io_uring_poll", "__io_uring_free"}},
    {"lib", {"lockref_get", "lockref_put_return", "lockref_mark_dead", "_bcd2bin"}},
    {"drivers", {"pinctrl_dev_get_name", "gpio_to_desc", "pci_bus_read_config_byte", "tty_name"}},
    {"net",
     {"sock_from_file", "sock_show_fdinfo", "sock_mmap", "sockfd_lookup", "sock_alloc_file"}},
    {"lib", {"argv_free", "argv_split", "report_bug", "find_cpio_data"}},
    {"entry", {"__noinstr_text_start"}},
    {"entry", {"__entry_text_start"}},
    {"entry", {"__irqentry_text_start"}},
    {"kernel", {"__sched_text_start"}},
    {"kernel", {"__lock_text_start"}},
    {"kernel", {"__softirqentry_text_start"}},
    {"thunks", {"__indirect_thunk_start", "__x86_indirect_thunk_array"}},
    {"thunks", {"__static_call_text_start"}},
};

typedef struct {
    guint64 start;
    const char *name;
} Subsystem;

GArray *subsystems_locate(const GArray *functions)
{
    g_autoptr(GHashTable) starts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < functions->len; i++) {
        KernelFunction *function = &g_array_index(functions, KernelFunction, i);
        if (!function->module)
            g_hash_table_insert(starts, function->name, &function->start);
    }
    GArray *subsystems = ARRAY_NEW(Subsystem);
    FOR_EACH_ELEMENT (range, ranges) {
        Subsystem subsystem = {G_MAXUINT64, range.subsystem};
        for (const char *const *name = range.names; *name; name++) {
            const guint64 *start = g_hash_table_lookup(starts, *name);
            subsystem.start = start ? MIN(subsystem.start, *start) : subsystem.start;
        }
        g_array_append_val(subsystems, subsystem);
    }
    return subsystems;
}

const char *subsystems_find(const GArray *subsystems, guint64 address)
{
    Subsystem nearest = {0, "arch"};
    FOR_EACH_VALUE (Subsystem, subsystem, subsystems)
        if (subsystem.start <= address && subsystem.start >= nearest.start)
            nearest = subsystem;
    return nearest.name;
}
