/* The forms in which `weir reference` writes out the tables of options, commands and metrics. */
#pragma once

#include "help.h"

void weir_write_markdown(weir_buffer *out);
void weir_write_metrics_page(weir_buffer *out);
void weir_write_man_page(weir_buffer *out);
void weir_write_bash_completions(weir_buffer *out);
void weir_write_zsh_completions(weir_buffer *out);
void weir_write_fish_completions(weir_buffer *out);

/* A character, and what a form writes in its place. A list of these ends with a zeroed one. */
typedef struct {
    char character;
    const char *replacement;
} weir_escape;

void weir_add_escaped(weir_buffer *out, const char *text, const weir_escape *escapes);
