#include "sql/formats/csv/traits.h"
#include "sql/formats/csv/date_spelling.h"

Text csv_without_unit(Text cell, Text unit) {
    Text text = text_trim(cell);
    if (unit.size == 0 || text.size <= unit.size || !text_equal(text_from(text, text.size - unit.size), unit))
        return cell;
    Text number = text_trim((Text){text.data, text.size - unit.size});
    return number.size > 0 && ascii_is_digit(number.data[number.size - 1]) ? number : cell;
}

/* Single letters count only after a space, since 4s and 3W may as well be names. */
static Text find_unit(Text cell) {
    static const char *const units[] = {
        "%",    "ns",   "us", "µs",  "ms",  "s",   "sec", "Hz",  "kHz",  "MHz",  "GHz",  "B",    "kB",    "KB",
        "MB",   "GB",   "TB", "KiB", "MiB", "GiB", "TiB", "B/s", "kB/s", "KB/s", "MB/s", "GB/s", "MiB/s", "GiB/s",
        "Mbps", "Gbps", "W",  "mW",  "kW",  "J",   "V",   "mV",  "A",    "mA",   "°C",   "C",    "rpm",   "RPM"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        Text unit = text_of(units[i]), number = csv_without_unit(cell, unit);
        bool is_lone_letter = unit.size == 1 && ascii_is_letter(*unit.data) && number.size + 1 == cell.size;
        if (number.size < cell.size && !is_lone_letter && (spelling_clues(number) & CLUE_KINDS) == CLUE_NUMBER)
            return unit;
    }
    return (Text){0};
}

CsvTraits csv_traits_find(const Sample *sample, uint32_t first, uint32_t column) {
    for (uint32_t row = first; row < sample->count; row++) {
        Text cell = sample_cell(sample, &sample->rows[row], column);
        Clues kind = spelling_clues(cell) & CLUE_KINDS;
        if (kind == CLUE_TEXT)
            return (CsvTraits){.is_clock = clock_parse(cell, &(int64_t){0}), .unit = find_unit(cell)};
        if (kind != 0)
            return (CsvTraits){.has_values = kind != CLUE_BOOLEAN};
    }
    return (CsvTraits){0};
}
