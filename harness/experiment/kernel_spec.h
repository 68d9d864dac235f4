/* Kernels as the user specifies them: as files, or as builds from a source tree. */
#pragma once

#include "experiment/field.h"

/* One part of a kernel's configuration. Exactly one member is set. */
typedef struct {
    char *file;
    char *name; /* a shipped fragment, or a make target such as defconfig */
    char *line; /* CONFIG_X=y */
} ConfigSpec;

/* kernel_set_open() records `sha256` and `snapshot`, and replaces `rev` with a commit hash. */
typedef struct {
    char *path;  /* nullptr if it is built from `tree` */
    char *label; /* the path as the user wrote it */
    char *name;
    char *modules;
    char *sha256; /* the expected hash of the image */
    char *tree;
    char *rev;      /* nullptr for the working tree */
    char *snapshot; /* the git tree hash of the patched source, used while the cache has it */
    GPtrArray *patches;
    GPtrArray *config; /* ConfigSpec */
} KernelSpec;

enum { MAX_LAYOUTS = 64 };

extern const Record kernel_record, config_record;

/* The options that abbreviate KernelSpecs with a source tree. */
typedef struct {
    char *tree;
    GPtrArray *revs, *patches;
    GPtrArray *config, *fragments; /* ConfigSpec */
    char *toggle;
} SourceOptions;

/* Appends the KernelSpecs that `options` abbreviate, gives each kernel without a path the tree and
 * configuration of `options`, and then resets `options`. */
[[nodiscard]] bool kernel_specs_add_from_source(GPtrArray *kernels, SourceOptions *options,
                                                GError **error);
