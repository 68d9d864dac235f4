/* Composing Kconfig's input from targets, fragments and single options, and verifying its output.
 * An option that Linux has renamed is stored under its new name, and passed to Kconfig under both
 * names. */
#pragma once

#include "experiment/kernel_spec.h"

typedef struct {
    char *target;      /* the make target for the initial .config; nullptr to use only `options` */
    json_t *options;   /* values by name, "n" for one that is not set */
    json_t *requested; /* the subset of `options` that the result must contain */
    json_t *base;      /* the shipped base's options; empty if it is not used */
    /* For each part by its label: the label of the later part that overrides it, or null. */
    json_t *overridden_by;
} Kconfig;

/* Fills `config` from the ConfigSpec array `specs`. Unless they include a complete configuration or
 * a make target, the shipped fragment "base" comes first, followed by "kaslr" if `kaslr` is set.
 * Call kconfig_clear() also after a failure. */
[[nodiscard]] bool kconfig_compose(const GPtrArray *specs, bool kaslr, Kconfig *config,
                                   GError **error);
void kconfig_clear(Kconfig *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Kconfig, kconfig_clear)

/* Formats `options` as the lines of a .config. */
char *kconfig_format(const json_t *options);
/* Adds CONFIG_NAME to the set `symbols` for each "config NAME" in `definitions`, from which the
 * caller has removed all other lines. A renamed option is added by its new name. */
void kconfig_add_symbols(GHashTable *symbols, const char *definitions);

/* Fails with a list of the options in config->requested that have another value in the .config
 * `result`. */
[[nodiscard]] bool kconfig_verify(const Kconfig *config, const char *result, GError **error);
/* Like kconfig_verify(), for the options that config->base enables, unless a later part overrides
 * them or they are not in `symbols`. `result` is the .config made from the base without
 * fragments. */
[[nodiscard]] bool kconfig_verify_base(const Kconfig *config, const char *result,
                                       GHashTable *symbols, GError **error);
/* Fails unless the .config `result` enables KASLR. */
[[nodiscard]] bool kconfig_verify_kaslr(const char *result, GError **error);
