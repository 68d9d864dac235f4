#include "experiment/published.h"

static const Field figure_fields[] = {
    {"workload", FIELD_TEXT, offsetof(PublishedFigure, workload)},
    {"baseline", FIELD_TEXT, offsetof(PublishedFigure, baseline)},
    {"variant", FIELD_TEXT, offsetof(PublishedFigure, variant)},
    {"figure", FIELD_TEXT, offsetof(PublishedFigure, figure)},
    {"source", FIELD_TEXT, offsetof(PublishedFigure, source)},
    {},
};

static json_t *expand_figure(const char *text)
{
    return json_pack("{s:o}", "figure", json_new_text(text));
}

const Record published_figure_record = {figure_fields, sizeof(PublishedFigure), expand_figure};
