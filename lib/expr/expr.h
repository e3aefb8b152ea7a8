/* Expressions over a record's fields, compiled once. docs/expressions.md has the language. */
#pragma once

#include "record/fields.h"
#include "record/value.h"

#include <jansson.h>

#define WEIR_MAX_EXPR_SIZE 8192
#define WEIR_MAX_EXPR_NESTING 256

typedef struct weir_expr weir_expr;

/*
 * Adds the fields that `source` uses to `fields`. `tables` is NULL, or an object of objects of
 * numbers, of which the expression copies what it needs. An error points at the place.
 */
weir_expr *weir_expr_compile(const char *source, const json_t *tables, weir_fields *fields,
                             weir_error *error);
void weir_expr_free(weir_expr *expr);

/* Whether it uses no field, and if so its value. */
bool weir_expr_constant(const weir_expr *expr, double *number);

/* The slot of the field if that is all there is to it, or else WEIR_NO_SLOT. */
int weir_expr_slot(const weir_expr *expr);

/* Gives a finite number, or an error that names the field and the cause. Any thread may call. */
bool weir_expr_eval(const weir_expr *expr, const weir_value *values, double *number,
                    weir_error *error);
