#include "sql/formats/csv/sample.h"

enum { SAMPLE_FIELDS = 100000 };

Text sample_raw_cell(const Sample *sample, const SampleRow *row, uint32_t column) {
    uint32_t start = column == 0 ? row->start : row->separators[column - 1] + 1;
    return (Text){sample->head.data + start, row->separators[column] - start};
}

Text sample_cell(const Sample *sample, const SampleRow *row, uint32_t column) {
    Text cell = column < row->width ? text_trim(sample_raw_cell(sample, row, column)) : (Text){0};
    bool quoted =
        cell.size >= 2 && cell.data[0] == sample->dialect.syntax.quote && cell.data[cell.size - 1] == cell.data[0];
    return quoted ? text_trim((Text){cell.data + 1, cell.size - 2}) : cell;
}

static void find_usual_width(Sample *sample) {
    sample->usual_width = sample->usual_count = 0;
    for (uint32_t i = 0; i < sample->count; i++) {
        uint32_t width = sample->rows[i].width, count = 0;
        for (uint32_t j = i; j < sample->count && width != sample->usual_width; j++)
            count += sample->rows[j].width == width;
        if (count > sample->usual_count || (count == sample->usual_count && width > sample->usual_width)) {
            sample->usual_width = width;
            sample->usual_count = count;
        }
    }
}

static void split(Sample *sample, char delimiter) {
    sample->dialect.syntax.delimiter = delimiter;
    CsvSyntax syntax = sample->dialect.syntax;
    CsvSeparators found = csv_kernels()->separators(sample->head, syntax, UINT32_MAX, sample->room, sample->separators);
    SampleRow row = {.separators = sample->separators};
    sample->count = 0;
    for (uint32_t i = 0; i < found.count && sample->count < SAMPLE_ROWS; i++) {
        row.width++;
        if (text_trim(sample_raw_cell(sample, &row, row.width - 1)).size > 0) {
            row.filled++;
            row.used = row.width;
        }
        if (sample->head.data[sample->separators[i]] != syntax.newline)
            continue;
        row.next = sample->separators[i] + 1;
        if (row.filled > 0)
            sample->rows[sample->count++] = row;
        row = (SampleRow){.start = row.next, .separators = sample->separators + i + 1, .set_apart = row.filled == 0};
    }
    find_usual_width(sample);
}

static bool commas_are_in_numbers(Text text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == ',' && (i == 0 || !ascii_is_digit(text.data[i - 1]) || !ascii_is_digit(text.data[i + 1])))
            return false;
    return true;
}

/* The share of rows that agree on their width, in thousandths; more if that is the expected one. */
static uint32_t rate_split(const Sample *sample, uint32_t width) {
    if (sample->usual_width < 2 || sample->usual_count * 3 < sample->count)
        return 0;
    return sample->usual_count * 1000 / sample->count + (sample->usual_width == width ? 1000 : 0);
}

static bool choose_delimiter(Sample *sample, uint32_t width, bool prefers_comma, Error *err) {
    char best = ',', rival = '\0';
    uint32_t best_rating = 0;
    for (const char *candidate = width == 1 ? "" : ",;\t|"; *candidate != '\0'; candidate++) {
        split(sample, *candidate);
        uint32_t rating = rate_split(sample, width);
        bool tied = rating == best_rating && rating > 0 && *candidate != '|';
        bool over_commas = tied && best == ',' && !prefers_comma &&
                           commas_are_in_numbers((Text){sample->head.data, sample->rows[sample->count - 1].next});
        if (rating > best_rating || over_commas || (tied && *candidate == '\t' && !prefers_comma)) {
            best = *candidate;
            best_rating = rating;
            rival = '\0';
        } else if (tied && !prefers_comma) {
            rival = *candidate;
        }
    }
    split(sample, best);
    if (rival == '\0')
        return true;
    error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the delimiter is ambiguous: both '%c' and '%c' fit", best, rival);
    return error_hint(err, "Set the option delimiter.");
}

/* Widens the window until it holds a row or two. */
bool sample_take(Sample *sample, Input *input, uint32_t width, bool prefers_comma, Error *err) {
    char delimiter = sample->dialect.syntax.delimiter;
    for (size_t size = INPUT_HEAD;; size *= 4) {
        if (!input_fill(input, size, err))
            return false;
        sample->head = input_window(input);
        sample->room = (uint32_t)MIN(sample->head.size + 1, size == INPUT_HEAD ? SAMPLE_FIELDS : SIZE_MAX);
        memory_free(sample->separators);
        sample->separators =
            memory_alloc(sample->arena->budget, (sample->room + SEPARATOR_SLACK) * sizeof(uint32_t), err);
        if (sample->separators == NULL)
            return false;
        if (delimiter != '\0')
            split(sample, delimiter);
        else if (!choose_delimiter(sample, width, prefers_comma, err))
            return error_prefix(err, "%s", input_name(input));
        if (sample->count >= 2 || (input_at_end(input) && sample->room > sample->head.size) || size >= MAX_LINE_SIZE)
            return true;
    }
}
