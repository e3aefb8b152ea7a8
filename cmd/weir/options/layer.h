/*
 * A layer is a weir_options that holds only what one place says, as words: the command line, a
 * config or a policy file. Layers are stacked by rank, and then resolved into typed members.
 */
#pragma once

#include "options/table.h"

#define WEIR_MAX_REPEATS 1024 /* of one option */

void weir_strings_add(weir_strings *strings, weir_text text);
void weir_strings_free(weir_strings *strings);

/* The option's one word in this layer, or else its default, which may be NULL. */
const char *weir_layer_word(const weir_options *layer, weir_option_id id);

/* Checks the word. It adds to a repeatable option, and else replaces what was there. */
bool weir_layer_give(weir_options *layer, const weir_option_info *option, const char *word,
                     weir_error *error);

/* Copies an option from a layer of lower rank, unless `upper` has it. */
void weir_layer_inherit(weir_options *upper, const weir_options *lower, weir_option_id id);

/* Likewise, each table. */
void weir_layer_inherit_tables(weir_options *upper, const weir_options *lower);

/* Likewise, the tables, the sources and every option that the command of `upper` takes. */
void weir_layer_stack(weir_options *upper, const weir_options *lower);

/* Each of these fills a zeroed layer. */
bool weir_layer_read_arguments(weir_options *layer, weir_strings arguments, weir_error *error);
bool weir_layer_read_config(weir_options *layer, const char *path, weir_error *error);
