/* Tells what an input is, from its name or its first bytes. */
#pragma once

#include "engine/format.h"

/* The formats to choose from: a list that ends in NULL. */
typedef const weir_format *const *weir_formats;

/* Each gives NULL if there is none. */
const weir_format *weir_format_named(weir_formats formats, const char *name);
const weir_format *weir_format_of_path(weir_formats formats, const char *path);

typedef enum {
    WEIR_SNIFF_MORE, /* too few bytes to tell */
    WEIR_SNIFF_DONE,
    WEIR_SNIFF_REFUSED /* it is compressed, say; the error tells how to feed it */
} weir_sniff;

/* Looks for the mark of a kind of file that no format reads. */
weir_sniff weir_sniff_foreign(weir_text head, bool last, weir_error *error);

/* Names the format of an input whose records have the field `key`; NULL if it needs more bytes. */
const char *weir_sniff_format(weir_text head, bool last, const char *key);
