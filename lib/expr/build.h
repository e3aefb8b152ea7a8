/* Makes nodes for the parser: settles how each operand is read, and folds what is constant. */
#pragma once

#include "expr/tree.h"

typedef struct {
    weir_expr *expr;
    weir_fields *fields;
    weir_error *error;
} weir_builder;

/* Fails with the message, its column and what stands there. Returns NULL. */
weir_node *weir_build_fail(weir_builder *builder, const char *at, const char *format, ...)
    WEIR_PRINTF(3);

/*
 * Adds a node like `draft`, which has its op, source, operands and payload. Any equality is
 * OP_EQUAL here. Returns NULL on failure.
 */
weir_node *weir_build(weir_builder *builder, weir_node draft);

/* Settles that the node is read as a number. */
bool weir_build_as_number(weir_builder *builder, weir_node *node);
