#include "plugin/memory_model.h"

#include <glib.h>

/* Physical addresses that differ by a multiple of this share their state. No cache is as large. */
static constexpr uint64_t TRACKED_SIZE = 1 << 30;
enum {
    LINES_PER_KIB = 1024 >> LINE_SHIFT,
    HUGE_PAGE_SHIFT = 21,
    GENERATION_SHIFT = 64 - PAGE_SHIFT
};

/* Indexed by physical address. The host allocates only the parts that are used. */
struct MemoryState {
    CacheLine lines[TRACKED_SIZE >> LINE_SHIFT];
    uint32_t tlb_expiries[2][TRACKED_SIZE >> PAGE_SHIFT];
    uint32_t huge_tlb_expiries[2][TRACKED_SIZE >> HUGE_PAGE_SHIFT];
};

void memory_model_init(MemoryModel *model, const PluginSettings *settings)
{
    const CpuGeometry *geometry = &settings->geometry;
    *model = (MemoryModel){
        .l1d.capacity = (uint32_t)geometry->l1d_kib * LINES_PER_KIB,
        .l1i.capacity = (uint32_t)geometry->l1i_kib * LINES_PER_KIB,
        .l2.capacity = (uint32_t)geometry->l2_kib * LINES_PER_KIB,
        .llc.capacity = (uint32_t)geometry->llc_kib * LINES_PER_KIB,
        .tlbs = {{.capacity = (uint32_t)geometry->tlb_entries},
                 {.capacity = (uint32_t)geometry->tlb_entries}},
        .has_tagged_tlb = settings->has_tagged_tlb,
        .has_global_pages = settings->has_global_pages,
        .code = g_new0(MemoryState, 1),
        .data = g_new0(MemoryState, 1),
    };
}

void memory_model_clear(MemoryModel *model)
{
    g_free(model->code);
    g_free(model->data);
}

static void advance_generation(MemoryModel *model, bool is_kernel)
{
    model->generations[is_kernel] += UINT64_C(1) << GENERATION_SHIFT;
    if (!model->generations[is_kernel])
        memset(model->translations, 0xff, sizeof model->translations);
}

void memory_model_reset(MemoryModel *model)
{
    CacheLevel *levels[] = {&model->l1d, &model->l1i,     &model->l2,
                            &model->llc, &model->tlbs[0], &model->tlbs[1]};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        cache_level_flush(levels[i]);
        levels[i]->random_state = 0;
    }
    model->epoch++;
    advance_generation(model, false);
    advance_generation(model, true);
}

void memory_model_invalidate_translations(MemoryModel *model)
{
    advance_generation(model, false);
}

void memory_model_switch_page_table(MemoryModel *model, bool flushes_tlb)
{
    memory_model_invalidate_translations(model);
    if (flushes_tlb && !model->has_tagged_tlb) {
        cache_level_flush(&model->tlbs[0]);
        if (!model->has_global_pages)
            cache_level_flush(&model->tlbs[1]);
    }
}

/* A TLB entry belongs to a physical page, which tells the processes' address spaces apart. QEMU
 * does not reveal a page's size, so a page is taken as huge if both addresses have the same offset
 * in a huge page. That also holds for one base page in 512, which then still takes one entry. */
static PageState get_page_state(MemoryModel *model, MemoryState *state, uint64_t address,
                                uint64_t physical_address)
{
    bool is_kernel = is_kernel_address(address);
    bool is_huge = (address ^ physical_address) % (1 << HUGE_PAGE_SHIFT) >> PAGE_SHIFT == 0;
    uint64_t page_number = physical_address % TRACKED_SIZE >> PAGE_SHIFT;
    return (PageState){
        &state->lines[page_number << (PAGE_SHIFT - LINE_SHIFT)],
        is_huge
            ? &state->huge_tlb_expiries[is_kernel][page_number >> (HUGE_PAGE_SHIFT - PAGE_SHIFT)]
            : &state->tlb_expiries[is_kernel][page_number],
        &model->tlbs[is_kernel]};
}

CodeSpan memory_model_map_code(MemoryModel *model, uint64_t address, uint64_t location,
                               unsigned size)
{
    /* Only the last instruction can reach into the next page, and that part is not modelled. */
    uint64_t last_byte = MIN(address + size - 1, address | ((1 << PAGE_SHIFT) - 1));
    PageState page = get_page_state(model, model->code, address, location);
    return (CodeSpan){model->l1i.insertion_count, page.tlb->insertion_count,
                      (uint8_t)get_line_index(address), (uint8_t)get_line_index(last_byte), page};
}

const PageState *memory_model_map_data_page(MemoryModel *model, uint64_t address,
                                            uint64_t physical_address)
{
    Translation *translation = memory_model_get_translation(model, address);
    *translation = (Translation){memory_model_get_tag(model, address),
                                 get_page_state(model, model->data, address, physical_address)};
    return &translation->page;
}

[[gnu::noinline]] void memory_model_fill_line(MemoryModel *model, const CacheLevel *l1,
                                              const PageState *page, unsigned line_index,
                                              uint64_t *events)
{
    CacheLine *line = &page->lines[line_index];
    if (!cache_level_fill(&model->l2, &line->l2))
        return;
    /* Hardware prefetches the successor of a line in use, within a page. */
    bool is_prefetched = line_index && cache_level_contains(l1, line[-1].l1);
    events[is_prefetched ? CPU_EVENT_L2_PREFETCHES : CPU_EVENT_L2_MISSES]++;
    /* Runs are too short to fill the last level, so only its evictions cause misses. */
    if (cache_level_fill(&model->llc, &line->llc) && line->epoch == model->epoch)
        events[is_prefetched ? CPU_EVENT_LLC_PREFETCHES : CPU_EVENT_LLC_MISSES]++;
    line->epoch = model->epoch;
}

[[gnu::noinline]] void memory_model_fill_code(MemoryModel *model, CodeSpan *span, uint64_t *events)
{
    const PageState *page = &span->page;
    if (cache_level_fill(page->tlb, page->tlb_expiry))
        events[CPU_EVENT_ITLB_MISSES]++;
    span->tlb_expiry = *page->tlb_expiry;
    for (unsigned index = span->first_line; index <= span->last_line; index++) {
        uint32_t *expiry = &page->lines[index].l1;
        if (cache_level_fill(&model->l1i, expiry)) {
            events[CPU_EVENT_L1I_MISSES]++;
            memory_model_fill_line(model, &model->l1i, page, index, events);
        }
        if (index == span->first_line || (int32_t)(*expiry - span->l1_expiry) < 0)
            span->l1_expiry = *expiry;
    }
}
