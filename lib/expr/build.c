#include "expr/build.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>

weir_node *weir_build_fail(weir_builder *builder, const char *at, const char *format, ...)
{
    char fault[sizeof builder->error->message], shown[WEIR_EXCERPT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);

    size_t column = 1;
    for (const char *c = builder->expr->source; c < at; c++)
        column += (*c & 0xc0) != 0x80;
    if (*at)
        weir_fail(builder->error, WEIR_BAD_USAGE, "column %zu, at \"%s\": %s", column,
                  weir_utf8_excerpt(weir_text_of(at), shown), fault);
    else
        weir_fail(builder->error, WEIR_BAD_USAGE, "column %zu, at the end: %s", column, fault);
    return NULL;
}

static bool fold(weir_builder *builder, weir_node *node)
{
    double number;
    weir_error why;
    if (!weir_node_eval(node, NULL, &number, &why))
        return weir_build_fail(builder, node->source.data, "%s", why.message);
    *node = (weir_node){.op = OP_NUMBER,
                        .kind = node->kind,
                        .number = number,
                        .source = node->source,
                        .older = node->older};
    return true;
}

static bool read_as(weir_builder *builder, weir_node *node, weir_op field_op)
{
    if (node->op == OP_IF || node->op == OP_DEFAULT)
        return read_as(builder, node->a, field_op) && read_as(builder, node->b, field_op);
    if (node->op == OP_STRING)
        return weir_build_fail(builder, node->source.data,
                               "expected a number, not a string; a field's name goes in "
                               "`backquotes`");
    if (node->op == OP_FIELD) {
        node->op = field_op;
        builder->fields->items[node->slot].numeric = true;
    }
    return true;
}

/*
 * Settles that the node's number is needed, with fields read by `field_op`: OP_FIELD or OP_TRUTH.
 * Only now can it be folded, since before `??` a missing key is no fault.
 */
static bool settle(weir_builder *builder, weir_node *node, weir_op field_op)
{
    return read_as(builder, node, field_op) && (node->varies || fold(builder, node));
}

bool weir_build_as_number(weir_builder *builder, weir_node *node)
{
    return settle(builder, node, OP_FIELD);
}

static weir_kind prevailing_kind(const weir_node *node)
{
    return node->a->kind > node->b->kind ? node->a->kind : node->b->kind;
}

/* A condition in one branch is only a 0 or a 1, and does not make the other branch a condition. */
static weir_kind kind_of_branches(const weir_node *node)
{
    weir_kind kind = prevailing_kind(node);
    return kind == KIND_CONDITION ? KIND_NUMBER : kind;
}

static bool settle_equality(weir_builder *builder, weir_node *node)
{
    weir_kind kind = prevailing_kind(node);
    if (kind == KIND_TEXT || kind == KIND_FIELD) {
        node->op = kind == KIND_TEXT ? OP_EQUAL_TEXT : OP_EQUAL_FIELD;
        return true;
    }
    weir_op field_op = kind == KIND_CONDITION ? OP_TRUTH : OP_FIELD;
    return settle(builder, node->a, field_op) && settle(builder, node->b, field_op);
}

/* Gives an operator its kind, and settles its operands. */
static bool check(weir_builder *builder, weir_node *node)
{
    switch (node->op) {
    case OP_LOOKUP:
        node->kind = KIND_NUMBER;
        return true;
    case OP_DEFAULT:
        node->kind = kind_of_branches(node);
        return node->a->op == OP_FIELD || node->a->op == OP_LOOKUP || node->a->op == OP_DEFAULT ||
               weir_build_fail(builder, node->source.data,
                               "only a field or a table's entry can stand before ??");
    case OP_IF:
        node->kind = kind_of_branches(node);
        return settle(builder, node->condition, OP_TRUTH);
    case OP_NOT:
    case OP_AND:
    case OP_OR:
        node->kind = KIND_CONDITION;
        return settle(builder, node->a, OP_TRUTH) &&
               (!node->b || settle(builder, node->b, OP_TRUTH));
    case OP_EQUAL:
        node->kind = KIND_CONDITION;
        return settle_equality(builder, node);
    default:
        node->kind = node->op >= OP_LESS ? KIND_CONDITION : KIND_NUMBER;
        return weir_build_as_number(builder, node->a) &&
               (!node->b || weir_build_as_number(builder, node->b));
    }
}

static bool varies(const weir_node *node)
{
    return node && node->varies;
}

weir_node *weir_build(weir_builder *builder, weir_node draft)
{
    weir_node *node = weir_alloc(1, sizeof *node);
    *node = draft;
    node->varies =
        node->op == OP_FIELD || varies(node->a) || varies(node->b) || varies(node->condition);
    node->older = builder->expr->newest;
    builder->expr->newest = node;
    return !node->a || check(builder, node) ? node : NULL;
}
