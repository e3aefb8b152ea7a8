/* Precedence climbing. Each parse function returns its node, or NULL with the error filled. */
#include "base/memory.h"
#include "base/number.h"
#include "expr/build.h"
#include "expr/token.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    weir_builder build;
    const json_t *tables;
    weir_token token;
    const char *done; /* the end of the token before it */
    int depth;
} parser;

typedef enum {
    BINDS_OR = 1,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_DEFAULT
} binding;

typedef struct {
    const char *spelling;
    weir_op op;
    binding binds;
    bool negated;
} infix;

static const infix infixes[] = {
    {"or", OP_OR, BINDS_OR, false},
    {"and", OP_AND, BINDS_AND, false},
    {"==", OP_EQUAL, BINDS_COMPARISON, false},
    {"!=", OP_EQUAL, BINDS_COMPARISON, true},
    {"<", OP_LESS, BINDS_COMPARISON, false},
    {"<=", OP_AT_MOST, BINDS_COMPARISON, false},
    {">", OP_MORE, BINDS_COMPARISON, false},
    {">=", OP_AT_LEAST, BINDS_COMPARISON, false},
    {"+", OP_ADD, BINDS_SUM, false},
    {"-", OP_SUBTRACT, BINDS_SUM, false},
    {"*", OP_MULTIPLY, BINDS_PRODUCT, false},
    {"/", OP_DIVIDE, BINDS_PRODUCT, false},
    {"??", OP_DEFAULT, BINDS_DEFAULT, false},
};

static weir_node *parse(parser *p, binding least);

static void move_to(parser *p, const char *at)
{
    p->done = at;
    p->token = weir_token_at(at);
}

static void advance(parser *p)
{
    move_to(p, p->token.text.data + p->token.text.size);
}

static bool is(weir_token token, const char *spelling)
{
    return token.text.size == strlen(spelling) &&
           strncasecmp(token.text.data, spelling, token.text.size) == 0;
}

static bool skip(parser *p, const char *spelling)
{
    bool found = is(p->token, spelling);
    if (found)
        advance(p);
    return found;
}

static const char *hint_for(weir_token token)
{
    static const char *const hints[][2] = {
        {"=", "; equality is =="},
        {"&", "; write and"},
        {"|", "; write or"},
        {"!", "; write not"},
        {"?", "; write if(condition, a, b)"},
        {"%", "; write 2% as 0.02"},
        {",", "; numbers have a decimal point and no commas"},
    };
    for (size_t i = 0; i < WEIR_COUNT(hints); i++)
        if (is(token, hints[i][0]))
            return hints[i][1];
    return token.type == TOKEN_NAME ? "; a field's name with spaces goes in `backquotes`" : "";
}

static weir_node *expected(parser *p, const char *what, const char *hint)
{
    if (p->token.type == TOKEN_UNCLOSED)
        return weir_build_fail(&p->build, p->token.text.data, "this quote is not closed");
    return weir_build_fail(&p->build, p->token.text.data, "expected %s%s", what, hint);
}

/* Parses up to and past `closing`, which `what` describes. */
static weir_node *parse_until(parser *p, const char *closing, const char *what)
{
    weir_node *node = parse(p, BINDS_OR);
    if (!node || skip(p, closing))
        return node;
    return expected(p, what, is(p->token, ",") ? "" : hint_for(p->token));
}

/* The node spans from `start` to what has been read. */
static weir_node *make(parser *p, const char *start, weir_node draft)
{
    draft.source = (weir_text){start, (size_t)(p->done - start)};
    return weir_build(&p->build, draft);
}

static weir_node *make_unary(parser *p, const char *start, weir_op op, weir_node *operand)
{
    return operand ? make(p, start, (weir_node){.op = op, .a = operand}) : NULL;
}

static weir_node *parse_if(parser *p, const char *start)
{
    weir_node draft = {.op = OP_IF};
    if (!(draft.condition = parse_until(p, ",", "a comma, as in if(condition, a, b)")) ||
        !(draft.a = parse_until(p, ",", "a comma, as in if(condition, a, b)")) ||
        !(draft.b = parse_until(p, ")", "a ), as in if(condition, a, b)")))
        return NULL;
    return make(p, start, draft);
}

static weir_node *parse_extreme(parser *p, const char *start, weir_op op)
{
    weir_node *node = parse_until(p, ",", "a comma, since min and max take two values or more");
    while (node) {
        weir_node *next = parse(p, BINDS_OR);
        bool closed = next && skip(p, ")");
        node = next ? make(p, start, (weir_node){.op = op, .a = node, .b = next}) : NULL;
        if (closed || !node)
            break;
        if (!skip(p, ","))
            return expected(p, "a comma or a )", hint_for(p->token));
    }
    return node;
}

static weir_node *parse_call(parser *p, weir_token name)
{
    const char *start = name.text.data;
    if (is(name, "if"))
        return parse_if(p, start);
    if (is(name, "abs"))
        return make_unary(p, start, OP_ABS, parse_until(p, ")", "a ), since abs takes one value"));
    if (is(name, "min") || is(name, "max"))
        return parse_extreme(p, start, is(name, "min") ? OP_MIN : OP_MAX);
    return weir_build_fail(&p->build, start,
                           "unknown function; there are min, max, abs and if. A field's name with "
                           "brackets goes in `backquotes`");
}

/* Each table is copied once, however often it is used. */
static const weir_table *table_named(parser *p, weir_text name)
{
    weir_expr *expr = p->build.expr;
    if (name.data[0] == '`')
        name = (weir_text){name.data + 1, name.size - 2};
    for (size_t i = 0; i < expr->table_count; i++)
        if (weir_text_equal(name, weir_text_of(weir_table_name(expr->tables[i]))))
            return expr->tables[i];
    const json_t *entries = json_object_getn(p->tables, name.data, name.size);
    if (!entries)
        return NULL;
    expr->tables = weir_resize(expr->tables, expr->table_count + 1, sizeof(weir_table *));
    return expr->tables[expr->table_count++] = weir_table_new(name, entries);
}

static weir_node *parse_field(parser *p, weir_token name)
{
    const char *start = name.text.data;
    if (is(name, "nan") || is(name, "inf") || is(name, "infinity") || is(name, "null"))
        return weir_build_fail(&p->build, start,
                               "expected a finite number; a field of this name goes in "
                               "`backquotes`, and ?? stands in for one that is missing");
    move_to(p, weir_path_end(name));
    if (is(p->token, "["))
        return weir_build_fail(&p->build, start,
                               "no table of this name is under the config's "
                               "\"tables\"");
    weir_node draft = {.op = OP_FIELD, .kind = KIND_FIELD};
    weir_error why;
    weir_text path = {start, (size_t)(p->done - start)};
    if (!weir_fields_add(p->build.fields, path, false, &draft.slot, &why))
        return weir_build_fail(&p->build, start, "%s", why.message);
    return make(p, start, draft);
}

static weir_node *parse_name(parser *p, weir_token name)
{
    const char *start = name.text.data;
    if (is(name, "true") || is(name, "false"))
        return make(
            p, start,
            (weir_node){.op = OP_NUMBER, .kind = KIND_CONDITION, .number = is(name, "true")});
    if (skip(p, "("))
        return parse_call(p, name);
    const weir_table *table = is(p->token, "[") ? table_named(p, name.text) : NULL;
    if (!table)
        return parse_field(p, name);
    advance(p);
    weir_node *key = parse_until(p, "]", "a ]");
    return key ? make(p, start, (weir_node){.op = OP_LOOKUP, .table = table, .a = key}) : NULL;
}

static const infix *infix_at(weir_token token)
{
    for (size_t i = 0; i < WEIR_COUNT(infixes); i++)
        if (is(token, infixes[i].spelling))
            return &infixes[i];
    return NULL;
}

static weir_node *parse_word(parser *p)
{
    weir_token token = p->token;
    const char *start = token.text.data;
    advance(p);
    if (token.type == TOKEN_NAME)
        return parse_name(p, token);
    if (token.type == TOKEN_STRING) {
        /* Spelt as a field's value would be, so that "41.0" is equal to itself. It points into the
         * source. */
        weir_value value = {.type = WEIR_STRING, .text = {start + 1, token.text.size - 2}};
        weir_text string = weir_value_spelling(&value, (char[WEIR_SPELLING_SIZE]){0});
        return make(p, start, (weir_node){.op = OP_STRING, .kind = KIND_TEXT, .string = string});
    }
    weir_node draft = {.op = OP_NUMBER, .kind = KIND_NUMBER};
    if (!weir_number_parse(token.text, &draft.number) || !isfinite(draft.number))
        return weir_build_fail(&p->build, start, "expected a finite number, such as 1.5 or 2e3");
    return make(p, start, draft);
}

static weir_node *parse_operand(parser *p, binding least)
{
    const char *start = p->token.text.data;
    if (skip(p, "("))
        return parse_until(p, ")", "a )");
    if (skip(p, "-"))
        return make_unary(p, start, OP_NEGATE, parse(p, BINDS_SIGN));
    if (skip(p, "+"))
        return parse(p, BINDS_SIGN);
    if (least <= BINDS_NOT && skip(p, "not"))
        return make_unary(p, start, OP_NOT, parse(p, BINDS_NOT));
    if (is(p->token, "not"))
        return expected(p, "a value", "; put \"not ...\" in parentheses here");
    weir_token_type type = p->token.type;
    if (type == TOKEN_NUMBER || type == TOKEN_STRING || (type == TOKEN_NAME && !infix_at(p->token)))
        return parse_word(p);
    return expected(p, "a number, a field or a (", is(p->token, "!") ? hint_for(p->token) : "");
}

/* Parses an operand, and the operators after it that bind at least as tightly as `least`. */
static weir_node *parse(parser *p, binding least)
{
    const char *start = p->token.text.data;
    if (p->depth++ > WEIR_MAX_EXPR_NESTING)
        return weir_build_fail(&p->build, start, "nested more than %d deep", WEIR_MAX_EXPR_NESTING);
    weir_node *left = parse_operand(p, least);
    const infix *next;
    for (bool compared = false; left && (next = infix_at(p->token)) && next->binds >= least;) {
        if (compared && next->binds == BINDS_COMPARISON)
            return weir_build_fail(&p->build, p->token.text.data,
                                   "comparisons do not chain; write a < b and b < c");
        compared = next->binds == BINDS_COMPARISON;
        advance(p);
        /* `??` groups to the right, so that evaluation is a loop down the chain. */
        weir_node *right = parse(p, next->op == OP_DEFAULT ? next->binds : next->binds + 1);
        left = right ? make(p, start, (weir_node){.op = next->op, .a = left, .b = right}) : NULL;
        if (next->negated)
            left = make_unary(p, start, OP_NOT, left);
    }
    p->depth--;
    return left;
}

weir_expr *weir_expr_compile(const char *source, const json_t *tables, weir_fields *fields,
                             weir_error *error)
{
    if (strnlen(source, WEIR_MAX_EXPR_SIZE + 1) > WEIR_MAX_EXPR_SIZE) {
        weir_fail(error, WEIR_BAD_USAGE, "the expression is too long: the limit is %d bytes",
                  WEIR_MAX_EXPR_SIZE);
        return NULL;
    }
    weir_expr *expr = weir_alloc(1, sizeof *expr);
    expr->source = weir_strdup(source);
    parser p = {.build = {expr, fields, error}, .tables = tables};
    move_to(&p, expr->source);
    expr->root = parse(&p, BINDS_OR);
    if (expr->root && p.token.type != TOKEN_END)
        expr->root = expected(&p, "an operator or the end", hint_for(p.token));
    if (expr->root && weir_build_as_number(&p.build, expr->root))
        return expr;
    weir_expr_free(expr);
    return NULL;
}

void weir_expr_free(weir_expr *expr)
{
    if (!expr)
        return;
    while (expr->newest) {
        weir_node *node = expr->newest;
        expr->newest = node->older;
        free(node);
    }
    for (size_t i = 0; i < expr->table_count; i++)
        weir_table_free(expr->tables[i]);
    free(expr->tables);
    free(expr->source);
    free(expr);
}

bool weir_expr_constant(const weir_expr *expr, double *number)
{
    if (expr->root->op == OP_NUMBER)
        *number = expr->root->number;
    return expr->root->op == OP_NUMBER;
}

int weir_expr_slot(const weir_expr *expr)
{
    return expr->root->op == OP_FIELD ? expr->root->slot : WEIR_NO_SLOT;
}
