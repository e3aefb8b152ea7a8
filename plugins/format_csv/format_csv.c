#include "format_csv/format_csv.h"

#include "base/memory.h"
#include "format_csv/cut.h"
#include "format_csv/scanner.h"

#include <stdlib.h>

static void *scanner_new(const weir_shape *shape, char separator)
{
    weir_csv_scanner *scanner = weir_alloc(1, sizeof *scanner);
    scanner->shape = shape;
    scanner->path = weir_csv_path_chosen();
    scanner->separator = separator;
    scanner->key = weir_csv_name_of(&shape->fields.items[shape->key_slot], &scanner->key_bytes);
    return scanner;
}

static void scanner_free(void *state)
{
    weir_csv_scanner *scanner = state;
    for (size_t i = 0; i < WEIR_COUNT(scanner->strings); i++)
        weir_buffer_free(&scanner->strings[i]);
    weir_buffer_free(&scanner->key_bytes);
    weir_buffer_free(&scanner->scratch);
    weir_buffer_free(&scanner->own_heading);
    weir_csv_layout_free(scanner->own);
    free(scanner->cells);
    free(scanner->note_of);
    free(scanner);
}

static void scan_stretch(void *state, weir_cursor *cursor, weir_stretch *stretch)
{
    weir_csv_scanner *scanner = state;
    scanner->path->scan_stretch(scanner, cursor, stretch);
}

static void *csv_cutter_new(const weir_shape *shape)
{
    return weir_csv_cutter_new(shape, ',');
}

static void *tsv_cutter_new(const weir_shape *shape)
{
    return weir_csv_cutter_new(shape, '\t');
}

static void *csv_scanner_new(const weir_shape *shape)
{
    return scanner_new(shape, ',');
}

static void *tsv_scanner_new(const weir_shape *shape)
{
    return scanner_new(shape, '\t');
}

#define SHARED_MEMBERS                                                                             \
    .has_lines = true, .cutter_free = weir_csv_cutter_free,                                        \
    .cutter_restart = weir_csv_cutter_restart, .cut = weir_csv_cut, .scanner_free = scanner_free,  \
    .enter = weir_csv_enter, .scan_stretch = scan_stretch, .scan = weir_csv_scan,                  \
    .scan_message = weir_csv_scan_message, .list_fields = weir_csv_list_fields,                    \
    .write_heading = weir_csv_write_heading, .write = weir_csv_write

const weir_format weir_format_csv = {
    .name = "csv",
    .extensions = ".csv .psv",
    .cutter_new = csv_cutter_new,
    .scanner_new = csv_scanner_new,
    SHARED_MEMBERS,
};

const weir_format weir_format_tsv = {
    .name = "tsv",
    .extensions = ".tsv .tab",
    .cutter_new = tsv_cutter_new,
    .scanner_new = tsv_scanner_new,
    SHARED_MEMBERS,
};
