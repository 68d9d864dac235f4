#include "report/page.h"

#include <libxml/HTMLtree.h>

static const unsigned char style_sheet[] = {
#embed "page.css" suffix(, 0)
};

xmlNode *page_create(const char *title)
{
    xmlNode *html = XML_ADD((xmlNode *)htmlNewDocNoDtD(nullptr, nullptr), "html", "lang", "en");
    xmlNode *head = XML_ADD(html, "head");
    XML_ADD(head, "meta", "charset", "utf-8");
    XML_ADD(head, "meta", "name", "viewport", "content", "width=device-width, initial-scale=1");
    /* The policy blocks scripts and external files. */
    XML_ADD(head, "meta", "http-equiv", "Content-Security-Policy", "content",
            "default-src 'none'; style-src 'unsafe-inline'");
    XML_ADD_TEXT(head, title, "title");
    XML_ADD_TEXT(head, (const char *)style_sheet, "style");
    xmlNode *body = XML_ADD(html, "body");
    XML_ADD_TEXT(body, title, "h1");
    return body;
}

void page_finish(xmlNode *body, GString *out)
{
    g_autoptr(xmlDoc) document = body->doc;
    xmlOutputBuffer *buffer = xmlAllocOutputBuffer(nullptr);
    htmlNodeDumpFormatOutput(buffer, document, body->parent, "UTF-8", 0);
    g_string_append_printf(out, "<!DOCTYPE html>\n%s\n", xmlOutputBufferGetContent(buffer));
    xmlOutputBufferClose(buffer);
}
