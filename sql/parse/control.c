/* The statements about a connection itself: transactions, settings, prepared statements and cursors. */
#include "sql/parse/grammar.h"

static void skip_noise(Parser *p) {
    if (!take(p, "work"))
        take(p, "transaction");
}

static const char *parse_isolation(Parser *p) {
    static const char *const levels[] = {"serializable", "repeatable read", "read committed"};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (take_phrase(p, levels[i]))
            return levels[i];
    if (!take_phrase(p, "read uncommitted"))
        syntax_error(p, "SERIALIZABLE, REPEATABLE READ or READ COMMITTED");
    return "read committed";
}

static void parse_transaction_modes(Parser *p, AstStatement *s) {
    for (;; take(p, ",")) {
        if (take_phrase(p, "isolation level")) {
            s->isolation = parse_isolation(p);
        } else if (take_phrase(p, "read only")) {
            s->access = ACCESS_READ_ONLY;
        } else if (take_phrase(p, "read write")) {
            s->access = ACCESS_READ_WRITE;
        } else if (!take(p, "deferrable") && !take_phrase(p, "not deferrable")) {
            return;
        }
    }
}

static void parse_savepoint(Parser *p, AstStatement *s, StatementKind kind) {
    s->kind = kind;
    take(p, "savepoint");
    s->name = parse_name(p);
}

static bool parse_transaction(Parser *p, AstStatement *s) {
    if (take(p, "begin") || take_phrase(p, "start transaction")) {
        s->kind = STATEMENT_BEGIN;
        skip_noise(p);
        parse_transaction_modes(p, s);
    } else if (take(p, "commit") || take(p, "end")) {
        s->kind = STATEMENT_COMMIT;
        skip_noise(p);
    } else if (take(p, "rollback") || take(p, "abort")) {
        s->kind = STATEMENT_ROLLBACK;
        skip_noise(p);
        if (take(p, "to"))
            parse_savepoint(p, s, STATEMENT_ROLLBACK_TO);
    } else if (at(p, "savepoint")) {
        parse_savepoint(p, s, STATEMENT_SAVEPOINT);
    } else if (take(p, "release")) {
        parse_savepoint(p, s, STATEMENT_RELEASE);
    }
    return s->kind != STATEMENT_EMPTY;
}

static AstName parse_setting_name(Parser *p) {
    uint32_t position = here(p);
    if (take_phrase(p, "time zone"))
        return (AstName){"timezone", position};
    if (take_phrase(p, "transaction isolation level"))
        return (AstName){"transaction_isolation", position};
    return parse_name(p);
}

static void parse_set(Parser *p, AstStatement *s) {
    bool for_session = take_phrase(p, "session characteristics as transaction");
    s->local = !take(p, "session") && take(p, "local");
    s->kind = for_session || take(p, "transaction") ? STATEMENT_SET_TRANSACTION : STATEMENT_SET;
    if (s->kind == STATEMENT_SET_TRANSACTION) {
        s->local = !for_session;
        parse_transaction_modes(p, s);
        return;
    }
    bool two_words = at(p, "time");
    s->name = parse_setting_name(p);
    if (!take(p, "to") && !two_words)
        expect(p, "=");
    s->value = take(p, "default") ? NULL : parse_option_values(p, ", ");
}

static void parse_prepare(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_PREPARE;
    s->name = parse_name(p);
    if (take(p, "(")) {
        do
            PUSH(p, s->parameter_types, s->parameter_type_count, parse_type(p));
        while (take(p, ","));
        expect(p, ")");
    }
    expect(p, "as");
    s->inner = parse_inner_statement(p);
    p->parameter_count = 0; /* They belong to the inner statement. */
}

static void parse_execute(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_EXECUTE;
    s->name = parse_name(p);
    if (take(p, "(")) {
        s->arguments = parse_expression_list(p);
        expect(p, ")");
    }
}

static void parse_declare(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_DECLARE;
    s->name = parse_name(p);
    take_phrase(p, "no scroll");
    if (at(p, "scroll") || at(p, "binary"))
        unsupported(p, "a cursor that scrolls or is binary", NULL);
    expect(p, "cursor");
    s->with_hold = !take_phrase(p, "without hold") && take_phrase(p, "with hold");
    expect(p, "for");
    s->query = parse_query(p);
}

static void parse_fetch(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_FETCH;
    if (!take(p, "next"))
        take(p, "forward");
    s->fetch_count = take(p, "all") ? UINT64_MAX : 1;
    if (p->token.kind == TOKEN_INTEGER)
        s->fetch_count = (uint64_t)parse_unsigned(p, INT64_MAX);
    if (!take(p, "from"))
        take(p, "in");
    s->name = parse_name(p);
}

static void parse_name_or_all(Parser *p, AstStatement *s, StatementKind kind) {
    s->kind = kind;
    if (!take(p, "all"))
        s->name = parse_setting_name(p);
}

static void parse_unlisten(Parser *p, AstStatement *s) {
    s->kind = STATEMENT_UNLISTEN;
    if (!take(p, "*"))
        s->name = parse_name(p);
}

bool parse_control(Parser *p, AstStatement *s) {
    if (take(p, "set"))
        parse_set(p, s);
    else if (take(p, "show"))
        parse_name_or_all(p, s, STATEMENT_SHOW);
    else if (take(p, "reset"))
        parse_name_or_all(p, s, STATEMENT_RESET);
    else if (take(p, "prepare"))
        parse_prepare(p, s);
    else if (take(p, "execute"))
        parse_execute(p, s);
    else if (take_phrase(p, "deallocate prepare") || take(p, "deallocate"))
        parse_name_or_all(p, s, STATEMENT_DEALLOCATE);
    else if (take_phrase(p, "discard all"))
        s->kind = STATEMENT_DISCARD;
    else if (take_phrase(p, "discard temp") || take_phrase(p, "discard temporary"))
        s->kind = STATEMENT_DISCARD_TEMPORARY;
    else if (take(p, "unlisten"))
        parse_unlisten(p, s);
    else if (take(p, "declare"))
        parse_declare(p, s);
    else if (take(p, "fetch"))
        parse_fetch(p, s);
    else if (take(p, "close"))
        parse_name_or_all(p, s, STATEMENT_CLOSE);
    else
        return parse_transaction(p, s);
    return true;
}
