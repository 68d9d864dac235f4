#include "report/report.h"

const char *const format_names[] = {REPORT_FORMATS(FORMAT_NAME) nullptr};

char *report_render(const Analysis *analysis, Format format, int width)
{
    static Renderer *const renderers[] = {REPORT_FORMATS(FORMAT_RENDERER)};
    Report report = {analysis, width};
    summary_text_fill(&report);
    GString *out = g_string_new("");
    renderers[format](&report, out);
    summary_text_clear(&report);
    return g_string_free(out, FALSE);
}
