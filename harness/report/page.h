/* The skeleton of a self-contained HTML page without scripts. */
#pragma once

#include "base/xml.h"

/* Creates a document with `title` as its heading, and returns its <body>. Pass that to
 * page_finish() to free the document. */
xmlNode *page_create(const char *title);
/* Appends the document that contains `body` to `out`, and frees the document. */
void page_finish(xmlNode *body, GString *out);
