/* A variant's set-up in the guest: what is run once in each boot, under which restrictions the
 * workloads then run, and the proof that these hold. */
#pragma once

#include "experiment/variant_spec.h"
#include "guest/guest.h"
#include "guest/payload.h"

typedef struct {
    const VariantSpec *spec;
    bool in_image;
    char *directory;     /* in the guest, with its files */
    GPtrArray *commands; /* Command, to run as root */
    Message confinement; /* fields for each run */
} GuestSetup;

/* Adds what it needs to `payload`. `number` keeps its files apart from other stages'. */
GuestSetup *guest_setup_new(const VariantSpec *spec, guint number, bool in_image, bool counters,
                            Payload *payload, GError **error);
void guest_setup_free(GuestSetup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestSetup, guest_setup_free)

/* Returns what is to be recorded of the guest: "enforcement", which says "idle", "enforcing",
 * "unproven" or "active" of each of the `running_lsms` LSMs, and "container". `options` are the
 * workloads'. Fails if a proof does. */
json_t *guest_setup_apply(const GuestSetup *setup, Guest *guest, const RunOptions *options,
                          const char *running_lsms, GError **error);
