/* One cache or TLB. It is fully associative and evicts at random, so that its misses depend on the
 * size of the working set, but not on its addresses, which differ between boots and builds.
 *
 * It stores no entries. Each line or page keeps its own expiry: the insertion count at which it is
 * evicted. A lookup is thus one comparison, and a flush is one addition. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t insertion_count; /* wraps around */
    uint32_t capacity;
    uint32_t random_state;
} CacheLevel;

static inline bool cache_level_contains(const CacheLevel *level, uint32_t expiry)
{
    return expiry - level->insertion_count - 1 < 2 * level->capacity;
}

/* Returns true, and inserts the entry, if `expiry` is not in the cache. */
static inline bool cache_level_fill(CacheLevel *level, uint32_t *expiry)
{
    if (__builtin_expect(cache_level_contains(level, *expiry), true))
        return false;
    /* Multiples of the golden ratio spread the lifetimes evenly from 0.5 to 1.5 capacities. */
    level->random_state += 0x9e3779b9;
    uint32_t spread = (uint32_t)((uint64_t)level->random_state * level->capacity >> 32);
    *expiry = ++level->insertion_count + (level->capacity + 1) / 2 + spread;
    return true;
}

static inline void cache_level_flush(CacheLevel *level)
{
    level->insertion_count += 2 * level->capacity;
}
