/* Fuzz targets for kdelta's parsers and the code that consumes their output. Both libFuzzer and the
 * unit tests call them. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    /* Returns a valid input. */
    GBytes *(*seed)(void);
    /* Returns whether the parser accepted `input`. Aborts if an invariant is violated. */
    bool (*parse_input)(GBytes *input);
} FuzzTarget;

enum { FUZZ_TARGET_COUNT = 4 };
extern const FuzzTarget fuzz_targets[FUZZ_TARGET_COUNT];
