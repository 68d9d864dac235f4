/* Building and querying XML and HTML documents with libxml2. All text that is added is sanitized
 * and escaped. */
#pragma once

#include <glib.h>
#include <libxml/tree.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

/* Appends the element `name` to `parent`, which may be a document cast to a node. Pairs of
 * attribute names and values follow; a pair whose value is nullptr is omitted. `text` may be
 * nullptr. The document owns the returned element. */
xmlNode *xml_add_element(xmlNode *parent, const char *text, const char *name,
                         ...) G_GNUC_NULL_TERMINATED;
#define XML_ADD(parent, ...) xml_add_element(parent, nullptr, __VA_ARGS__, nullptr)
#define XML_ADD_TEXT(parent, text, ...) xml_add_element(parent, text, __VA_ARGS__, nullptr)

void xml_set_attribute(xmlNode *element, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Appends formatted text to `element`, and returns `element`. */
xmlNode *xml_append_text(xmlNode *element, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Serializes `document` as indented UTF-8. */
char *xml_format(xmlDoc *document);

/* Whether the expression `xpath` selects a node of the document `text`. Returns false if `text` is
 * nullptr or not well-formed. */
bool xml_matches_xpath(const char *text, const char *xpath);
