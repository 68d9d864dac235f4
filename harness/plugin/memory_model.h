/* The caches and the TLB of one CPU. The functions add their misses to `events`. */
#pragma once

#include "plugin/cache_level.h"
#include "plugin/plugin_abi.h"

enum { LINE_SHIFT = 6, PAGE_SHIFT = 12, TRANSLATION_COUNT = 1 << 12 };

/* The state of one cache line: its expiry in each level. */
typedef struct {
    uint32_t l1, l2, llc;
    uint32_t epoch; /* of its last access */
} CacheLine;

/* The state of one page, as one privilege level maps it. */
typedef struct {
    CacheLine *lines;
    uint32_t *tlb_expiry;
    CacheLevel *tlb;
} PageState;

typedef struct {
    uint64_t tag; /* the virtual page number, plus the generation of its address range */
    PageState page;
} Translation;

/* The lines of a basic block. */
typedef struct {
    /* Copies of the earliest expiries, which spare most fetches the loads through `page`. */
    uint32_t l1_expiry, tlb_expiry;
    uint8_t first_line, last_line;
    PageState page;
} CodeSpan;

typedef struct MemoryState MemoryState;

typedef struct {
    CacheLevel l1d, l1i, l2, llc;
    CacheLevel tlbs[2];      /* for user and for kernel addresses; both hold code and data */
    uint64_t generations[2]; /* likewise; they change whenever a mapping may have changed */
    uint32_t epoch;
    bool has_tagged_tlb, has_global_pages;
    MemoryState *code, *data;
    /* Recent lookups, because it is slow to ask QEMU for a physical address. */
    Translation translations[TRANSLATION_COUNT];
} MemoryModel;

void memory_model_init(MemoryModel *model, const PluginSettings *settings);
void memory_model_clear(MemoryModel *model);
/* Empties the TLB, L1 and L2. A line's first access afterwards hits the last level. */
void memory_model_reset(MemoryModel *model);
void memory_model_switch_page_table(MemoryModel *model, bool flushes_tlb);
/* Call it whenever the mapping of a user page may have changed. */
void memory_model_invalidate_translations(MemoryModel *model);

/* Returns the span of the `size` bytes of code at `address`, which `location` identifies
 * physically. */
CodeSpan memory_model_map_code(MemoryModel *model, uint64_t address, uint64_t location,
                               unsigned size);
/* Handles a fetch of `span` that may miss. */
void memory_model_fill_code(MemoryModel *model, CodeSpan *span, uint64_t *events);
/* Records the physical address of the data at `address`, for memory_model_find_data_page(). */
const PageState *memory_model_map_data_page(MemoryModel *model, uint64_t address,
                                            uint64_t physical_address);
/* Handles a miss in `l1` of the line at `line_index` in `page`. */
void memory_model_fill_line(MemoryModel *model, const CacheLevel *l1, const PageState *page,
                            unsigned line_index, uint64_t *events);

static inline Translation *memory_model_get_translation(MemoryModel *model, uint64_t address)
{
    uint64_t page_number = address >> PAGE_SHIFT;
    return &model->translations[(page_number ^ page_number >> 24) % TRANSLATION_COUNT];
}

static inline uint64_t memory_model_get_tag(const MemoryModel *model, uint64_t address)
{
    return (address >> PAGE_SHIFT) + model->generations[is_kernel_address(address)];
}

/* Returns nullptr if the physical address of `address` is unknown. */
static inline const PageState *memory_model_find_data_page(MemoryModel *model, uint64_t address)
{
    const Translation *translation = memory_model_get_translation(model, address);
    return translation->tag == memory_model_get_tag(model, address) ? &translation->page : nullptr;
}

static inline unsigned get_line_index(uint64_t address)
{
    return (address >> LINE_SHIFT) % (1 << (PAGE_SHIFT - LINE_SHIFT));
}

static inline void memory_model_access_data(MemoryModel *model, const PageState *page,
                                            uint64_t address, uint64_t *events)
{
    if (cache_level_fill(page->tlb, page->tlb_expiry))
        events[CPU_EVENT_DTLB_MISSES]++;
    if (cache_level_fill(&model->l1d, &page->lines[get_line_index(address)].l1)) {
        events[CPU_EVENT_L1D_MISSES]++;
        memory_model_fill_line(model, &model->l1d, page, get_line_index(address), events);
    }
}

static inline void memory_model_fetch_code(MemoryModel *model, CodeSpan *span, uint64_t *events)
{
    if (!cache_level_contains(&model->l1i, span->l1_expiry) ||
        !cache_level_contains(span->page.tlb, span->tlb_expiry))
        memory_model_fill_code(model, span, events);
}
