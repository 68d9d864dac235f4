/* The LSMs for which kdelta has a policy. Their scripts and policies are in images/lsm. */
#pragma once

typedef struct {
    const char *name;
    const char *policy;        /* the shipped policy's file name; nullptr if the agent builds it */
    const char *tool;          /* a host program that NAME.sh runs in the guest */
    const char *package;       /* the Debian package of `tool` */
    const char *source_ending; /* of a policy file that needs `compiler` */
    const char *compiler;      /* a command line, in which OUT and IN stand for the files */
    const char *includes;      /* a host directory from which its policies include files */
    /* A workload is labelled by writing the prefix and the label to that file in the guest. */
    const char *label_file, *label_prefix, *label;
    const char *parameters;    /* for the kernel */
    const char *mount_options; /* for the workloads' directory */
    bool exempts_root;         /* so that workloads must run as another user */
} Lsm;

/* Ends with a zeroed entry. */
extern const Lsm lsms[];
/* Returns nullptr if kdelta has no policy for `name`. */
const Lsm *lsm_find(const char *name);
