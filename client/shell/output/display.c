#include "client/shell/output/display.h"
#include <locale.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

bool display_is_capable(int fd) {
    const char *terminal = getenv("TERM");
    return isatty(fd) && (terminal == NULL || strcmp(terminal, "dumb") != 0);
}

bool display_has_colour(int fd) {
    const char *no_colour = getenv("NO_COLOR");
    return display_is_capable(fd) && (no_colour == NULL || no_colour[0] == '\0');
}

typedef struct {
    size_t size, width;
    wchar_t code;
    bool valid;
} Character;

/* Data is UTF-8, whatever the user's locale. */
static Character read_character(const char *text, size_t size) {
    if ((unsigned char)text[0] < 0x80)
        return (Character){1, 1, text[0], true};
    static locale_t utf8;
    if (utf8 == NULL)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    wchar_t code = 0;
    size_t length = mbrtowc(&code, text, size, &(mbstate_t){0});
    int width = wcwidth(code);
    uselocale(previous);
    if (length > size)
        return (Character){1, 1, (unsigned char)text[0], false};
    return (Character){length, width < 0 ? 1 : (size_t)width, code, true};
}

/* Controls, and the marks that turn the rest of a line around. */
static bool is_harmful(wchar_t code) {
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void add_escaped(String *string, const char *text, size_t size, bool keeps_newlines) {
    size_t copied = 0;
    for (size_t at = 0; at < size;) {
        Character character = read_character(text + at, size - at);
        if (!character.valid || (is_harmful(character.code) && !(keeps_newlines && character.code == '\n'))) {
            string_add(string, text + copied, at - copied);
            if (character.code == '\n' || character.code == '\t' || character.code == '\r')
                string_put(string, character.code == '\n' ? "\\n" : character.code == '\t' ? "\\t" : "\\r");
            else
                string_printf(string, character.size == 1 ? "\\x%02X" : "\\u%04X", (unsigned)character.code);
            copied = at + character.size;
        }
        at += character.size;
    }
    string_add(string, text + copied, size - copied);
}

void string_add_printable(String *string, const char *text, size_t size) { add_escaped(string, text, size, true); }

void string_put_one_line(String *string, const char *text) { add_escaped(string, text, strlen(text), false); }

static size_t measure(const char *text, size_t size, size_t limit, size_t *width) {
    size_t at = 0;
    for (*width = 0; at < size;) {
        Character character = read_character(text + at, size - at);
        if (*width + character.width > limit)
            break;
        *width += character.width;
        at += character.size;
    }
    return at;
}

size_t display_width(const char *text, size_t size) {
    size_t width;
    measure(text, size, SIZE_MAX, &width);
    return width;
}

size_t display_prefix(const char *text, size_t size, size_t width) { return measure(text, size, width, &(size_t){0}); }

void string_put_fitted(String *string, const char *text, size_t width) {
    size_t size = strlen(text), used;
    bool cut = width > 0 && display_width(text, size) > width;
    string_add(string, text, measure(text, size, width - cut, &used));
    string_put(string, cut ? "…" : "");
    string_repeat(string, " ", width - used - cut);
}
