/*
 * The compiled form of an expression, private to lib/expr.
 *
 *   source --token.c--> tokens --parse.c--> tree, typed and folded --eval.c--> number
 *
 * A field has no type until a record comes, so its use decides: it is read as a number in
 * arithmetic, as true or false in a condition, and as text beside a string or as a table's key.
 * The parser settles each use, so evaluation never asks what a node's type is.
 *
 * The tree is walked as it is. Most operands are constants or fields, which a node reads in line,
 * so there is about one dispatch for each operator, as in a bytecode, with no second compiler.
 */
#pragma once

#include "expr/expr.h"
#include "expr/table.h"

typedef enum {
    OP_NUMBER,
    OP_STRING,
    OP_FIELD,
    OP_TRUTH, /* a field, as a condition */
    OP_LOOKUP,
    OP_DEFAULT,
    OP_IF,
    OP_NEGATE,
    OP_ABS,
    OP_NOT,
    OP_AND,
    OP_OR,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_MIN,
    OP_MAX,
    OP_LESS,
    OP_AT_MOST,
    OP_MORE,
    OP_AT_LEAST,
    OP_EQUAL,       /* as numbers */
    OP_EQUAL_TEXT,  /* to a string */
    OP_EQUAL_FIELD, /* to another field: as ids, or as numbers with fractions */
} weir_op;

/* In the order in which they prevail when two sides of `==`, `??` or `if` differ. */
typedef enum {
    KIND_FIELD,
    KIND_NUMBER,
    KIND_CONDITION,
    KIND_TEXT
} weir_kind;

typedef struct weir_node weir_node;

struct weir_node {
    weir_op op;
    weir_kind kind;
    bool varies; /* it uses a field */
    union {
        double number;
        weir_text string;
        int slot;
        const weir_table *table;
    };
    weir_node *a, *b; /* the operands, or the branches of `if` */
    weir_node *condition;
    weir_text source; /* for messages */
    weir_node *older; /* links all of an expression's nodes */
};

struct weir_expr {
    weir_node *root;
    weir_node *newest;
    weir_table **tables;
    size_t table_count;
    char *source;
};

/* As weir_expr_eval. `values` may be NULL if the node uses no field. */
bool weir_node_eval(const weir_node *node, const weir_value *values, double *number,
                    weir_error *error);
