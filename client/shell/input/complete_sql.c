/* A query that failed would spoil the user's transaction, so each here reads only what the sys tables say exists. */
#include "client/shell/input/complete_sql.h"
#include <ctype.h>
#include <stdlib.h>

static const char STATEMENTS[] =
    "ALTER,BACKUP TO,BEGIN,CHECKPOINT,COMMIT,COPY,CREATE,DEALLOCATE,DELETE FROM,DROP,EXECUTE,EXPLAIN,"
    "IMPORT,INSERT INTO,PREPARE,RESET,ROLLBACK,SAVEPOINT,SELECT,SET,SHOW,TRUNCATE,UPDATE,VALUES,WITH,";
static const char BEFORE_OPERAND[] = "CASE,CAST,DISTINCT,EXISTS,FALSE,INTERVAL,NOT,NULL,SELECT,TIMESTAMP,TRUE,WHEN,";
static const char AFTER_OPERAND[] =
    "AND,AS,ASC,ASOF JOIN,BETWEEN,CROSS JOIN,DESC,EXCEPT,FILTER,FROM,FULL JOIN,GROUP BY,HAVING,"
    "ILIKE,IN,INTERSECT,IS,JOIN,LEFT JOIN,LIKE,LIMIT,NOT,NULLS,OFFSET,ON,OR,ORDER BY,OVER,RIGHT JOIN,"
    "SELECT,SET,TO,UNION,USING,VALUES,WHERE,WINDOW,";
static const char WITHIN_CASE[] = "AND,BETWEEN,ELSE,END,ILIKE,IN,IS,LIKE,NOT,OR,THEN,WHEN,";
static const char TYPES[] =
    "BIGINT,BOOLEAN,DATE,DOUBLE PRECISION,INTEGER,INTERVAL,REAL,SMALLINT,TEXT,TIMESTAMP,UBIGINT,";
static const char COLUMN_OPTIONS[] = "AS,CUMULATIVE,DEFAULT,DELTA,NOT NULL,OVER,WITH,WRAPS AT,";

/* Sets of words, in lower case. */
static const char TABLE_FOLLOWS[] = " copy from into join table truncate update view ";
static const char OPERAND_FOLLOWS[] =
    " and between by case distinct else having ilike like not on or select set then when where ";
static const char CLAUSES[] = " by from having join limit on select set using values where ";
static const char COMPARISONS[] = " = < > ! ~ ( , in not like ilike ";

static const struct {
    const char *after, *next;
} SEQUELS[] = {
    {" create ", "METRIC,OR REPLACE VIEW,TABLE,USER,VIEW,"},
    {" drop alter ", "COLUMN,METRIC,TABLE,USER,VIEW,"},
    {" group order partition ", "BY,"},
    {" insert ", "INTO,"},
    {" delete ", "FROM,"},
    {" explain analyze ", "ANALYZE,INSERT INTO,SELECT,WITH,"},
    {" is ", "DISTINCT FROM,NOT,NULL,"},
    {" nulls ", "FIRST,LAST,"},
    {" asof left right full cross inner ", "JOIN,LEFT JOIN,"},
};

void offer_word(Completion *completion, const char *word) {
    size_t typed = strlen(completion->word);
    if (strncasecmp(word, completion->word, typed) != 0)
        return;
    words_add(&completion->matches, word);
    char *match = completion->matches.items[completion->matches.count - 1];
    int last = typed > 0 ? (unsigned char)completion->word[typed - 1] : 0, first = (unsigned char)completion->word[0];
    memcpy(match, completion->word, typed);
    for (char *at = match + typed; *at != '\0' && typed > 0; at++)
        *at = (char)(islower(first) || islower(last) ? tolower((unsigned char)*at)
                     : isupper(first)                ? toupper((unsigned char)*at)
                                                     : *at);
}

void offer_words(Completion *completion, const char *words, char separator) {
    for (const char *end; (end = strchr(words, separator)) != NULL; words = end + 1) {
        SCOPED String word = {0};
        string_add(&word, words, (size_t)(end - words));
        offer_word(completion, word.data);
    }
}

/* Text that is matched exactly. What would need escapes, in SQL or on the terminal, is not offered. */
static void offer_text(Completion *completion, const char *text) {
    SCOPED String printable = {0};
    string_put_one_line(&printable, text);
    if (starts_with(text, completion->word) && strcmp(printable.data, text) == 0 &&
        (completion->quote == '\0' || strchr(text, completion->quote) == NULL))
        words_add(&completion->matches, text);
}

static void offer_name(Completion *completion, const char *prefix, const char *name) {
    bool is_plain =
        !isdigit((unsigned char)*name) && name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0';
    SCOPED String word = {0};
    string_put(&word, prefix);
    if (is_plain || completion->quote != '\0')
        string_put(&word, name);
    else
        string_put_name(&word, name);
    (is_plain && completion->quote == '\0' ? offer_word : offer_text)(completion, word.data);
}

static void offer_rows(Completion *completion, const char *sql, const char *argument,
                       void (*offer)(Completion *, const char *)) {
    SCOPED_WORDS Words rows = {0};
    lookup(completion->shell, sql, argument, &rows, NULL);
    for (size_t i = 0; i < rows.count; i++)
        offer(completion, rows.items[i]);
}

void offer_tables(Completion *completion) {
    SCOPED_WORDS Words rows = {0};
    lookup(completion->shell,
           "SELECT CASE WHEN schema_name = 'public' THEN '' ELSE schema_name || '.' END, table_name FROM sys.tables",
           NULL, &rows, NULL);
    for (size_t i = 0; i + 1 < rows.count; i += 2) {
        const char *schema = rows.items[i];
        if (*schema == '\0' || strchr(completion->word, '.') != NULL)
            offer_name(completion, schema, rows.items[i + 1]);
        else if (strcmp(schema, "sys.") == 0 && completion->quote == '\0')
            offer_word(completion, schema);
    }
}

void offer_functions(Completion *completion, const char *kinds, const char *suffix) {
    SCOPED String sql = {0};
    string_printf(&sql, "SELECT DISTINCT name || '%s' FROM sys.functions WHERE strpos($1, kind) > 0", suffix);
    offer_rows(completion, sql.data, kinds, offer_word);
}

/* In a list of events, only the last is completed. */
void offer_events(Completion *completion) {
    const char *comma = strrchr(completion->word, ',');
    SCOPED String earlier = {0};
    string_add(&earlier, completion->word,
               comma != NULL ? (size_t)(comma + 1 - completion->word) + strspn(comma + 1, " ") : 0);
    offer_rows(completion, "SELECT $1 || name FROM event_list('')", earlier.data, offer_text);
}

/* `table` is "schema.name". Large tables are asked only for series keys, which cost nothing per row. */
static void offer_values(Completion *completion, const char *table, const char *column) {
    SCOPED String sql = {0};
    SCOPED_WORDS Words found = {0};
    string_put(&sql, "SELECT schema_name, table_name FROM sys.columns JOIN sys.tables USING (schema_name, table_name) "
                     "WHERE schema_name || '.' || table_name = $1 AND type = 'text' AND kind <> 'view' "
                     "AND (role = 'series' OR coalesce(\"rows\", 0) < 2000000) AND column_name = ");
    string_put_literal(&sql, column);
    if (!lookup(completion->shell, sql.data, table, &found, NULL) || found.count != 2)
        return;
    string_set(&sql, "SELECT DISTINCT v FROM (SELECT ");
    string_put_name(&sql, column);
    string_printf(&sql, " AS v FROM %s.", found.items[0]);
    string_put_name(&sql, found.items[1]);
    string_put(&sql, ") AS t WHERE starts_with(v, $1) LIMIT 1000");
    offer_rows(completion, sql.data, completion->word, offer_text);
}

void offer_recordings(Completion *completion) { offer_values(completion, "public.samples", "name"); }

/* Adds two words for each table that the statement names: "schema.name", and what it is called there. */
static void find_tables(const char *sql, Words *tables) {
    size_t count;
    Token *tokens = scan_tokens(sql, &count);
    bool in_from = false;
    for (size_t i = 0; i + 1 < count; i++) {
        in_from = token_is_among(tokens[i], CLAUSES) ? token_is(tokens[i], "from") : in_from;
        if (!token_is_among(tokens[i], TABLE_FOLLOWS) && !(in_from && token_is(tokens[i], ",")))
            continue;
        SCOPED String table = {0}, alias = {0};
        size_t name = i + 3 < count && token_is(tokens[i + 2], ".") ? i + 3 : i + 1;
        string_put_token(&table, name > i + 1 ? tokens[i + 1] : (Token){TOKEN_WORD, "public", strlen("public")});
        string_put(&table, ".");
        string_put_token(&table, tokens[name]);
        size_t after = name + 1 + (name + 1 < count && token_is(tokens[name + 1], "as"));
        for (size_t called = name; called < count && called <= after; called += greater(after - name, 1)) {
            string_set(&alias, "");
            string_put_token(&alias, tokens[called]);
            words_add(tables, table.data);
            words_add(tables, alias.data);
        }
    }
    free(tokens);
}

static void offer_columns(Completion *completion, const Words *tables) {
    const char *dot = completion->quote == '\0' ? strrchr(completion->word, '.') : NULL;
    SCOPED String prefix = {0};
    string_add(&prefix, completion->word, dot != NULL ? (size_t)(dot + 1 - completion->word) : 0);
    for (size_t i = 0; i < tables->count; i += 2) {
        if (dot != NULL && !token_is((Token){TOKEN_WORD, prefix.data, prefix.size - 1}, tables->items[i + 1]))
            continue;
        SCOPED_WORDS Words columns = {0};
        lookup(completion->shell, "SELECT column_name FROM sys.columns WHERE schema_name || '.' || table_name = $1",
               tables->items[i], &columns, NULL);
        for (size_t j = 0; j < columns.count; j++)
            offer_name(completion, prefix.data, columns.items[j]);
    }
}

static void complete_string(Completion *completion, const Token *tokens, size_t count, const Words *tables) {
    while (count > 0 && (tokens[count - 1].kind == TOKEN_STRING || token_is_among(tokens[count - 1], COMPARISONS)))
        count--;
    if (count == 0)
        return;
    Token subject = tokens[count - 1];
    SCOPED String name = {0};
    string_put_token(&name, subject);
    if (token_is_among(subject, " profile_events event_config ") ||
        (count > 1 && token_is(tokens[count - 2], "profile_events")))
        offer_events(completion);
    else if (token_is_among(subject, " from to import ") || starts_with(string_get(&name), "read_"))
        completion->wants_files = true;
    else if (token_is_among(subject, " summary summary_metrics compare hotspots history "))
        offer_recordings(completion);
    else if (token_is(subject, "profile_source"))
        offer_words(completion, "auto,hardware,simulated,software,", ',');
    else
        for (size_t i = 0; i < tables->count; i += 2)
            offer_values(completion, tables->items[i], string_get(&name));
    if (completion->matches.count == 0 && token_is(subject, "event"))
        offer_events(completion);
}

static Token last_clause(const Token *tokens, size_t count) {
    while (count > 1 && !token_is_among(tokens[count - 1], CLAUSES))
        count--;
    return tokens[count - 1];
}

static bool is_within_case(const Token *tokens, size_t count) {
    int open = 0;
    for (size_t i = 0; i < count; i++)
        open += token_is(tokens[i], "case") - token_is(tokens[i], "end");
    return open > 0;
}

static bool offer_sequel(Completion *completion, Token previous) {
    for (size_t i = 0; i < COUNT_OF(SEQUELS); i++)
        if (token_is_among(previous, SEQUELS[i].after))
            return offer_words(completion, SEQUELS[i].next, ','), true;
    return false;
}

static void complete_operand(Completion *completion, const Words *tables) {
    offer_columns(completion, tables);
    if (completion->quote != '\0' || (*completion->word == '\0' && completion->matches.count > 0))
        return;
    /* While the FROM is still to come, any of the user's columns may be meant. */
    if (tables->count == 0)
        offer_rows(
            completion,
            "SELECT column_name FROM sys.columns WHERE schema_name = 'public' AND column_name ~ '^[a-z_][a-z0-9_]*$'",
            NULL, offer_word);
    offer_functions(completion, "scalar aggregate window", "(");
    offer_words(completion, BEFORE_OPERAND, ',');
}

static void complete_word(Completion *completion, const Token *tokens, size_t count, const Words *tables) {
    Token previous = tokens[count - 1], clause = last_clause(tokens, count);
    bool lists_tables = token_is(clause, "from") && token_is(previous, ",");
    bool is_star = token_is(previous, "*") && count > 1 && token_is_among(tokens[count - 2], " select , . ");
    if (count == 1 && token_is_among(previous, " set show reset ")) {
        offer_rows(completion, "SELECT name FROM sys.settings", NULL, offer_word);
    } else if (token_is_among(previous, TABLE_FOLLOWS) || lists_tables) {
        offer_tables(completion);
        if (completion->quote == '\0' && completion->matches.count == 0 &&
            (lists_tables || token_is_among(previous, " from join ")))
            offer_functions(completion, "table", "(");
    } else if (token_is(previous, ":")) {
        offer_words(completion, TYPES, ',');
    } else if (offer_sequel(completion, previous)) {
        return;
    } else if (count > 2 && token_is(tokens[0], "create") && clause.text == tokens[0].text) {
        offer_words(completion, token_is_among(tokens[count - 2], " ( , ") ? TYPES : COLUMN_OPTIONS, ',');
    } else if (count == 3 && token_is(tokens[0], "alter")) {
        offer_words(completion, "ADD COLUMN,DROP COLUMN,RENAME,RESET,SET,", ',');
    } else if (token_is_among(previous, OPERAND_FOLLOWS) || token_is(previous, "column") ||
               (previous.kind == TOKEN_SYMBOL && !token_is(previous, ")") && !is_star)) {
        complete_operand(completion, tables);
    } else {
        offer_words(completion, is_within_case(tokens, count) ? WITHIN_CASE : AFTER_OPERAND, ',');
    }
}

void complete_sql(Completion *completion, const char *before, const char *whole) {
    SCOPED_WORDS Words tables = {0};
    size_t count, first = 0;
    Token *tokens = scan_tokens(before, &count);
    for (size_t i = 0; i < count; i++)
        first = token_is(tokens[i], ";") ? i + 1 : first;
    find_tables(whole, &tables);
    if (first == count)
        offer_words(completion, STATEMENTS, ',');
    else if (completion->quote == '\'')
        complete_string(completion, tokens + first, count - first, &tables);
    else
        complete_word(completion, tokens + first, count - first, &tables);
    free(tokens);
}
