#include "client/shell/report/page.h"
#include "client/shell/commands/commands.h"
#include "client/shell/plot/chart.h"
#include <stdlib.h>

__asm__(".pushsection .rodata\nreport_css: .incbin \"client/shell/report/report.css\"\n.byte 0\n.popsection");
__attribute__((visibility("hidden"))) extern const char report_css[];

void page_element(String *html, const char *tag, const char *text) {
    SCOPED String printable = {0};
    string_add_printable(&printable, text, strlen(text));
    string_printf(html, "<%s>", tag);
    string_put_markup(html, string_get(&printable));
    string_printf(html, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void page_begin(String *html, const char *title) {
    string_put(
        html,
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    page_element(html, "title", title);
    string_printf(html, "\n<style>\n%s</style></head>\n<body>\n", report_css);
    page_element(html, "h1", title);
}

void page_end(String *html) {
    string_printf(html, "<footer>Made with counterdb %s.</footer>\n</body></html>\n", counterdb_version());
}

static bool has_values(const Digest *digest, const String *row, const String *end, size_t column) {
    while (row < end && row[column].size == 0)
        row += digest->columns;
    return row < end;
}

static void put_row(String *html, const Digest *digest, const bool *is_shown, const String *row) {
    static const char *const TAGS[2][2] = {{"td", "td class=\"number\""}, {"th", "th class=\"number\""}};
    bool is_significant = starts_with(string_get(&row[digest->columns - 1]), "significant");
    string_put(html, is_significant ? "<tr class=\"marked\">" : "<tr>");
    for (size_t i = 1; i < digest->columns; i++)
        if (is_shown[i])
            page_element(html, TAGS[row == digest->cells][digest->is_number[i]], string_get(&row[i]));
    string_put(html, "</tr>\n");
}

/* Of the rows that have the heading of `row`. Gives the first row after them. */
static const String *put_table(String *html, const Digest *digest, const String *row) {
    const String *end = digest_group_end(digest, row);
    bool is_shown[MOST_DIGEST_COLUMNS];
    for (size_t i = 0; i < digest->columns; i++)
        is_shown[i] = has_values(digest, row, end, i);
    string_put(html, "<table>\n");
    put_row(html, digest, is_shown, digest->cells);
    for (; row < end; row += digest->columns)
        put_row(html, digest, is_shown, row);
    string_put(html, "</table>\n");
    return end;
}

static const String *unless_past(const Digest *digest, const String *row) {
    return row < digest->cells + digest->count ? row : NULL;
}

void page_tables(String *html, const Digest *digest, const Digest *beside) {
    const String *row = unless_past(digest, digest->cells + digest->columns);
    const String *other = beside != NULL ? unless_past(beside, beside->cells + beside->columns) : NULL;
    string_put(html, "<div class=\"tables\">\n");
    while (row != NULL || other != NULL) {
        const char *heading = string_get(row != NULL ? row : other);
        string_put(html, "<div>");
        if (*heading != '\0')
            page_element(html, "h4", heading);
        string_put(html, "<div class=\"tables\">");
        if (row != NULL)
            row = unless_past(digest, put_table(html, digest, row));
        if (other != NULL && strcmp(string_get(other), heading) == 0)
            other = unless_past(beside, put_table(html, beside, other));
        string_put(html, "</div></div>\n");
    }
    string_put(html, "</div>\n");
}

/* A bar takes its colour from the class of its level 1 node. */
static void put_node(String *html, const String *row, const String *top) {
    double percent = 100 * strtod(row[TREE_SHARE].data, NULL);
    bool is_marked = row[TREE_BOTTLENECK].size > 0;
    string_put(html, "<tr class=\"");
    string_put_markup(html, top[TREE_NODE].data);
    string_printf(html, "%s%s\">", row != top ? " child" : "", is_marked ? " marked" : "");
    page_element(html, "td", row[TREE_NODE].data);
    string_printf(html, "<td class=\"number\">%.1f%%</td><td><i style=\"width: %.1f%%\"></i>%s</td></tr>\n", percent,
                  0.8 * percent, is_marked ? "bottleneck" : "");
}

static void put_tree(String *html, const String *first, const String *end) {
    SCOPED String verdict = {0};
    if (first[TREE_TITLE].size > 0)
        page_element(html, "h4", first[TREE_TITLE].data);
    string_put(html, "<table class=\"tree\">\n");
    for (const String *row = first, *top = first; row < end; row += TREE_COLUMNS) {
        top = *row[TREE_LEVEL].data == '1' ? row : top;
        put_node(html, row, top);
    }
    string_put(html, "</table>\n");
    explain_bottleneck(first, end, &verdict);
    if (verdict.size > 0)
        page_element(html, "p class=\"verdict\"", verdict.data);
}

void page_trees(String *html, const Digest *digest) {
    for (const String *first = digest->cells + TREE_COLUMNS, *end; first < digest->cells + digest->count; first = end)
        put_tree(html, first, end = digest_group_end(digest, first));
}
