/* A BPF LSM that denies access to regular files with the sticky bit. It needs no headers: the
 * loader relocates the member accesses with the BTF of the running kernel. */
#define SECTION(name) __attribute__((section(name), used))
#define KERNEL_TYPE __attribute__((preserve_access_index))

enum { TYPE_AND_STICKY = 0171000, STICKY_FILE = 0101000, NOT_PERMITTED = -1 };

struct inode {
    unsigned short i_mode;
} KERNEL_TYPE;

struct file {
    struct inode *f_inode;
} KERNEL_TYPE;

static inline __attribute__((always_inline)) int deny_sticky_file(struct file *const *arguments)
{
    return (arguments[0]->f_inode->i_mode & TYPE_AND_STICKY) == STICKY_FILE ? NOT_PERMITTED : 0;
}

/* NOLINTBEGIN(misc-use-internal-linkage): the BPF loader requires global symbols */
SECTION("lsm/file_open") int check_file_open(struct file *const *arguments)
{
    return deny_sticky_file(arguments);
}

SECTION("lsm/file_permission") int check_file_permission(struct file *const *arguments)
{
    return deny_sticky_file(arguments);
}

SECTION("license") char program_license[] = "GPL";
/* NOLINTEND(misc-use-internal-linkage) */
