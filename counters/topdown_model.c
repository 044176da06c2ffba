/* Turns a CPU's rows of tables/topdown.tsv into a program for a stack machine, and runs it. The formulas are not SQL,
 * as metrics are, because the recorder and the profiler need them below the engine.
 *
 * An expression has numbers, events, earlier terms, + - * / and >, with spaces around them, and four functions: min,
 * max, if, and share(part, whole), which is 0 where the whole is. An event that ends in :cN has that counter mask. */
#include "counters/event.h"
#include "counters/formulas.h"
#include "counters/perf_stat/event_names.h"
#include "counters/table_file.h"
#include "counters/topdown.h"
#include "storage/base/text_scan.h"
#include <math.h>
#include <stdlib.h>

LINK_IN(topdown_tsv, "counters/tables/topdown.tsv");

/* Besides these, an operator stands for itself. */
enum { PUSH_NUMBER = '#', PUSH_EVENT = 'e', PUSH_TERM = 't', SET_TERM = '=', MINIMUM = 'n', MAXIMUM = 'x' };
enum { CHOOSE = '?', SHARE = '%' };

typedef struct {
    TopdownModel *model;
    Text rest;
    uint32_t needs;
} Compiler;

static size_t place_of(const Text *names, size_t count, Text name) {
    size_t place = 0;
    while (place < count && !text_equal(names[place], name))
        place++;
    return place;
}

static void emit(Compiler *self, char operation, size_t index, double number) {
    ASSERT(self->model->step_count < MOST_MODEL_STEPS && index < MOST_MODEL_EVENTS);
    self->model->steps[self->model->step_count++] = (ModelStep){operation, (uint8_t)index, number};
}

static void compile_name(Compiler *self, Text name) {
    TopdownModel *model = self->model;
    size_t term = place_of(model->terms, model->term_count, name);
    if (term < model->term_count) {
        emit(self, PUSH_TERM, term, 0);
        self->needs |= model->needs[term];
        return;
    }
    size_t event = place_of(model->events, model->event_count, name);
    emit(self, PUSH_EVENT, event, 0);
    model->events[event] = name;
    model->event_count = MAX(model->event_count, event + 1);
    self->needs |= UINT32_C(1) << event;
}

static void compile_operators(Compiler *self, size_t level);

static void compile_operand(Compiler *self) {
    Text word = {self->rest.data, strcspn(self->rest.data, " ,()\n")};
    self->rest = text_from(self->rest, word.size);
    if (text_take(&self->rest, "(")) {
        do
            compile_operators(self, 0);
        while (text_take(&self->rest, ", "));
        text_take(&self->rest, ")");
        if (word.size > 0)
            emit(self,
                 text_is(word, "min")   ? MINIMUM
                 : text_is(word, "max") ? MAXIMUM
                 : text_is(word, "if")  ? CHOOSE
                                        : SHARE,
                 0, 0);
    } else if (ascii_is_digit(word.data[0])) { /* Not strtod, whose decimal point is the locale's. */
        double whole = (double)strtol(text_take_until(&word, '.').data, NULL, 10);
        emit(self, PUSH_NUMBER, 0,
             whole + (word.size > 0 ? (double)strtol(word.data, NULL, 10) / pow(10, (double)word.size) : 0));
    } else {
        compile_name(self, word);
    }
}

static void compile_operators(Compiler *self, size_t level) {
    static const char loosest_first[][3] = {">", "+-", "*/"};
    if (level == COUNT_OF(loosest_first)) {
        compile_operand(self);
        return;
    }
    compile_operators(self, level + 1);
    while (text_starts(self->rest, " ") && strchr(loosest_first[level], self->rest.data[1]) != NULL) {
        char operation = self->rest.data[1];
        self->rest = text_from(self->rest, strlen(" + "));
        compile_operators(self, level + 1);
        emit(self, operation, 0, 0);
    }
}

static void compile_row(TopdownModel *model, Text name, Text expression, bool is_counted) {
    Compiler compiler = {model, expression};
    compile_operators(&compiler, 0);
    ASSERT(compiler.rest.size == 0);
    size_t term = place_of(model->terms, model->term_count, name);
    emit(&compiler, SET_TERM, term, 0);
    model->terms[term] = name;
    model->term_count = MAX(model->term_count, term + 1);
    model->needs[term] |= is_counted ? compiler.needs : 0;
}

bool topdown_model(const Cpu *cpu, bool has_smt, TopdownModel *out) {
    *out = (TopdownModel){cpu};
    for (const char *line = topdown_tsv; cpu != NULL && *line != '\0'; line = strchr(line, '\n') + 1) {
        Text row = {line, strcspn(line, "\n")}, name = text_take_until(&row, '\t');
        if (word_place(text_take_until(&row, '\t'), text_of(cpu->tag)) == 0)
            continue;
        Text when = text_take_until(&row, '\t');
        compile_row(out, name, row, when.size == 0 || (has_smt && text_is(when, "smt")));
    }
    for (TopdownNode node = 0; node < TOPDOWN_NODES; node++) {
        size_t term = place_of(out->terms, out->term_count, text_of(topdown_name(node)));
        out->nodes[node] = (int8_t)(term < out->term_count ? (int)term : -1);
    }
    return out->term_count > 0;
}

uint32_t topdown_events(const TopdownModel *model, int level) {
    uint32_t events = 0;
    for (size_t node = 0; node < (level == 1 ? FIRST_CHILD_NODE : TOPDOWN_NODES); node++)
        events |= model->nodes[node] >= 0 ? model->needs[model->nodes[node]] : 0;
    return events;
}

int topdown_event_named(const TopdownModel *model, Text name) {
    unsigned mask = 0;
    Text kind = event_kind_of(event_without_mask(event_name_split(name).base, &mask));
    for (size_t i = 0; i < model->event_count; i++) {
        unsigned own_mask = 0;
        if (word_place(event_without_mask(model->events[i], &own_mask), kind) > 0 && own_mask == mask)
            return (int)i;
    }
    return -1;
}

int topdown_find_event(const TopdownModel *model, Text name) {
    Event given, own;
    int named = topdown_event_named(model, name);
    if (named >= 0 || !event_resolve_built_in(model->cpu, event_name_split(name).base, &given) ||
        given.type != PERF_TYPE_RAW)
        return named;
    for (size_t i = 0; i < model->event_count; i++)
        if (event_resolve_built_in(model->cpu, model->events[i], &own) &&
            (own.type == PERF_TYPE_RAW ? own.config == given.config
                                       : own.metric == given.metric && own.metric != METRIC_NONE))
            return (int)i;
    return -1;
}

/* A number, and the events that it was made from. */
typedef struct {
    double number;
    uint32_t used;
} Operand;

static double apply(char operation, double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    switch (operation) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return b != 0 ? a / b : NAN;
    case '>': return a > b;
    case MINIMUM: return fmin(a, b);
    case MAXIMUM: return fmax(a, b);
    default: return b != 0 ? a / b : 0;
    }
}

static void run(const TopdownModel *model, const double *counts, Operand *terms) {
    enum { MOST_DEPTH = 8 };
    Operand stack[MOST_DEPTH] = {0}, *top = stack;
    for (const ModelStep *step = model->steps; step < model->steps + model->step_count; step++) {
        ASSERT(top + 1 < stack + MOST_DEPTH);
        switch (step->operation) {
        case PUSH_NUMBER: *++top = (Operand){step->number}; break;
        case PUSH_EVENT: *++top = (Operand){counts[step->index], UINT32_C(1) << step->index}; break;
        case PUSH_TERM: *++top = terms[step->index]; break;
        case SET_TERM:
            terms[step->index] = isnan(terms[step->index].number) ? *top : terms[step->index];
            top = stack;
            break;
        case CHOOSE:
            top -= 2;
            *top = (Operand){isnan(top->number) ? NAN : top[top->number != 0 ? 1 : 2].number,
                             top->used | top[top->number != 0 ? 1 : 2].used};
            break;
        default: top--, *top = (Operand){apply(step->operation, top->number, top[1].number), top->used | top[1].used};
        }
    }
}

/* Events that took turns on a counter can give a child more than its parent has, or a share below zero. */
Topdown topdown_compute(const TopdownModel *model, const double *counts) {
    Operand terms[MOST_MODEL_TERMS];
    for (size_t i = 0; i < MOST_MODEL_TERMS; i++)
        terms[i] = (Operand){NAN};
    run(model, counts, terms);
    Topdown out = {0};
    for (size_t node = 0; node < TOPDOWN_NODES; node++) {
        Operand term = model->nodes[node] >= 0 ? terms[model->nodes[node]] : (Operand){NAN};
        double most = node < FIRST_CHILD_NODE ? 1 : out.shares[topdown_parent(node)];
        bool is_rest = node > FIRST_CHILD_NODE && (node - FIRST_CHILD_NODE) % 2 == 1;
        out.shares[node] = is_rest ? most - out.shares[node - 1] : apply(MINIMUM, apply(MAXIMUM, term.number, 0), most);
        out.used |= isnan(out.shares[node]) ? 0 : term.used;
    }
    return out;
}
