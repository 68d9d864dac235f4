/* The JUnit XML format: a test case for each verdict, and one for each group of failures. */
#include "base/list.h"
#include "base/text.h"
#include "base/xml.h"
#include "report/report.h"
#include "report/row_format.h"

typedef enum { CASE_PASSED, CASE_FAILED, CASE_ERROR, CASE_SKIPPED, CASE_KIND_COUNT } CaseKind;

static const char *const element_names[] = {"system-out", "failure", "error", "skipped"};

/* Returns the test result for the row's gate if `has_gate` is true, otherwise for its verdict. CI
 * treats a skipped case as a success, so an undecided gate is an error. */
static CaseKind classify_row(const ComparisonRow *row, bool has_gate)
{
    const Comparison *result = &row->comparison;
    if (has_gate ? result->gate == GATE_FAILED : result->verdict == VERDICT_SLOWER)
        return CASE_FAILED;
    if (has_gate)
        return result->gate == GATE_UNDECIDED ? CASE_ERROR : CASE_PASSED;
    return result->verdict == VERDICT_INCONCLUSIVE ? CASE_SKIPPED : CASE_PASSED;
}

/* Adds a <testcase> to `suite`, and increments counts[kind]. */
static void add_test_case(xmlNode *suite, const char *class_name, const char *name, CaseKind kind,
                          const char *message, int *counts)
{
    xmlNode *test_case = XML_ADD(suite, "testcase", "classname", class_name, "name", name);
    XML_ADD_TEXT(test_case, message, element_names[kind], "message",
                 kind == CASE_PASSED ? nullptr : message);
    counts[kind]++;
}

static void add_comparison_case(xmlNode *suite, const Analysis *analysis, const ComparisonRow *row,
                                int *counts)
{
    const Comparison *result = &row->comparison;
    g_autofree char *name = TEXT_CONCAT(row->variant->name, " against ", row->baseline->name);
    g_autofree char *unit = format_unit(row->series);
    g_autofree char *reason = format_inconclusive_reason(row);
    g_autofree char *message =
        g_strdup_printf("%s: %s (%s), from %s to %s%s%s%s%s", format_verdict(row),
                        format_change(result->change).text, format_interval(result).text,
                        format_value(result->baseline_value).text, format_value(result->value).text,
                        *unit ? " " : "", unit, reason ? "; " : "", reason ? reason : "");
    add_test_case(suite, row->series->workload, name, classify_row(row, analysis->gate), message,
                  counts);
}

/* Adds a test case for each of `messages`, named after its first line. */
static void add_message_cases(xmlNode *suite, const char *class_name, const GPtrArray *messages,
                              CaseKind kind, int *counts)
{
    FOR_EACH_TEXT (message, messages) {
        g_autofree char *name = g_strndup(message, strcspn(message, "\n"));
        add_test_case(suite, class_name, name, kind, message, counts);
    }
}

void render_junit(const Report *report, GString *out)
{
    g_autoptr(xmlDoc) document = xmlNewDoc(BAD_CAST "1.0");
    xmlNode *suite =
        XML_ADD(XML_ADD((xmlNode *)document, "testsuites"), "testsuite", "name", "kdelta");
    int counts[CASE_KIND_COUNT] = {};
    FOR_EACH (const ComparisonRow, row, report->analysis->rows)
        if (row->series->primary)
            add_comparison_case(suite, report->analysis, row, counts);
    if (report->analysis->gate == GATE_UNDECIDED && !counts[CASE_ERROR])
        add_test_case(suite, "gate", "gate", CASE_ERROR, report->gate, counts);
    add_message_cases(suite, "failed measurement", report->sections[SECTION_FAILURES], CASE_ERROR,
                      counts);
    add_message_cases(suite, "skipped workload", report->sections[SECTION_SKIPS], CASE_SKIPPED,
                      counts);
    xml_set_attribute(suite, "tests", "%lu", xmlChildElementCount(suite));
    xml_set_attribute(suite, "failures", "%d", counts[CASE_FAILED]);
    xml_set_attribute(suite, "errors", "%d", counts[CASE_ERROR]);
    xml_set_attribute(suite, "skipped", "%d", counts[CASE_SKIPPED]);

    g_autoptr(GString) text = g_string_new("");
    render_text(report, text);
    XML_ADD_TEXT(suite, text->str, "system-out");
    g_autofree char *xml = xml_format(document);
    g_string_append(out, xml);
}
