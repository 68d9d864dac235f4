/* What --variant specifies: kernel parameters, and how the guest is set up for the workloads. */
#pragma once

#include "experiment/field.h"
#include "experiment/lsm.h"

typedef enum { FILESYSTEM_TMPFS, FILESYSTEM_EXT4 } Filesystem;
extern const char *const filesystem_names[];

typedef struct {
    char *name;
    char *cmdline;
    int kernel;                /* among several, the only one that it applies to, counted from 1 */
    char *needs;               /* a CPU flag or CONFIG_ option, without which it is skipped */
    GPtrArray *enforce;        /* names of LSMs */
    char *policy;              /* the path of a custom policy for its only LSM */
    char *label;               /* the workloads' profile, context, label or domain */
    int rules;                 /* Landlock rules in addition to those that let the workload run */
    GPtrArray *setup_commands; /* "setup": run once in each guest, as root */
    char *denied;              /* a command that must fail for the workloads' user */
    GPtrArray *files, *tools;
    char *user;
    int filesystem; /* Filesystem */
    bool container;

    int uid; /* of `user`; set by variant_spec_resolve() */
} VariantSpec;

extern const Record variant_spec_record;

/* Appends a spec that enforces each LSM in `names`. If `variant_specs` is empty, a baseline without
 * any LSM goes first. */
void variant_specs_add_enforcing(GPtrArray *variant_specs, const GPtrArray *names);
/* Whether the command line starts with a word that could be a value: one without "=" that is not a
 * boolean parameter such as nopti. */
bool variant_spec_has_bare_first_word(const VariantSpec *spec);
/* Sets the error for "--variant PARAMETER=VALUE", and returns false. */
bool variant_spec_set_missing_name_error(const VariantSpec *spec, GError **error);
/* Validates `spec`, sets its uid, and adds the kernel parameters that its LSMs need. */
[[nodiscard]] bool variant_spec_resolve(VariantSpec *spec, GError **error);
/* If an LSM needs an unprivileged user or a new tmpfs, gives that to every spec that names none, so
 * that the comparison does not measure this difference. */
void variant_specs_equalize(GPtrArray *variant_specs);
