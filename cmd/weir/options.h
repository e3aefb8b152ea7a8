/*
 * What the user asked for. options.def declares the members. Each takes its value from the first of
 * these to have one: the command line, the config, the policy file, the default.
 */
#pragma once

#include "base/buffer.h"
#include "policy/settings.h"

#include <jansson.h>

typedef struct {
    char **items;
    size_t count;
} weir_strings;

typedef struct {
    weir_window_setting items[WEIR_MAX_WINDOWS];
    size_t count;
} weir_window_list;

#define WEIR_NO_CHOICE (-1)

/* The types of options, and what one holds if it has no value and no default. */
#define WEIR_HOLDS_FLAG bool                /* false */
#define WEIR_HOLDS_TEXT const char *        /* NULL */
#define WEIR_HOLDS_WORD const char *        /* NULL; one of its choices */
#define WEIR_HOLDS_CHOICE int               /* WEIR_NO_CHOICE; an index into its choices */
#define WEIR_HOLDS_LIST weir_strings        /* empty; the option may be repeated */
#define WEIR_HOLDS_NUMBER double            /* NaN */
#define WEIR_HOLDS_SHARE double             /* NaN; written as 0.01 or 1% */
#define WEIR_HOLDS_COUNT int64_t            /* 0 */
#define WEIR_HOLDS_SIZE size_t              /* 0; bytes, written as 512M */
#define WEIR_HOLDS_SPAN weir_span           /* zeroed */
#define WEIR_HOLDS_WINDOWS weir_window_list /* empty */
#define WEIR_HOLDS_BUDGET weir_allowance    /* zeroed */

typedef enum {
    WEIR_DELIVERY_EXACTLY_ONCE,
    WEIR_DELIVERY_AT_LEAST_ONCE
} weir_delivery;

typedef enum {
    WEIR_LOG_AS_TEXT,
    WEIR_LOG_AS_JSON
} weir_log_format;

typedef enum {
#define COMMAND(name, ...) WEIR_COMMAND_##name,
#include "commands.def"
    WEIR_COMMAND_COUNT
} weir_command_id;

typedef enum {
#define OPTION(group, type, member, ...) WEIR_OPTION_##member,
#include "options.def"
    WEIR_OPTION_COUNT
} weir_option_id;

/* An option as it was written. No words: it was not given. */
typedef struct {
    weir_strings words;
    bool saved; /* they come from the policy file */
} weir_given;

/* It owns all that it points to. Its members stand in the order of the manual. */
typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding) */
    weir_command_id command;
    bool command_named;    /* as opposed to `run` being implied */
    weir_strings operands; /* or, for a command that reads sources, the config's `sources` */
    json_t *tables;        /* for expressions, or NULL */
    json_t *policy;        /* the policy file's, for weir_policy_from_json; or NULL */

#define OPTION(group, type, member, ...) WEIR_HOLDS_##type member;
#include "options.def"

    weir_given given[WEIR_OPTION_COUNT];
    weir_strings arguments; /* the command line, from which a reload starts */
} weir_options;

/* Whether the user or the policy file set it, as in WEIR_GIVEN(options, horizon). */
#define WEIR_GIVEN(options, member) ((options)->given[WEIR_OPTION_##member].words.count > 0)

/* Reads what follows the program's name, and the config and policy file that it names. */
weir_options *weir_options_parse(char *const *arguments, size_t count, weir_error *error);
void weir_options_free(weir_options *options);

/* As far as the command line alone can be read, so that even a bad option is logged as asked. */
weir_log_format weir_options_log_format(weir_strings arguments);

/* Reads them all anew. Fails, and names the option, if one has changed that needs a restart. */
weir_options *weir_options_reload(const weir_options *running, weir_error *error);
