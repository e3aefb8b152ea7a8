/*
 * The quick way through ordinary rows. Vectors mark the ends of cells in a window of text, so that
 * a row's used cells are found by their numbers and the others are never touched:
 *
 *   text    7,"a,b",0.25\n8,c,0.5\n
 *   ends    .1.....1.... 1.1.1... 1
 *
 * Counting quotes finds these ends only if each quote is regular: it opens a cell, closes one or is
 * doubled. A row with any other, with the wrong number of cells or with a used cell that is out of
 * the ordinary is left to the walk of row.h, which defines what is right.
 */
#pragma once

#include "engine/format.h"
#include "format_csv/row.h"

#define WEIR_CSV_WINDOW ((size_t)8 << 10) /* with its lists, it fits the first-level cache */
#define WEIR_CSV_LIST (WEIR_CSV_WINDOW + 128)

typedef struct weir_csv_scanner weir_csv_scanner;

typedef struct {
    const char *text;
    const char *next;         /* the row that the two places below are at, or NULL */
    const uint16_t *row_end;  /* in `row_ends` */
    const uint16_t *cell_end; /* in `cell_ends`: that of the row before */
    const uint16_t *cell_limit;
    size_t doubt; /* no row that reaches this place can be trusted */
    size_t reach; /* how many rows to try for the next stretch */
    uint64_t digits[WEIR_CSV_WINDOW / 64 + 2];
    uint16_t row_ends[WEIR_CSV_LIST];
    uint16_t cell_ends[WEIR_CSV_LIST];
} weir_csv_index;

/* The functions that are compiled for each path of base/simd.h. */
typedef struct {
    /* The size of the first rows that are whole, have regular quotes and cannot be a header. */
    size_t (*skim)(weir_text text, weir_csv_dialect dialect, weir_text key);
    void (*scan_stretch)(weir_csv_scanner *scanner, weir_cursor *cursor, weir_stretch *stretch);
} weir_csv_path;

extern const weir_csv_path weir_csv_neon, weir_csv_avx2, weir_csv_avx512;

const weir_csv_path *weir_csv_path_chosen(void);

/* Finds the index's place again, if it can, after rows that were walked. */
void weir_csv_index_follow(weir_csv_index *index, const weir_cursor *cursor);
