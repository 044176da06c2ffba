/* psql's variables: \set, and :name, :'name' and :"name" in SQL and in commands. */
#include "client/shell/commands/commands.h"
#include <stdlib.h>

static size_t name_size(const char *text) {
    size_t size = 0;
    while (is_word_byte(text[size]))
        size++;
    return size;
}

static Variable *find_variable(const Shell *shell, const char *name, size_t size) {
    for (size_t i = 0; i < shell->variable_count; i++)
        if (shell->variables[i].name.size == size && memcmp(shell->variables[i].name.data, name, size) == 0)
            return &shell->variables[i];
    return NULL;
}

bool shell_set_variable(Shell *shell, const char *name, size_t size, const char *value) {
    if (size == 0 || name_size(name) != size)
        return shell_fail(shell, "\"%.*s\" is not a variable's name", (int)size, name);
    if (size == strlen("ON_ERROR_STOP") && starts_with(name, "ON_ERROR_STOP")) {
        bool stops = false;
        if (!read_switch(shell, value, &stops))
            return false;
        shell->stop_on_error = stops && !shell->interactive;
    }
    if (find_variable(shell, name, size) == NULL) {
        PUSH(shell->variables, shell->variable_count, (Variable){0});
        string_add(&shell->variables[shell->variable_count - 1].name, name, size);
    }
    string_set(&find_variable(shell, name, size)->value, value);
    return true;
}

void shell_free_variables(Shell *shell) {
    for (size_t i = 0; i < shell->variable_count; i++) {
        string_free(&shell->variables[i].name);
        string_free(&shell->variables[i].value);
    }
    free(shell->variables);
}

bool command_set(Shell *shell, const char *arguments) {
    SCOPED String name = {0}, value = {0}, word = {0};
    if (next_word(&arguments, &name)) {
        while (next_word(&arguments, &word))
            string_put(&value, word.data);
        return shell_set_variable(shell, name.data, name.size, string_get(&value));
    }
    for (size_t i = 0; i < shell->variable_count; i++)
        shell_confirm(shell, "%s = '%s'", shell->variables[i].name.data, shell->variables[i].value.data);
    return true;
}

/* Gives the bytes of the reference that starts at the colon; 0 if it is none to a variable that is set. */
static size_t put_reference(const Shell *shell, const char *colon, String *out) {
    bool quoted = colon[1] == '\'' || colon[1] == '"';
    const char *name = colon + 1 + quoted;
    size_t size = name_size(name);
    const Variable *variable = find_variable(shell, name, size);
    if (variable == NULL || (quoted && name[size] != colon[1]))
        return 0;
    (!quoted ? string_put : colon[1] == '"' ? string_put_name : string_put_literal)(out, variable->value.data);
    return 1 + size + 2 * quoted;
}

void shell_expand_variables(const Shell *shell, String *sql) {
    if (shell->variable_count == 0)
        return;
    String expanded = {0};
    Scanner scanner = {0};
    for (const char *at = sql->data; *at != '\0';) {
        size_t size = *at == ':' ? put_reference(shell, at, &expanded) : 0;
        if (size == 0) {
            size = starts_with(at, "::") ? 2 : scanner_next(&scanner, at).size;
            string_add(&expanded, at, size);
        }
        at += size;
    }
    string_free(sql);
    *sql = expanded;
}

/* Gives the same, for :name alone. */
static size_t put_as_word(const Shell *shell, const char *colon, String *out) {
    size_t size = name_size(colon + 1);
    const Variable *variable = find_variable(shell, colon + 1, size);
    if (variable == NULL)
        return put_reference(shell, colon, out);
    const char *value = variable->value.data;
    (strpbrk(value, " \t\r\n'\"") != NULL ? string_put_literal : string_put)(out, value);
    return 1 + size;
}

void shell_expand_arguments(const Shell *shell, String *arguments) {
    if (shell->variable_count == 0 || arguments->size == 0)
        return;
    String expanded = {0};
    bool quoted = false;
    for (const char *at = arguments->data; *at != '\0';) {
        bool starts_word = at == arguments->data || at[-1] == ' ';
        size_t size = *at == ':' && starts_word && !quoted ? put_as_word(shell, at, &expanded) : 0;
        if (size == 0) {
            quoted ^= *at == '\'';
            string_add(&expanded, at, size = 1);
        }
        at += size;
    }
    string_free(arguments);
    *arguments = expanded;
}
