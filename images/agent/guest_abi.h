/* The paths, console prefixes and exit status on which the host and the guest's programs agree. */
#pragma once

/* Paths in an initramfs. */
#define GUEST_MODULES "/kdelta/modules" /* a directory for each group of modules */
#define GUEST_SEED "/kdelta/seed"       /* random bytes for the entropy pool */
#define GUEST_PORT "/kdelta/port"       /* built-in guest only: a glob for the SSH port's device */
#define GUEST_HOST_KEY "/kdelta/host-key"
#define GUEST_DROPBEAR "/sbin/dropbear"

/* Paths in both the built-in guest and disk images. */
#define GUEST_HOME "/var/tmp/kdelta"
#define GUEST_AGENT GUEST_HOME "/agent"
#define GUEST_WORKLOAD GUEST_HOME "/workload"
#define GUEST_WORK GUEST_HOME "/work" /* the parent of the workloads' working directories */
#define GUEST_TOOLS GUEST_HOME "/bin"
/* Followed by an LSM's name: a directory to which that LSM's policy denies access. */
#define GUEST_FORBIDDEN "/forbidden-"

/* The agent's exit status when it is run as a probe, and the access is denied. */
enum { GUEST_EXIT_DENIED = 13 };

/* Starts the console line on which init reports a fatal error. */
#define GUEST_INIT_PREFIX "kdelta-init: "

/* Starts the console line on which init names an fstab entry whose file system is unavailable. */
#define GUEST_FSTAB_PREFIX "kdelta-fstab: "

/* The agent's first output. Its first byte occurs only once, so a search needs no backtracking. */
#define GUEST_GREETING "\001kdelta-agent\n"

/* The signals from a guest's programs to the QEMU plugin. Each is an instruction that does nothing,
 * with MARKER_BASE plus the marker as an operand. */
typedef enum : unsigned char {
    MARKER_NONE,
    MARKER_INSTRUMENT, /* the boot is complete; the other markers have an effect from now on */
    MARKER_START,      /* starts a run, with empty caches */
    MARKER_SUSPEND,    /* until the next marker, counts only the kernel's deferred work */
    MARKER_BEGIN,      /* discards the counts so far */
    MARKER_END,        /* ends the run, and writes its counts */
    MARKER_WAIT,       /* the NOP of arch_execute_nops(), which has no operand and is not counted */
} Marker;
enum { MARKER_BASE = 0x6b646c00 };
