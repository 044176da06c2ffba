#include "sql/profile/page.h"
#include "storage/base/utf8.h"
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct {
    size_t size;
    int width;
    bool is_control;
} Character;

/* The library cannot rely on the host's locale for widths. Whatever might be wide is taken to be, so lines fit. */
static inline Character next_character(const char *text) {
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] >= ' ' && bytes[0] < 0x7f)
        return (Character){1, 1};
    size_t size = 1;
    while (bytes[0] >= 0xc0 && utf8_continues((char)bytes[size]) && size < 4)
        size++;
    uint32_t code = size == 1 ? bytes[0] : bytes[0] & 0x7fU >> size;
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (bytes[i] & 0x3fU);
    bool is_cut = bytes[0] >= 0x80 && size != 8 - bit_width((uint8_t)~bytes[0]);
    bool changes_direction = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return (Character){size, code >= 0x2e80 || (code >= 0x1100 && code < 0x1160) ? 2 : 1,
                       code < ' ' || (code >= 0x7f && code < 0xa0) || is_cut || changes_direction};
}

static void append(Page *page, const char *bytes, size_t size) {
    page->failed = page->failed || !buffer_append(page->out, bytes, size, page->err);
}

static void put_until(Page *page, const char *text, const char *end) {
    const char *plain = text;
    for (Character next; text < end; text += next.size) {
        next = next_character(text);
        page->column += next.width;
        if (next.is_control) {
            append(page, plain, (size_t)(text - plain));
            append(page, " ", 1);
            plain = text + next.size;
        }
    }
    append(page, plain, (size_t)(end - plain));
}

void page_put(Page *page, const char *text) { put_until(page, text, text + strlen(text)); }

const char *page_fit(Page *page, const char *text, int end) {
    const char *at = text, *space = NULL;
    for (int column = page->column; *at != '\0'; at += next_character(at).size) {
        space = *at == ' ' ? at : space;
        column += next_character(at).width;
        if (column > end)
            break;
    }
    at = *at != '\0' && space != NULL ? space : at;
    put_until(page, text, at);
    return at + strspn(at, " ");
}

void page_repeat(Page *page, const char *character, int end) {
    for (size_t size = strlen(character); page->column < end; page->column++)
        append(page, character, size);
}

int page_width_of(const char *text) {
    int width = 0;
    for (const char *at = text; *at != '\0'; at += next_character(at).size)
        width += next_character(at).width;
    return width;
}

void page_right(Page *page, const char *text, int end) {
    page_repeat(page, " ", end - page_width_of(text));
    page_put(page, text);
}

void page_newline(Page *page) {
    while (page->out->size > 0 && page->out->data[page->out->size - 1] == ' ')
        page->out->size--;
    append(page, "\n", 1);
    page->column = 0;
}

void page_paragraph(Page *page, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *rest = text; *rest != '\0'; page_newline(page))
        rest = page_fit(page, rest, page->width);
}

void page_advice(Page *page, const char *finding, const char *remedy) {
    bool fits = page_width_of(finding) + 1 + page_width_of(remedy) <= page->width;
    page_paragraph(page, "%s %s", finding, fits ? remedy : "");
    page_paragraph(page, "%s", fits ? "" : remedy);
}

void page_bar(Page *page, double share, int width) {
    static const char parts[8][4] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    int eighths = (int)lround(share * width * 8);
    page_repeat(page, "█", page->column + eighths / 8);
    page_put(page, parts[eighths % 8]);
}

Label label(const char *format, ...) {
    Label result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

/* With whole numbers, because "%f" would follow the host's locale. */
static Label three_digits(double value, const char *unit) {
    long hundredths = lround(value * 100), tenths = lround(value * 10);
    if (hundredths < 1000)
        return label("%ld.%02ld%s", hundredths / 100, hundredths % 100, unit);
    return tenths < 1000 ? label("%ld.%ld%s", tenths / 10, tenths % 10, unit) : label("%ld%s", lround(value), unit);
}

static Label scaled(double value, double step, const char (*units)[5], size_t unit_count) {
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < unit_count; unit++)
        value /= step;
    return unit == 0 ? label("%ld%s", lround(value), units[0]) : three_digits(value, units[unit]);
}

Label label_count(double count) {
    static const char units[][5] = {"", "k", "M", "G", "T", "P", "E"};
    return scaled(count, 1000, units, COUNT_OF(units));
}

Label label_ratio(double ratio) {
    if (ratio < 0.0005)
        return label(ratio > 0 ? "<.001" : "0");
    if (ratio < 0.0995)
        return label("0.%03ld", lround(ratio * 1000));
    return ratio < 999.5 ? three_digits(ratio, "") : label_count(ratio);
}

Label label_duration(double ns) {
    static const char units[][5] = {" ns", " µs", " ms", " s"};
    return scaled(ns, 1000, units, COUNT_OF(units));
}

Label label_bytes(double bytes) {
    static const char units[][5] = {" B", " KiB", " MiB", " GiB", " TiB"};
    return scaled(bytes, 1024, units, COUNT_OF(units));
}
