/* Function calls: the standard's special forms, aggregates' clauses, and windows. */
#include "sql/parse/grammar.h"
#include "storage/base/text_scan.h"

static Ast *parse_argument(Parser *p) {
    Token next = p->token.kind == TOKEN_WORD || p->token.kind == TOKEN_QUOTED_NAME ? peek(p) : (Token){0};
    if (!token_is(&next, "=>") && !token_is(&next, ":="))
        return parse_expression(p);
    AstName name = parse_label(p);
    advance(p);
    Ast *value = parse_expression(p);
    return ast_parent(p, (Ast){AST_NAMED, .position = name.position, .name = name.text}, 1, &value);
}

static void parse_more_arguments(Parser *p, AstList *args) {
    while (take(p, ","))
        PUSH(p, args->items, args->count, parse_argument(p));
}

static void parse_extract(Parser *p, AstList *args) {
    uint32_t position = here(p);
    Text field = p->token.kind == TOKEN_STRING ? parse_string(p) : text_of(parse_label(p).text);
    PUSH(p, args->items, args->count, ast_literal(p, TYPE_TEXT, (Datum){.text = field}, position));
    if (!take(p, ","))
        expect(p, "from");
    PUSH(p, args->items, args->count, parse_expression(p));
}

static void parse_position(Parser *p, AstCall *call, AstList *args) {
    Ast *needle = parse_operand(p);
    expect(p, "in");
    PUSH(p, args->items, args->count, parse_operand(p));
    PUSH(p, args->items, args->count, needle);
    call->name = "strpos";
}

static void parse_trim(Parser *p, AstCall *call, AstList *args) {
    call->name = take(p, "leading") ? "ltrim" : take(p, "trailing") ? "rtrim" : (take(p, "both"), "btrim");
    Ast *first = at(p, "from") ? NULL : parse_expression(p);
    if (take(p, "from"))
        PUSH(p, args->items, args->count, parse_expression(p));
    if (first != NULL)
        PUSH(p, args->items, args->count, first);
    parse_more_arguments(p, args);
}

/* substring and overlay. */
static void parse_from_for(Parser *p, AstList *args) {
    PUSH(p, args->items, args->count, parse_expression(p));
    if (take(p, "placing"))
        PUSH(p, args->items, args->count, parse_expression(p));
    if (take(p, "from"))
        PUSH(p, args->items, args->count, parse_expression(p));
    else if (at(p, "for"))
        PUSH(p, args->items, args->count, ast_integer(p, 1, here(p)));
    if (take(p, "for"))
        PUSH(p, args->items, args->count, parse_expression(p));
    parse_more_arguments(p, args);
}

static void parse_arguments(Parser *p, AstCall *call, AstList *args) {
    Text name = text_of(call->name);
    if (text_is(name, "extract")) {
        parse_extract(p, args);
    } else if (text_is(name, "position")) {
        parse_position(p, call, args);
    } else if (text_is(name, "trim")) {
        parse_trim(p, call, args);
    } else if (text_is(name, "substring") || text_is(name, "overlay")) {
        parse_from_for(p, args);
    } else {
        call->distinct = !take(p, "all") && take(p, "distinct");
        call->star = !call->distinct && take(p, "*");
        if (call->star)
            return;
        PUSH(p, args->items, args->count, parse_argument(p));
        parse_more_arguments(p, args);
        call->order = parse_order(p);
    }
}

/* `direction` is the one in which an unbounded frame goes at this end. */
static AstBound parse_bound(Parser *p, const char *direction) {
    if (take(p, "unbounded")) {
        expect(p, direction);
        return (AstBound){BOUND_UNBOUNDED};
    }
    if (take_phrase(p, "current row"))
        return (AstBound){BOUND_CURRENT};
    AstBound bound = {.offset = parse_operand(p)};
    bound.kind = at(p, "following") ? BOUND_FOLLOWING : BOUND_PRECEDING;
    if (!take(p, "following") && !take(p, "preceding"))
        syntax_error(p, "PRECEDING or FOLLOWING");
    return bound;
}

static bool at_frame(const Parser *p) { return at(p, "rows") || at(p, "range") || at(p, "groups"); }

static FrameExclusion parse_exclusion(Parser *p) {
    FrameExclusion exclusion = take_phrase(p, "current row") ? EXCLUDE_CURRENT_ROW
                               : take(p, "group")            ? EXCLUDE_GROUP
                               : take(p, "ties")             ? EXCLUDE_TIES
                                                             : EXCLUDE_NONE;
    if (exclusion == EXCLUDE_NONE && !take_phrase(p, "no others"))
        syntax_error(p, "CURRENT ROW, GROUP, TIES or NO OTHERS");
    return exclusion;
}

static void parse_frame(Parser *p, AstWindow *window) {
    uint32_t position = here(p);
    window->has_frame = true;
    window->unit = at(p, "rows") ? FRAME_ROWS : at(p, "range") ? FRAME_RANGE : FRAME_GROUPS;
    advance(p);
    bool between = take(p, "between");
    window->start = parse_bound(p, "preceding");
    if (between) {
        expect(p, "and");
        window->end = parse_bound(p, "following");
    }
    if (window->end.kind != BOUND_UNBOUNDED && window->start.kind > window->end.kind)
        refuse_at(p, position, SQLSTATE_WINDOWING_ERROR, "a frame cannot end before it starts");
    if (take(p, "exclude"))
        window->exclusion = parse_exclusion(p);
}

static const AstWindow default_window = {.unit = FRAME_RANGE, .start = {BOUND_UNBOUNDED}, .end = {BOUND_CURRENT}};

AstWindow parse_window(Parser *p) {
    AstWindow window = default_window;
    expect(p, "(");
    if (at_name(p) && !at(p, "partition") && !at_frame(p)) {
        p->bare_alias = p->token;
        window.base = parse_name(p);
    }
    if (take(p, "partition")) {
        expect(p, "by");
        window.partition = parse_expression_list(p);
        limit_count(p, window.partition.count, MAX_COLUMNS, "keys");
    }
    window.order = parse_order(p);
    if (at_frame(p))
        parse_frame(p, &window);
    expect(p, ")");
    return window;
}

/* Dialects differ on whether it stands inside the parentheses or after them. */
static void parse_null_treatment(Parser *p, AstCall *call) {
    static const char *const fetching[] = {"lag", "lead", "first_value", "last_value", "nth_value"};
    uint32_t position = here(p);
    bool ignores = take_phrase(p, "ignore nulls");
    if ((ignores || take_phrase(p, "respect nulls")) &&
        !text_is_among(text_of(call->name), fetching, COUNT_OF(fetching)))
        refuse_at(p, position, SQLSTATE_WRONG_OBJECT_TYPE,
                  "only lag, lead, first_value, last_value and nth_value take IGNORE NULLS or RESPECT NULLS");
    call->ignores_nulls |= ignores;
}

/* As in lead(abs(x) IGNORE NULLS), where it belongs to the outer call. */
static bool null_treatment_ends_argument(const Parser *p) {
    if (!at(p, "ignore") && !at(p, "respect"))
        return false;
    Parser ahead = *p;
    advance(&ahead);
    return take(&ahead, "nulls") && at(&ahead, ")");
}

static void parse_call_clauses(Parser *p, AstCall *call) {
    if (!null_treatment_ends_argument(p))
        parse_null_treatment(p, call);
    if (call->order.count == 0 && take_phrase(p, "within group (")) {
        call->within_group = true;
        call->order = parse_order(p);
        expect(p, call->order.count > 0 ? ")" : "order");
    }
    if (take_phrase(p, "filter (")) {
        expect(p, "where");
        call->filter = parse_expression(p);
        expect(p, ")");
    }
    if (take(p, "over")) {
        AstWindow window = default_window;
        if (at(p, "("))
            window = parse_window(p);
        else
            window.base = parse_name(p);
        call->over = KEEP(p, window);
    }
}

Ast *parse_call(Parser *p, const char *schema, AstName name) {
    AstCall call = {.schema = schema, .name = name.text};
    AstList args = {0};
    uint32_t outer = p->tallest;
    p->tallest = 0; /* So that it ends as the height of the tallest argument or clause. */
    expect(p, "(");
    if (!at(p, ")"))
        parse_arguments(p, &call, &args);
    parse_null_treatment(p, &call);
    expect(p, ")");
    parse_call_clauses(p, &call);
    uint32_t height = p->tallest + 1;
    p->tallest = outer;
    return ast_node(p,
                    (Ast){AST_CALL, .position = name.position, .height = height, .args = args, .call = KEEP(p, call)});
}
