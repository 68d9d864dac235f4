/* Renders an Explanation in one of the formats of `kdelta explain`. */
#pragma once

#include "analysis/explanation.h"
#include "report/report.h"

/* The values of --format, in the form of REPORT_FORMATS. */
#define EXPLAIN_FORMATS(X)                                                                         \
    X(EXPLAIN_TEXT, "text", explain_render_text)                                                   \
    X(EXPLAIN_JSON, "json", explain_render_json)                                                   \
    X(EXPLAIN_HTML, "html", explain_render_html)

typedef enum { EXPLAIN_FORMATS(FORMAT_CONSTANT) } ExplainFormat;
extern const char *const explain_format_names[]; /* indexed by ExplainFormat; ends with nullptr */

/* Appends `explanation` to `out`. */
typedef void ExplainRenderer(const Explanation *explanation, GString *out, int width);
#define DECLARE_EXPLAIN_RENDERER(constant, name, renderer) ExplainRenderer renderer;
EXPLAIN_FORMATS(DECLARE_EXPLAIN_RENDERER)

/* `width` is in columns, and applies only to EXPLAIN_TEXT. */
char *explain_render(const Explanation *explanation, ExplainFormat format, int width);
