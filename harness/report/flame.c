#include "report/flame.h"

#include "base/list.h"
#include "base/text.h"
#include "report/number_format.h"

#include <float.h>
#include <math.h>

static constexpr int WIDTH = 1120;
static constexpr int ROW_HEIGHT = 17;
static constexpr int CHARACTER_WIDTH = 7;
static constexpr int MIN_FRAME_WIDTH = 2;

typedef struct Frame {
    CostDelta cost;
    double weight; /* proportional to the width of its box */
    GPtrArray *callees;
} Frame;

static void frame_free(void *data)
{
    Frame *frame = data;
    g_free(frame->cost.name);
    g_ptr_array_unref(frame->callees);
    g_free(frame);
}

static Frame *frame_new(const char *name)
{
    Frame *frame = g_new(Frame, 1);
    *frame = (Frame){{g_strdup(name)}, .callees = g_ptr_array_new_with_free_func(frame_free)};
    return frame;
}

/* Adds the cost of `stack` to `frame` and to the chain of callees in `names`, which it creates
 * where necessary. */
static void add_stack(Frame *frame, char **names, const CostDelta *stack)
{
    frame->cost.baseline_value += stack->baseline_value;
    frame->cost.value += stack->value;
    frame->weight += fmax(stack->baseline_value, stack->value);
    if (!*names)
        return;
    FOR_EACH (Frame, callee, frame->callees) {
        if (strcmp(callee->cost.name, *names) == 0) {
            add_stack(callee, names + 1, stack);
            return;
        }
    }
    Frame *callee = frame_new(*names);
    g_ptr_array_add(frame->callees, callee);
    add_stack(callee, names + 1, stack);
}

/* Draws the rectangle, tooltip and label of one frame. */
static void draw_box(xmlNode *svg, const Frame *frame, double x, double width, int row)
{
    const CostDelta *cost = &frame->cost;
    double relative_change =
        cost_delta_get_difference(cost) / fmax(cost->baseline_value, cost->value);
    xmlNode *group = XML_ADD(svg, "g");
    xml_append_text(XML_ADD(group, "title"), "%s: %s to %s", cost->name,
                    format_value(cost->baseline_value).text, format_value(cost->value).text);
    const char *const layer_classes[] = {nullptr, relative_change > 0 ? "up" : "down"};
    for (size_t i = 0; i < G_N_ELEMENTS(layer_classes); i++) {
        xmlNode *box = XML_ADD(group, "rect", "class", layer_classes[i]);
        xml_set_attribute(box, "x", "%.1f", x);
        xml_set_attribute(box, "y", "%d", row * ROW_HEIGHT);
        xml_set_attribute(box, "width", "%.1f", width);
        xml_set_attribute(box, "height", "%d", ROW_HEIGHT);
        xml_set_attribute(box, "fill-opacity", "%.2f",
                          i ? 0.6 * pow(fabs(relative_change), 0.7) : 1);
    }
    long max_characters = lround(width) / CHARACTER_WIDTH;
    g_autofree char *label =
        max_characters > 4 ? text_make_excerpt(cost->name, max_characters) : nullptr;
    if (!label)
        return;
    xmlNode *text = XML_ADD_TEXT(group, label, "text");
    xml_set_attribute(text, "x", "%.1f", x + 2);
    xml_set_attribute(text, "y", "%d", row * ROW_HEIGHT + ROW_HEIGHT - 5);
}

/* Draws `frame` at depth `row`, and its callees below it, at `scale` pixels per unit of weight.
 * Returns the number of rows from the top that the graph needs for them. */
static int draw_frame(xmlNode *svg, const Frame *frame, double x, double scale, int row)
{
    if (frame->weight * scale < MIN_FRAME_WIDTH)
        return row;
    draw_box(svg, frame, x, frame->weight * scale, row);
    int row_count = row + 1;
    FOR_EACH (const Frame, callee, frame->callees) {
        int callee_row_count = draw_frame(svg, callee, x, scale, row + 1);
        row_count = MAX(row_count, callee_row_count);
        x += callee->weight * scale;
    }
    return row_count;
}

void flame_draw_graph(xmlNode *parent, const CostBreakdown *breakdown)
{
    Frame *root = frame_new("all");
    FOR_EACH (const CostDelta, stack, breakdown->stacks) {
        g_auto(GStrv) names = text_split_words(stack->name, ";");
        add_stack(root, names, stack);
    }
    xmlNode *figure = XML_ADD(parent, "figure");
    xmlNode *svg = XML_ADD(figure, "svg", "class", "flame", "role", "img", "aria-label",
                           "Differential flame graph");
    xml_set_attribute(svg, "viewBox", "0 0 %d %d", WIDTH,
                      ROW_HEIGHT *
                          draw_frame(svg, root, 0, WIDTH / fmax(root->weight, DBL_MIN * WIDTH), 0));
    XML_ADD_TEXT(figure,
                 "Callers are above their callees. Red frames cost more than in the baseline, and "
                 "blue frames less. Hover over a frame to see its costs.",
                 "figcaption");
    frame_free(root);
}
