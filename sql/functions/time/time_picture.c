/* to_char, to_timestamp and to_date: times written and read by a pattern such as 'YYYY-MM-DD HH24:MI'. */
#include "sql/functions/call.h"
#include "sql/functions/ordinal_suffix.h"
#include "sql/functions/tables.h"
#include "sql/functions/time/extract.h"
#include "storage/base/scanner.h"
#include "storage/base/utf8.h"
#include "storage/base/value_text_parts.h"
#include <math.h>
#include <stdlib.h>

typedef enum {
    CODE_NUMBER,
    CODE_LAST_DIGITS, /* Of a year. */
    CODE_HOUR_OF_12,
    CODE_FRACTION,
    CODE_WEEKDAY_NUMBER,
    CODE_WEEKS_BEGUN, /* In the days of a year or a month. */
    CODE_NAME,
    CODE_MERIDIEM,
    CODE_ERA,
    CODE_ZONE,
    CODE_ZONE_MINUTES,
    CODE_UNSUPPORTED /* A code of PostgreSQL's that we refuse, rather than print as text. */
} CodeKind;

typedef struct {
    char name[6];
    CodeKind kind;
    int field;
    int width;
} Code;

/* A longer name comes before any that it starts with. */
static const Code codes[] = {
    {"YYYY", CODE_NUMBER, UNIT_YEAR, 4},
    {"YYY", CODE_LAST_DIGITS, UNIT_YEAR, 3},
    {"Y,YYY", CODE_UNSUPPORTED},
    {"YY", CODE_LAST_DIGITS, UNIT_YEAR, 2},
    {"IDDD", CODE_UNSUPPORTED},
    {"SSSS", CODE_UNSUPPORTED},
    {"MM", CODE_NUMBER, UNIT_MONTH, 2},
    {"DDD", CODE_NUMBER, FIELD_DOY, 3},
    {"DD", CODE_NUMBER, UNIT_DAY, 2},
    {"HH24", CODE_NUMBER, UNIT_HOUR, 2},
    {"HH12", CODE_HOUR_OF_12, UNIT_HOUR, 2},
    {"HH", CODE_HOUR_OF_12, UNIT_HOUR, 2},
    {"MI", CODE_NUMBER, UNIT_MINUTE, 2},
    {"SS", CODE_NUMBER, UNIT_SECOND, 2},
    {"MS", CODE_FRACTION, UNIT_MICROSECOND, 3},
    {"US", CODE_FRACTION, UNIT_MICROSECOND, 6},
    {"FF1", CODE_FRACTION, UNIT_MICROSECOND, 1},
    {"FF2", CODE_FRACTION, UNIT_MICROSECOND, 2},
    {"FF3", CODE_FRACTION, UNIT_MICROSECOND, 3},
    {"FF4", CODE_FRACTION, UNIT_MICROSECOND, 4},
    {"FF5", CODE_FRACTION, UNIT_MICROSECOND, 5},
    {"FF6", CODE_FRACTION, UNIT_MICROSECOND, 6},
    {"MONTH", CODE_NAME, UNIT_MONTH, 9},
    {"MON", CODE_NAME, UNIT_MONTH, 3},
    {"DAY", CODE_NAME, FIELD_ISODOW, 9},
    {"DY", CODE_NAME, FIELD_ISODOW, 3},
    {"D", CODE_WEEKDAY_NUMBER, FIELD_DOW, 1},
    {"IYYY", CODE_NUMBER, FIELD_ISOYEAR, 4},
    {"IYY", CODE_LAST_DIGITS, FIELD_ISOYEAR, 3},
    {"IY", CODE_LAST_DIGITS, FIELD_ISOYEAR, 2},
    {"IW", CODE_NUMBER, UNIT_WEEK, 2},
    {"WW", CODE_WEEKS_BEGUN, FIELD_DOY, 2},
    {"W", CODE_WEEKS_BEGUN, UNIT_DAY, 1},
    {"ID", CODE_NUMBER, FIELD_ISODOW, 1},
    {"Q", CODE_NUMBER, UNIT_QUARTER, 1},
    {"AM", CODE_MERIDIEM, UNIT_HOUR, 2},
    {"PM", CODE_MERIDIEM, UNIT_HOUR, 2},
    {"A.M.", CODE_MERIDIEM, UNIT_HOUR, 4},
    {"P.M.", CODE_MERIDIEM, UNIT_HOUR, 4},
    {"TZH", CODE_ZONE, FIELD_ZONE, 3},
    {"TZM", CODE_ZONE_MINUTES, FIELD_ZONE, 2},
    {"TZ", CODE_ZONE, FIELD_ZONE, 3},
    {"OF", CODE_ZONE, FIELD_ZONE, 3},
    {"AD", CODE_ERA, UNIT_YEAR, 2},
    {"BC", CODE_ERA, UNIT_YEAR, 2},
    {"A.D.", CODE_ERA, UNIT_YEAR, 4},
    {"B.C.", CODE_ERA, UNIT_YEAR, 4},
    {"CC", CODE_UNSUPPORTED},
    {"FX", CODE_UNSUPPORTED},
    {"RM", CODE_UNSUPPORTED},
    {"TM", CODE_UNSUPPORTED},
    {"I", CODE_UNSUPPORTED},
    {"J", CODE_UNSUPPORTED},
    {"Y", CODE_UNSUPPORTED},
};

typedef struct {
    const Code *code; /* NULL for text that stands for itself. */
    Text text;
    bool unpadded; /* FM */
    char ordinal;  /* 'T' or 't' for the suffix TH; or NUL. */
} PatternItem;

typedef struct {
    PatternItem *pieces;
    size_t count;
} Picture;

static bool take_word(Text *rest, const char *word) {
    size_t size = strlen(word);
    bool found = rest->size >= size && text_is((Text){rest->data, size}, word);
    *rest = text_from(*rest, found ? size : 0);
    return found;
}

/* Within quotes every character is text, and a backslash makes the next one so. Outside, it does that to a quote. */
static PatternItem take_piece(Text *rest, bool *quoted) {
    PatternItem piece = {.unpadded = !*quoted && take_word(rest, "FM")};
    if (scan_one_of(rest, "\"")) {
        *quoted = !*quoted;
        return (PatternItem){.text = {rest->data, 0}};
    }
    bool escaped = rest->size > 1 && rest->data[0] == '\\' && (*quoted || rest->data[1] == '"');
    piece.text = *rest = text_from(*rest, escaped);
    for (size_t i = 0; i < COUNT_OF(codes) && piece.code == NULL && !*quoted && scan_at_letter(*rest); i++)
        piece.code = take_word(rest, codes[i].name) ? &codes[i] : NULL;
    if (piece.code == NULL)
        *rest = utf8_skip(*rest, 1);
    piece.text.size -= rest->size;
    char next = scan_peek(*rest);
    if (piece.code != NULL && piece.code->kind < CODE_NAME && take_word(rest, "TH"))
        piece.ordinal = next;
    return piece;
}

/* A constant pattern is read once. */
static bool picture_for_row(Call *call, size_t row, Picture *picture, Error *err) {
    if (picture->count > 0 && call->args[1].shape == SHAPE_CONSTANT)
        return true;
    *picture = (Picture){0};
    bool quoted = false;
    for (Text rest = argument_text(&call->args[1], row); rest.size > 0;) {
        PatternItem piece = take_piece(&rest, &quoted);
        if (piece.code != NULL && piece.code->kind == CODE_UNSUPPORTED) {
            error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "\"%.*s\" in a pattern is not supported",
                      TEXT_ARGS(piece.text));
            return error_hint(err, "If it is meant as text, put it in double quotes.");
        }
        if (piece.text.size > 0 && !ARENA_PUSH(call->arena, picture->pieces, picture->count, piece, err))
            return false;
    }
    return true;
}

static int64_t fraction_unit(int digits) { return digits == 6 ? 1 : 10 * fraction_unit(digits + 1); }

/* In the letter case of the code as it was written. */
static bool append_name(TextBuilder *builder, const PatternItem *piece, const char *name, Error *err) {
    Text text = {name, strnlen(name, (size_t)piece->code->width)};
    LetterCase letters = piece->text.data[0] >= 'a' ? CASE_LOWER : CASE_UPPER;
    bool as_it_is = letters == CASE_UPPER && piece->text.data[1] >= 'a';
    return (as_it_is || utf8_change_case(text, letters, builder->arena, &text, err)) &&
           builder_append(builder, text, err) &&
           builder_repeat(builder, ' ', piece->unpadded ? 0 : (size_t)piece->code->width - text.size, err);
}

static bool append_field(TextBuilder *builder, const PatternItem *piece, int64_t value, Error *err) {
    const Code *code = piece->code;
    bool dotted = code->name[1] == '.';
    switch (code->kind) {
    case CODE_NAME:
        return append_name(builder, piece,
                           code->field == UNIT_MONTH ? month_name((int)value) : weekday_name((int)value - 1), err);
    case CODE_MERIDIEM:
        return append_name(builder, piece, value % 24 < 12 ? (dotted ? "A.M." : "AM") : (dotted ? "P.M." : "PM"), err);
    case CODE_ERA:
        return append_name(builder, piece, value > 0 ? (dotted ? "A.D." : "AD") : (dotted ? "B.C." : "BC"), err);
    case CODE_ZONE: return append_name(builder, piece, strcmp(code->name, "TZ") == 0 ? "UTC" : "+00", err);
    case CODE_LAST_DIGITS: value %= MICROS_PER_SECOND / fraction_unit(code->width); break;
    case CODE_HOUR_OF_12: value = value % 12 == 0 ? 12 : value % 12; break;
    case CODE_FRACTION: value = value % MICROS_PER_SECOND / fraction_unit(code->width); break;
    case CODE_WEEKDAY_NUMBER: value++; break;
    case CODE_WEEKS_BEGUN: value = (value + 6) / 7; break;
    default: break;
    }
    char digits[DATUM_TEXT_MAX] = "-";
    char *end = write_padded(digits + (value < 0), (uint64_t)(value < 0 ? -value : value),
                             piece->unpadded ? 1 : (size_t)code->width);
    return builder_append(builder, (Text){digits, (size_t)(end - digits)}, err) &&
           (piece->ordinal == '\0' || builder_append(builder, ordinal_suffix(value, piece->ordinal == 'T'), err));
}

static bool write_by_picture(const Picture *picture, Type type, Datum time, TextBuilder *builder, Error *err) {
    for (const PatternItem *piece = picture->pieces; piece != NULL && piece < picture->pieces + picture->count;
         piece++) {
        if (piece->code == NULL) {
            if (!builder_append(builder, piece->text, err))
                return false;
            continue;
        }
        double value = type == TYPE_INTERVAL ? interval_field(time.interval, piece->code->field)
                                             : timestamp_field(time.i, piece->code->field);
        if (type == TYPE_INTERVAL && (isnan(value) || piece->code->kind == CODE_NAME || piece->code->kind == CODE_ERA))
            return error_set(err, SQLSTATE_INVALID_DATETIME, "an interval has no \"%.*s\"", TEXT_ARGS(piece->text));
        if (type != TYPE_INTERVAL && piece->code->field == UNIT_YEAR && piece->code->kind != CODE_ERA)
            value = fabs(value); /* The era is its sign. */
        if (!append_field(builder, piece, (int64_t)value, err))
            return false;
    }
    return true;
}

static bool times_to_text(Call *call, Vector *out, Error *err) {
    Text *values = result_values(call, out, err);
    Picture picture = {0};
    for (size_t i = 0; values != NULL && i < call->count; i++) {
        TextBuilder builder = {.arena = call->arena};
        if (!mask_get(call->nulls, i) &&
            (!picture_for_row(call, i, &picture, err) ||
             !write_by_picture(&picture, call->args[0].type,
                               vector_value(&call->args[0], argument_index(&call->args[0], i)).as, &builder, err)))
            return false;
        values[i] = (Text){builder.data, builder.size};
    }
    return values != NULL;
}

typedef struct {
    int64_t fields[FIELD_ZONE + 1];
    bool twelve_hours, afternoon, before_christ, has_zone;
} Reading;

static bool read_zone(Text *rest, int64_t *offset) {
    int64_t sign = scan_peek(*rest) == '-' ? -1 : 1, hours, minutes;
    if (!scan_one_of(rest, "+-"))
        return zone_is_utc(scan_word(rest));
    bool found = scan_digits(rest, 2, &hours) > 0;
    scan_one_of(rest, ":");
    scan_digits(rest, 2, &minutes);
    *offset = sign * (hours * MICROS_PER_HOUR + minutes * MICROS_PER_MINUTE);
    return found;
}

static bool read_field(Text *rest, const Code *code, Reading *reading) {
    int64_t *value = &reading->fields[code->field];
    scan_skip(rest, " ");
    switch (code->kind) {
    case CODE_WEEKS_BEGUN: return false;
    case CODE_ZONE: return reading->has_zone = read_zone(rest, value);
    case CODE_ZONE_MINUTES: return reading->has_zone; /* They were read with the hours. */
    case CODE_MERIDIEM:
        reading->afternoon = take_word(rest, "PM") || take_word(rest, "P.M.");
        return reading->afternoon || take_word(rest, "AM") || take_word(rest, "A.M.");
    case CODE_ERA:
        reading->before_christ = take_word(rest, "BC") || take_word(rest, "B.C.");
        return reading->before_christ || take_word(rest, "AD") || take_word(rest, "A.D.");
    case CODE_NAME:
        *value = code->field == UNIT_MONTH ? month_from_name(scan_word(rest)) : weekday_from_name(scan_word(rest)) + 1;
        return *value > 0;
    case CODE_FRACTION: {
        bool found = scan_at_digit(*rest);
        int64_t unit = code->name[0] == 'F' ? fraction_unit(code->width) : 1;
        *value = (llround(scan_decimals(rest) * MICROS_PER_SECOND) + unit / 2) / unit * unit;
        return found;
    }
    default: break;
    }
    int digits = scan_digits(rest, code->width, value);
    reading->twelve_hours |= code->kind == CODE_HOUR_OF_12;
    if (code->kind == CODE_LAST_DIGITS) /* As in PostgreSQL, the year nearest to 2020. */
        *value += *value < 70 ? 2000 : *value < 100 ? 1900 : *value < 520 ? 2000 : 1000;
    return digits > 0 && code->field != UNIT_WEEK && code->field != FIELD_ISOYEAR;
}

static bool reading_to_timestamp(const Reading *reading, int64_t *out) {
    const int64_t *fields = reading->fields;
    int64_t year = reading->before_christ ? 1 - fields[UNIT_YEAR] : fields[UNIT_YEAR]; /* Year 0 is 1 BC. */
    CivilDate date = {(int32_t)year, (int32_t)fields[UNIT_MONTH], (int32_t)fields[UNIT_DAY]};
    int64_t hour = fields[UNIT_HOUR];
    if (!civil_is_valid(date) || hour > (reading->twelve_hours ? 12 : 23) || fields[UNIT_MINUTE] > 59 ||
        fields[UNIT_SECOND] > 59 || fields[FIELD_DOY] > 337 + days_in_month(date.year, 2))
        return false;
    hour = reading->twelve_hours ? hour % 12 + (reading->afternoon ? 12 : 0) : hour;
    int64_t days = fields[FIELD_DOY] > 0 ? days_from_civil((CivilDate){date.year, 1, 1}) + fields[FIELD_DOY] - 1
                                         : days_from_civil(date);
    *out = days * MICROS_PER_DAY + hour * MICROS_PER_HOUR + fields[UNIT_MINUTE] * MICROS_PER_MINUTE +
           fields[UNIT_SECOND] * MICROS_PER_SECOND + fields[UNIT_MICROSECOND] - fields[FIELD_ZONE];
    return true;
}

/* Text in the pattern passes over as many characters, though never over a digit. What the input lacks at its end is
 * zero, and what it has in excess is ignored. */
static bool read_by_picture(const Picture *picture, Text text, int64_t *out, Error *err) {
    Reading reading = {.fields = {[UNIT_YEAR] = 1, [UNIT_MONTH] = 1, [UNIT_DAY] = 1}};
    Text rest = text;
    for (size_t i = 0; i < picture->count && (rest.size > 0 || i == 0); i++) {
        const PatternItem *piece = &picture->pieces[i];
        if (piece->code != NULL && !read_field(&rest, piece->code, &reading))
            return error_set(err, SQLSTATE_INVALID_DATETIME, "invalid value for \"%.*s\" in \"%.*s\"",
                             TEXT_ARGS(piece->text), TEXT_ARGS(text));
        if (piece->ordinal != '\0')
            rest = utf8_skip(rest, 2);
        bool before_sign = i + 1 < picture->count && piece[1].code != NULL && piece[1].code->kind == CODE_ZONE &&
                           scan_peek(rest) != ' ';
        for (int64_t left = piece->code == NULL && !before_sign ? utf8_length(piece->text) : 0;
             left > 0 && !scan_at_digit(rest); left--)
            rest = utf8_skip(rest, 1);
    }
    return reading_to_timestamp(&reading, out) ||
           error_set(err, SQLSTATE_DATETIME_OVERFLOW, "date/time field value out of range: \"%.*s\"", TEXT_ARGS(text));
}

static bool texts_to_time(Call *call, Vector *out, Error *err) {
    int64_t *values = result_values(call, out, err);
    Picture picture = {0};
    for (size_t i = 0; values != NULL && i < call->count; i++) {
        int64_t time = 0;
        if (!mask_get(call->nulls, i) && (!picture_for_row(call, i, &picture, err) ||
                                          !read_by_picture(&picture, argument_text(&call->args[0], i), &time, err)))
            return false;
        values[i] = out->type == TYPE_DATE ? floor_divide(time, MICROS_PER_DAY) : time;
    }
    return values != NULL;
}

const Function time_picture_functions[] = {
    {"to_char",
     {TYPE_TIMESTAMP, TYPE_TEXT},
     TYPE_TEXT,
     .vector = times_to_text,
     .summary = "A time, an interval or a number, written by a pattern.",
     .example = "to_char(TIMESTAMP '2026-01-02 15:04:05', 'Dy DD Mon HH24:MI')"},
    {"to_char", {TYPE_INTERVAL, TYPE_TEXT}, TYPE_TEXT, .vector = times_to_text},
    {"to_timestamp", {TYPE_TEXT, TYPE_TEXT}, TYPE_TIMESTAMP, .vector = texts_to_time},
    {"to_date",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_DATE,
     .vector = texts_to_time,
     .summary = "A date, read by a pattern.",
     .example = "to_date('03/04/2026', 'DD/MM/YYYY')"},
    {0},
};
