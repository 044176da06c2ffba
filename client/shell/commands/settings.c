/* The commands that choose how and where results are shown. */
#include "client/shell/commands/commands.h"

static const char *const FORMAT_NAMES[] = {"table", "csv", "json", "markdown", "unaligned"};

bool read_switch(Shell *shell, const char *word, bool *value) {
    bool on = strcasecmp(word, "on") == 0 || strcasecmp(word, "true") == 0 || strcmp(word, "1") == 0;
    bool off = strcasecmp(word, "off") == 0 || strcasecmp(word, "false") == 0 || strcmp(word, "0") == 0;
    if (*word != '\0' && !on && !off)
        return shell_fail(shell, "expected on or off, not \"%s\"", word);
    *value = *word == '\0' ? !*value : on;
    return true;
}

bool command_timing(Shell *shell, const char *arguments) {
    if (!read_switch(shell, arguments, &shell->timing))
        return false;
    shell_confirm(shell, "Timing is %s.", shell->timing ? "on" : "off");
    return true;
}

bool command_rows_only(Shell *shell, const char *arguments) { return read_switch(shell, arguments, &shell->rows_only); }

bool command_expanded(Shell *shell, const char *arguments) {
    bool on = shell->expanded == EXPANDED_ON, automatic = strcasecmp(arguments, "auto") == 0;
    if (!automatic && !read_switch(shell, arguments, &on))
        return false;
    shell->expanded = automatic ? EXPANDED_AUTO : on ? EXPANDED_ON : EXPANDED_OFF;
    shell_confirm(shell, "Expanded display is %s.", automatic ? "used automatically" : on ? "on" : "off");
    return true;
}

bool shell_set_format(Shell *shell, const char *name) {
    for (Format format = 0; format < COUNT_OF(FORMAT_NAMES); format++) {
        if (strcasecmp(name, FORMAT_NAMES[format]) == 0 || (format == FORMAT_TABLE && strcmp(name, "aligned") == 0)) {
            shell->format = format;
            return true;
        }
    }
    return shell_fail(shell, "there is no format \"%s\": choose table, csv, json, markdown or unaligned", name);
}

bool command_format(Shell *shell, const char *arguments) {
    if (*arguments != '\0' && !shell_set_format(shell, arguments))
        return false;
    if (*arguments == '\0' || shell->interactive)
        shell_confirm(shell, "Output format is %s.", FORMAT_NAMES[shell->format]);
    return true;
}

bool command_pset(Shell *shell, const char *arguments) {
    SCOPED String option = {0};
    next_word(&arguments, &option);
    if (strcmp(option.data, "format") == 0)
        return command_format(shell, arguments);
    if (strcmp(option.data, "expanded") == 0)
        return command_expanded(shell, arguments);
    if (strcmp(option.data, "null") == 0) {
        next_word(&arguments, &shell->null_text);
        shell_confirm(shell, "Null display is \"%s\".", shell->null_text.data);
        return expect_end(shell, arguments);
    }
    if (strcmp(option.data, "pager") != 0)
        return shell_fail(shell, "\\pset takes null, pager, format or expanded");
    bool pages = !shell->no_pager;
    if (!read_switch(shell, arguments, &pages))
        return false;
    shell->no_pager = !pages;
    shell_confirm(shell, "Pager usage is %s.", pages ? "on" : "off");
    return true;
}

bool shell_check_text_path(Shell *shell, const char *path) {
    counterdb_file_format format = counterdb_format_of_path(path);
    return !format.is_binary ||
           shell_fail(shell, "the name \"%s\" says that the file is %s, but the shell writes plain text", path,
                      format.name);
}

bool shell_open_target(Shell *shell, const char *target, Output *output) {
    return (target[0] == '|' || shell_check_text_path(shell, target)) &&
           (output_open(output, target) || shell_fail(shell, "could not open \"%s\": %m", target));
}

bool shell_open_output(Shell *shell, const char *arguments, Output *output) {
    SCOPED String target = {0};
    if (*arguments == '\0') {
        output_open_standard(output);
        return true;
    }
    if (*arguments == '|')
        string_put(&target, arguments);
    else if (next_path(&arguments, &target) && !expect_end(shell, arguments))
        return false;
    return shell_open_target(shell, target.data, output);
}

bool shell_replace_output(Shell *shell, Output output) {
    bool closed = output_close(&shell->output) || shell_fail(shell, "could not write the output: %m");
    shell->output = output;
    return closed;
}

bool command_output(Shell *shell, const char *arguments) {
    Output output;
    return shell_open_output(shell, arguments, &output) && shell_replace_output(shell, output);
}
