/* \? and \h. */
#include "client/shell/commands/commands.h"
#include "client/shell/commands/topics.h"
#include "client/shell/lookup.h"

enum { USAGE_WIDTH = 30, TOPIC_WIDTH = 15, LIST_WIDTH = 78 };

static void put_heading(Output *output, const char *text) {
    string_put(&output->pending, output->pending.size > 0 ? "\n" : "");
    output_styled(output, STYLE_BOLD, text);
    string_put(&output->pending, "\n");
}

static void put_command(Output *output, const Command *command) {
    int room = USAGE_WIDTH - 2 - (int)strlen(command->name);
    string_printf(&output->pending, "  \\%s %-*s %s\n", command->name, room, command->usage, command->summary);
}

bool command_help(Shell *shell, const char *arguments) {
    Output *output = &shell->output;
    shell_begin_output(shell);
    const Command *command;
    for (size_t i = 0; (command = command_at(i)) != NULL; i++) {
        if (command->name == NULL)
            put_heading(output, command->summary);
        else if (command->summary != NULL)
            put_command(output, command);
    }
    return shell_end_output(shell);
}

static void put_indented(Output *output, const char *text) {
    for (const char *end; *text != '\0'; text = end + (*end == '\n')) {
        end = strchrnul(text, '\n');
        string_put(&output->pending, "  ");
        string_add_printable(&output->pending, text, (size_t)(end - text));
        string_put(&output->pending, "\n");
    }
}

static void put_entry(Output *output, const Topic *topic) {
    SCOPED String name = {0};
    string_put_one_line(&name, topic->name);
    put_heading(output, name.data);
    put_indented(output, topic->summary);
    string_put(&output->pending, "\n");
    put_indented(output, topic->syntax);
    string_put(&output->pending, *topic->example != '\0' ? "\nExample:\n" : "");
    put_indented(output, topic->example);
}

static void put_topic_list(Output *output) {
    size_t per_line = greater(lesser(output->columns - 1, LIST_WIDTH) / TOPIC_WIDTH, 1);
    put_heading(output, "Topics");
    for (size_t i = 0; topic_at(i) != NULL; i++) {
        bool ends_line = (i + 1) % per_line == 0 || topic_at(i + 1) == NULL;
        string_printf(&output->pending, "  %-*s%s", ends_line ? 0 : TOPIC_WIDTH - 2, topic_at(i)->name,
                      ends_line ? "\n" : "");
    }
    string_put(&output->pending, "\n\\h TOPIC explains one, and \\h FUNCTION a function. \\df lists the functions.\n");
}

/* "create" finds each CREATE statement, and "table" each that is about one. */
static bool is_about(const Topic *topic, const char *wanted) {
    size_t size = strlen(wanted);
    const char *second = strchr(topic->name, ' ');
    return (strncasecmp(topic->name, wanted, size) == 0 && !is_word_byte(topic->name[size])) ||
           (second != NULL && strcasecmp(second + 1, wanted) == 0);
}

static bool has_words(const char *text, const char *words) {
    for (const char *found = text; (found = strcasestr(found, words)) != NULL; found++)
        if ((found == text || !is_word_byte(found[-1])) && !is_word_byte(found[strlen(words)]))
            return true;
    return false;
}

/* For what is neither a topic nor a function: a backslash command, or a clause such as ON CONFLICT. */
static void put_mentions(Output *output, const char *wanted) {
    const Command *command;
    for (size_t i = 0; (command = command_at(i)) != NULL; i++)
        if (command->name != NULL && command->summary != NULL && strcmp(command->name, wanted + (*wanted == '\\')) == 0)
            put_command(output, command);
    if (output->pending.size > 0)
        return;
    for (size_t i = 0; topic_at(i) != NULL; i++)
        if (has_words(topic_at(i)->syntax, wanted))
            put_entry(output, topic_at(i));
}

bool command_sql_help(Shell *shell, const char *arguments) {
    Output *output = &shell->output;
    SCOPED_WORDS Words function = {0};
    if (*arguments != '\0')
        lookup(shell,
               "SELECT name, min(summary), string_agg(name || '(' || arguments || ') -> ' || result, chr(10)), "
               "min(example) "
               "FROM sys.functions WHERE name = rtrim(lower($1), '()') GROUP BY name",
               arguments, &function, NULL);
    shell_begin_output(shell);
    if (*arguments == '\0')
        put_topic_list(output);
    for (size_t i = 0; *arguments != '\0' && topic_at(i) != NULL; i++)
        if (is_about(topic_at(i), arguments))
            put_entry(output, topic_at(i));
    if (function.count == 4)
        put_entry(output, &(Topic){function.items[0], function.items[1], function.items[2], function.items[3]});
    if (output->pending.size == 0)
        put_mentions(output, arguments);
    if (output->pending.size == 0)
        return shell_fail(shell, "there is no help for \"%s\"; \\h lists the topics, and \\df the functions",
                          arguments);
    return shell_end_output(shell);
}
