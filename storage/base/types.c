#include "storage/base/value_range.h"
#include "storage/base/value_text_parts.h"

/* A row that lacks a field does not compile. */
#pragma GCC diagnostic error "-Wmissing-field-initializers"

#define TYPE_INFO(type, class, layout, name, ...) {name, name "[]", __VA_ARGS__},
const TypeInfo type_table[] = {
    TYPES(TYPE_INFO) /* And for every array: */
    {"array", NULL, NULL, format_array_briefly, {0, 0}, "+l", {TYPE_ARRAY, "anyarray", "anyarray", 2277, 0, -1}}};

int datum_compare(Type type, Datum a, Datum b) {
    switch (type_layout(type)) {
    case LAYOUT_INT: return THREE_WAY(a.i, b.i);
    case LAYOUT_UINT: return THREE_WAY(a.u, b.u);
    case LAYOUT_FLOAT: return THREE_WAY(double_rank(a.f), double_rank(b.f));
    case LAYOUT_WIDE: return THREE_WAY(a.wide, b.wide);
    case LAYOUT_TEXT: return text_compare(a.text, b.text);
    case LAYOUT_INTERVAL: return THREE_WAY(interval_span(a.interval), interval_span(b.interval));
    }
    __builtin_unreachable();
}
