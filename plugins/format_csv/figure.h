/* Numbers as spreadsheets show them: 1,234.50 or 1.234,50 € or 12.5% or ($20.00). */
#pragma once

#include "base/buffer.h"
#include "record/value.h"

/* The decimal mark of a cell that can be read in one way only: '.' or ','; or else NUL. */
char weir_csv_mark_of(weir_text content, weir_buffer *scratch);

/*
 * Reads a cell that should be a number. `mark` is the decimal mark that other cells have shown, or
 * NUL. The value may point into `scratch`, as may `content`.
 */
weir_value weir_csv_figure(weir_text content, char separator, char mark, weir_buffer *scratch);
