/* Renders an Analysis in one of the report formats. */
#pragma once

#include "report/summary_text.h"

/* The values of --format; the first is the default. To add a format, add an entry here and a file
 * that defines its Renderer. */
#define REPORT_FORMATS(X)                                                                          \
    X(FORMAT_TEXT, "text", render_text)                                                            \
    X(FORMAT_MARKDOWN, "markdown", render_markdown)                                                \
    X(FORMAT_COMMIT, "commit", render_commit)                                                      \
    X(FORMAT_JSON, "json", render_json)                                                            \
    X(FORMAT_CSV, "csv", render_csv)                                                               \
    X(FORMAT_JUNIT, "junit", render_junit)                                                         \
    X(FORMAT_HTML, "html", render_html)

/* Each of these selects one column of a table of formats. */
#define FORMAT_CONSTANT(constant, name, renderer) constant,
#define FORMAT_NAME(constant, name, renderer) name,
#define FORMAT_RENDERER(constant, name, renderer) renderer,

typedef enum { REPORT_FORMATS(FORMAT_CONSTANT) } Format;
extern const char *const format_names[]; /* indexed by Format; ends with nullptr */

/* Appends `report` to `out`. */
typedef void Renderer(const Report *report, GString *out);
#define DECLARE_RENDERER(constant, name, renderer) Renderer renderer;
REPORT_FORMATS(DECLARE_RENDERER)

/* `width` is in columns, and applies only to FORMAT_TEXT and the text inside FORMAT_JUNIT. */
char *report_render(const Analysis *analysis, Format format, int width);
