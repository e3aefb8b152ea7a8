/*
 * A failure leaves its message and yields 0, and the walk goes on: the first message stands, and
 * records that are fine pay for no checks between nodes.
 */
#include "base/number.h"
#include "base/utf8.h"
#include "expr/tree.h"

#include <math.h>
#include <strings.h>

/* Keeps buffers and rare cases out of the frame of the recursive walk. */
#define APART __attribute__((noinline))

typedef struct {
    const weir_value *values;
    weir_error *error;
    bool failed;
} walk;

static double compute(walk *w, const weir_node *node);

/* `fault` follows the node's source, as in: amount is missing. */
APART static double fail(walk *w, const weir_node *node, const char *fault)
{
    if (!w->failed)
        weir_fail(w->error, WEIR_BAD_RECORD, "%.*s %s",
                  node->source.size < 200 ? (int)node->source.size : 200, node->source.data, fault);
    w->failed = true;
    return 0;
}

APART static double convert(walk *w, const weir_node *field)
{
    double number;
    weir_error why;
    return weir_value_convert(&w->values[field->slot], &number, &why) ? number
                                                                      : fail(w, field, why.message);
}

static inline double number_of(walk *w, const weir_node *node)
{
    if (node->op == OP_NUMBER)
        return node->number;
    if (node->op != OP_FIELD)
        return compute(w, node);
    const weir_value *value = &w->values[node->slot];
    return value->type == WEIR_NUMBER && isfinite(value->number) ? value->number : convert(w, node);
}

static bool spells(weir_text text, const char *word)
{
    text = weir_text_strip(text);
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

APART static bool truth_of(walk *w, const weir_node *field)
{
    const weir_value *value = &w->values[field->slot];
    bool is_text = value->type == WEIR_STRING;
    if (value->type == WEIR_TRUE || (is_text && spells(value->text, "true")))
        return true;
    if (value->type == WEIR_FALSE || (is_text && spells(value->text, "false")))
        return false;
    return convert(w, field) != 0;
}

/* The node that `if` and `??` lead to. */
typedef struct {
    const weir_node *node;
    const double *entry; /* if the node is a lookup that has been made already */
} choice;

static choice choose(walk *w, const weir_node *node);

static double number_chosen(walk *w, choice chosen)
{
    return chosen.entry ? *chosen.entry : number_of(w, chosen.node);
}

static weir_text text_of(walk *w, choice chosen, char scratch[WEIR_SPELLING_SIZE])
{
    const weir_node *node = chosen.node;
    if (node->op == OP_STRING)
        return node->string;
    if (node->op != OP_FIELD)
        return (weir_text){scratch, weir_number_format(number_chosen(w, chosen) + 0.0, scratch)};
    const weir_value *value = &w->values[node->slot];
    if (value->type == WEIR_ABSENT || value->type >= WEIR_MOMENT)
        fail(w, node, value->type == WEIR_ABSENT ? "is missing" : "is neither text nor a number");
    else if (!weir_value_blank(value))
        return weir_value_spelling(value, scratch);
    return WEIR_TEXT("");
}

/* Nearly all text is a constant, or a field that is spelled as it stands. */
static inline weir_text text_at(walk *w, const weir_node *node, char scratch[WEIR_SPELLING_SIZE])
{
    if (node->op == OP_STRING)
        return node->string;
    if (node->op == OP_FIELD && weir_value_is_word(&w->values[node->slot]))
        return w->values[node->slot].text;
    return text_of(w, choose(w, node), scratch);
}

static bool is_blank_field(const walk *w, const weir_node *node)
{
    return (node->op == OP_FIELD || node->op == OP_TRUTH) &&
           weir_value_blank(&w->values[node->slot]);
}

/* The left side of `??`, with no node if it has no value. Nothing is worked out twice. */
static choice try_first(walk *w, const weir_node *node)
{
    choice chosen = choose(w, node);
    if (chosen.entry || chosen.node->op != OP_LOOKUP)
        return is_blank_field(w, chosen.node) ? (choice){0} : chosen;
    char scratch[WEIR_SPELLING_SIZE];
    choice key = choose(w, chosen.node->a);
    if (!is_blank_field(w, key.node))
        chosen.entry = weir_table_find(chosen.node->table, text_of(w, key, scratch));
    return chosen.entry ? chosen : (choice){0};
}

static choice choose(walk *w, const weir_node *node)
{
    while (node->op == OP_IF || node->op == OP_DEFAULT) {
        if (node->op == OP_IF) {
            node = number_of(w, node->condition) != 0 ? node->a : node->b;
            continue;
        }
        choice first = try_first(w, node->a);
        if (first.node)
            return first;
        node = node->b;
    }
    return (choice){.node = node};
}

APART static double fail_to_find(walk *w, const weir_node *lookup, weir_text key)
{
    weir_error why;
    char shown[WEIR_EXCERPT_SIZE];
    weir_fail(&why, WEIR_BAD_RECORD, "is \"%s\", which the table %s lacks",
              weir_utf8_excerpt(key, shown), weir_table_name(lookup->table));
    return fail(w, lookup->a, why.message);
}

APART static double look_up(walk *w, const weir_node *node)
{
    char scratch[WEIR_SPELLING_SIZE];
    weir_text key = text_at(w, node->a, scratch);
    const double *found = weir_table_find(node->table, key);
    return found ? *found : fail_to_find(w, node, key);
}

APART static bool equal_as_text(walk *w, const weir_node *node)
{
    char one[WEIR_SPELLING_SIZE], other[WEIR_SPELLING_SIZE];
    weir_text a = text_at(w, node->a, one);
    weir_text b = text_at(w, node->b, other);
    return node->op == OP_EQUAL_TEXT ? weir_text_equal(a, b) : weir_same_value(a, b);
}

static inline double finite_result(walk *w, const weir_node *node, double result)
{
    return isfinite(result) ? result : fail(w, node, "is too large");
}

static inline double combine(walk *w, const weir_node *node)
{
    double a = number_of(w, node->a);
    double b = number_of(w, node->b);
    switch (node->op) {
    case OP_ADD:
        return finite_result(w, node, a + b);
    case OP_SUBTRACT:
        return finite_result(w, node, a - b);
    case OP_MULTIPLY:
        return finite_result(w, node, a * b);
    case OP_DIVIDE:
        return b == 0 ? fail(w, node, "divides by zero") : finite_result(w, node, a / b);
    case OP_MIN:
        return b < a ? b : a;
    case OP_MAX:
        return b > a ? b : a;
    case OP_LESS:
        return a < b;
    case OP_AT_MOST:
        return a <= b;
    case OP_MORE:
        return a > b;
    case OP_AT_LEAST:
        return a >= b;
    default:
        return a == b;
    }
}

static double compute(walk *w, const weir_node *node)
{
    if (node->op >= OP_ADD && node->op <= OP_EQUAL)
        return combine(w, node);
    switch (node->op) {
    case OP_TRUTH:
        return truth_of(w, node);
    case OP_LOOKUP:
        return look_up(w, node);
    case OP_DEFAULT:
    case OP_IF:
        return number_chosen(w, choose(w, node));
    case OP_NEGATE:
        return -number_of(w, node->a);
    case OP_ABS:
        return fabs(number_of(w, node->a));
    case OP_NOT:
        return number_of(w, node->a) == 0;
    case OP_AND:
        return number_of(w, node->a) != 0 && number_of(w, node->b) != 0;
    case OP_OR:
        return number_of(w, node->a) != 0 || number_of(w, node->b) != 0;
    default:
        return equal_as_text(w, node);
    }
}

bool weir_node_eval(const weir_node *node, const weir_value *values, double *number,
                    weir_error *error)
{
    walk w = {.values = values, .error = error};
    *number = number_of(&w, node);
    return !w.failed;
}

bool weir_expr_eval(const weir_expr *expr, const weir_value *values, double *number,
                    weir_error *error)
{
    return weir_node_eval(expr->root, values, number, error);
}
