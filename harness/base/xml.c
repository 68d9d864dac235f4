#include "base/xml.h"

#include "base/text.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>

xmlNode *xml_add_element(xmlNode *parent, const char *text, const char *name, ...)
{
    xmlNode *element =
        xmlAddChild(parent, xmlNewDocNode(parent->doc, nullptr, BAD_CAST name, nullptr));
    va_list args;
    va_start(args);
    for (const char *key; (key = va_arg(args, const char *));) {
        const char *value = va_arg(args, const char *);
        if (value)
            xml_set_attribute(element, key, "%s", value);
    }
    va_end(args);
    return text ? xml_append_text(element, "%s", text) : element;
}

void xml_set_attribute(xmlNode *element, const char *name, const char *format, ...)
{
    g_autofree char *raw = TEXT_FORMAT_VA_ARGS(format);
    g_autofree char *value = text_sanitize(raw);
    xmlSetProp(element, BAD_CAST name, BAD_CAST value);
}

xmlNode *xml_append_text(xmlNode *element, const char *format, ...)
{
    g_autofree char *raw = TEXT_FORMAT_VA_ARGS(format);
    /* XML cannot represent most control characters. */
    g_autofree char *text = text_sanitize(raw);
    xmlNodeAddContent(element, BAD_CAST text);
    return element;
}

char *xml_format(xmlDoc *document)
{
    xmlChar *text;
    int size;
    xmlDocDumpFormatMemoryEnc(document, &text, &size, "UTF-8", 1);
    return (char *)text;
}

bool xml_matches_xpath(const char *text, const char *xpath)
{
    g_autoptr(xmlDoc) document = xmlReadDoc(
        BAD_CAST text, nullptr, nullptr, XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    if (!document)
        return false;
    xmlXPathContext *context = xmlXPathNewContext(document);
    xmlXPathObject *result = xmlXPathEval(BAD_CAST xpath, context);
    bool matches = xmlXPathCastToBoolean(result);
    xmlXPathFreeObject(result);
    xmlXPathFreeContext(context);
    return matches;
}
