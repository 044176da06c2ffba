#include "counters/perf_stat/commands.h"
#include "storage/base/hash.h"
#include "storage/base/text_scan.h"

enum { LONGEST_COMMAND = 16 << 10 };

/* perf reports a signal through psignal(), as in "./app: Segmentation fault". These are Linux's numbers. */
void commands_note_output(Commands *self, Text line) {
    static const char *const signals[] = {[1] = "Hangup",
                                          [2] = "Interrupt",
                                          [3] = "Quit",
                                          [4] = "Illegal instruction",
                                          [5] = "Trace/breakpoint trap",
                                          [6] = "Aborted",
                                          [7] = "Bus error",
                                          [8] = "Floating point exception",
                                          [9] = "Killed",
                                          [11] = "Segmentation fault",
                                          [13] = "Broken pipe",
                                          [14] = "Alarm clock",
                                          [15] = "Terminated"};
    size_t colon = text_search(line, ": ");
    self->signal = 0;
    for (int i = 0; colon < line.size && i < (int)COUNT_OF(signals); i++)
        if (signals[i] != NULL && text_is(text_trim(text_from(line, colon + 2)), signals[i])) {
            self->signal = i;
            self->victim = hash_text((Text){line.data, colon});
        }
}

/* Takes off the "':" or "' (5 runs):" that ends a command. False if the line has neither. */
static bool cut_ending(Text *line) {
    const char *quote = line->size > 0 ? memrchr(line->data, '\'', line->size) : NULL;
    if (quote == NULL || !(text_ends(*line, "':") || text_ends(*line, " runs):")))
        return false;
    line->size = (size_t)(quote - line->data);
    return true;
}

bool commands_continue(Commands *self, Text line, Error *err) {
    Text *command = &self->current.command;
    line = text_trim(line);
    self->unfinished = !cut_ending(&line);
    if (command->size > LONGEST_COMMAND)
        return true;
    char *joined = arena_printf(&self->arena, err, "%.*s%s%.*s", TEXT_ARGS(*command), command->size > 0 ? "\n" : "",
                                TEXT_ARGS(line));
    if (joined == NULL)
        return false;
    *command = text_of(joined);
    text_repair(joined, command->size);
    return true;
}

/* Processes and threads are named without a quote after "for". */
bool commands_start_block(Commands *self, Text heading, Error *err) {
    self->current = (PerfCommand){.command = text_of("")};
    if (!text_take(&heading, "Performance counter stats for '") || text_starts(heading, "system wide'") ||
        text_starts(heading, "CPU(s) "))
        return true;
    if (!commands_continue(self, heading, err))
        return false;
    Text program = {self->current.command.data, text_search(self->current.command, " ")};
    self->current.signal = hash_text(program) == self->victim ? self->signal : 0;
    self->signal = 0;
    return true;
}

bool commands_end_block(Commands *self, uint32_t run, Error *err) {
    PerfCommand ended = {run, self->current.command, self->current.signal};
    self->current = (PerfCommand){0};
    self->unfinished = false;
    return run == 0 || ended.command.size == 0 || ARENA_PUSH(&self->arena, self->items, self->count, ended, err);
}
