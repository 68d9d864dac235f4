#include "experiment/comparison_options.h"

#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"

void variant_name_clear(VariantName *name)
{
    g_free(name->name);
    g_free(name->kernel);
    g_free(name->spec_name);
    g_free(name->label);
}

void variant_name_free(VariantName *name)
{
    variant_name_clear(name);
    g_free(name);
}

/* Returns the index of the variant with that name or else with that label, or -1. */
static int find_variant(const GPtrArray *variants, const char *name)
{
    FOR_EACH (const VariantName, variant, variants)
        if (text_equals(variant->name, name))
            return (int)variant_index;
    FOR_EACH (const VariantName, variant, variants)
        if (text_equals(variant->label, name))
            return (int)variant_index;
    return -1;
}

static bool fail_unknown_variant(const GPtrArray *variants, const char *option, const char *name,
                                 GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (const VariantName, variant, variants)
        g_ptr_array_add(names, variant->name);
    g_autofree char *all = text_join(names, ", ");
    return FAIL(error, "%s: \"%s\" matches none of the variants, which are: %s", option, name, all);
}

/* Ignores a duplicate, and a variant paired with itself. */
static void add_pair(GArray *pairs, guint baseline, guint variant)
{
    VariantPair pair = {baseline, variant};
    FOR_EACH_VALUE (VariantPair, other, pairs)
        if (other.baseline == baseline && other.variant == variant)
            return;
    if (baseline != variant)
        g_array_append_val(pairs, pair);
}

/* Whether `name` is set and equals `expected`, for which nullptr matches any name. */
static bool name_matches(const char *name, const char *expected)
{
    return name && (!expected || text_equals(name, expected));
}

/* Pairs the variants that differ only in their kernel, or only in their spec: `from` against `to`,
 * or against every other if `to` is nullptr. Returns whether there were any. */
static bool add_pairs_by_component(GArray *pairs, const GPtrArray *variants, const char *from,
                                   const char *to)
{
    bool found = false;
    FOR_EACH (const VariantName, a, variants) {
        FOR_EACH (const VariantName, b, variants) {
            bool differs_in_kernel = name_matches(a->kernel, from) && name_matches(b->kernel, to) &&
                                     name_matches(a->spec_name, b->spec_name);
            bool differs_in_spec = name_matches(a->spec_name, from) &&
                                   name_matches(b->spec_name, to) &&
                                   name_matches(a->kernel, b->kernel);
            if (a != b && !a->control && !b->control && (differs_in_kernel || differs_in_spec)) {
                add_pair(pairs, a_index, b_index);
                found = true;
            }
        }
    }
    return found;
}

/* Adds the pairs of one --compare value. A name may contain colons, so each colon is tried as the
 * separator. */
static bool add_explicit_pairs(GArray *pairs, const GPtrArray *variants, const char *text,
                               GError **error)
{
    if (!strchr(text, ':'))
        return FAIL(error, "compare is \"%s\": expected two variants, as in A:B", text);
    for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
        g_autofree char *from = g_strstrip(g_strndup(text, (gsize)(colon - text)));
        g_autofree char *to = g_strstrip(g_strdup(colon + 1));
        int a = find_variant(variants, from);
        int b = find_variant(variants, to);
        if (a >= 0 && a == b)
            return FAIL(error, "compare is \"%s\": for a variant against itself, use --control",
                        text);
        if (a >= 0 && b >= 0) {
            add_pair(pairs, (guint)a, (guint)b);
            return true;
        }
        if (add_pairs_by_component(pairs, variants, from, to))
            return true;
    }
    return fail_unknown_variant(variants, "compare", text, error);
}

/* Whether the variants have both several kernels and several specs. */
static bool is_grid(const GPtrArray *variants)
{
    const VariantName *first = variants->pdata[0];
    bool differs_in_kernel = false;
    bool differs_in_spec = false;
    FOR_EACH (const VariantName, variant, variants) {
        differs_in_kernel |= !text_equals(variant->kernel, first->kernel);
        differs_in_spec |= !text_equals(variant->spec_name, first->spec_name);
    }
    return differs_in_kernel && differs_in_spec;
}

/* Pairs the baseline `name`, or the first variant if that is nullptr, with each other variant that
 * is not a control. `name` may be that of a variant, a kernel or a spec. In a grid, its kernel is
 * compared with the other kernels, spec by spec. */
static bool add_baseline_pairs(GArray *pairs, const GPtrArray *variants, const char *name,
                               GError **error)
{
    int index = name ? find_variant(variants, name) : 0;
    if (index < 0)
        return add_pairs_by_component(pairs, variants, name, nullptr) ||
               fail_unknown_variant(variants, "baseline", name, error);
    const VariantName *baseline = variants->pdata[index];
    if (is_grid(variants))
        return add_pairs_by_component(pairs, variants, baseline->kernel, nullptr);
    FOR_EACH (const VariantName, variant, variants)
        if (!variant->control)
            add_pair(pairs, (guint)index, variant_index);
    return true;
}

GArray *comparison_options_get_pairs(const ComparisonOptions *options, const GPtrArray *variants,
                                     GError **error)
{
    g_autoptr(GArray) pairs = ARRAY_NEW(VariantPair);
    if (!add_baseline_pairs(pairs, variants, options->baseline, error))
        return nullptr;
    if (options->compare->len)
        g_array_set_size(pairs, 0);
    FOR_EACH_TEXT (text, options->compare)
        if (!add_explicit_pairs(pairs, variants, text, error))
            return nullptr;

    FOR_EACH (const VariantName, control, variants) {
        FOR_EACH (const VariantName, original, variants)
            if (control->control && !original->control &&
                name_matches(control->kernel, original->kernel) &&
                name_matches(control->spec_name, original->spec_name))
                add_pair(pairs, original_index, control_index);
    }
    return g_steal_pointer(&pairs);
}
