/* The words of an expression. */
#pragma once

#include "base/text.h"

typedef enum {
    TOKEN_END,
    TOKEN_NUMBER,  /* digits and all that clings to them, which may not parse */
    TOKEN_STRING,  /* with its quotes */
    TOKEN_NAME,    /* a word, or a path up to its first bracket */
    TOKEN_SYMBOL,  /* an operator, a bracket or a stray character */
    TOKEN_UNCLOSED /* a quote with no partner */
} weir_token_type;

typedef struct {
    weir_token_type type;
    weir_text text;
} weir_token;

/* The first token of the string at `at`. */
weir_token weir_token_at(const char *at);

/* The end of the whole path that `name` starts, with its indices, as in a[0].b. */
const char *weir_path_end(weir_token name);
