#include "report.h"

#include "base/memory.h"
#include "files.h"
#include "logger.h"
#include "options/layer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define GAP 2

void weir_report_cell(weir_report *report, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        weir_exit_out_of_memory();
    va_end(arguments);

    weir_buffer cell = {0};
    weir_add_printable(&cell, weir_text_of(text));
    weir_strings_add(&report->cells, weir_buffer_text(&cell));
    weir_buffer_free(&cell);
    free(text);
}

static int characters_in(const char *cell)
{
    int count = 0;
    for (; *cell; cell++)
        count += (*cell & 0xc0) != 0x80;
    return count;
}

bool weir_report_print(weir_report *report, weir_error *error)
{
    const weir_strings cells = report->cells;
    size_t columns = strlen(report->alignment);
    int *widths = weir_alloc(columns, sizeof *widths);
    for (size_t i = 0; i < cells.count; i++)
        if (widths[i % columns] < characters_in(cells.items[i]))
            widths[i % columns] = characters_in(cells.items[i]);

    weir_buffer out = {0};
    int owed = 0; /* spaces, which are written only if something follows them */
    for (size_t i = 0; i < cells.count; i++) {
        size_t column = i % columns;
        int spare = widths[column] - characters_in(cells.items[i]);
        int before = report->alignment[column] == 'r' ? spare : 0;
        owed += before;
        if (cells.items[i][0]) {
            weir_buffer_printf(&out, "%*s%s", owed, "", cells.items[i]);
            owed = 0;
        }
        owed += spare - before + GAP;
        if (column + 1 == columns) {
            weir_buffer_add_byte(&out, '\n');
            owed = 0;
        }
    }
    bool good = weir_print(weir_buffer_text(&out), error);
    weir_buffer_free(&out);
    weir_strings_free(&report->cells);
    free(widths);
    return good;
}

bool weir_report_json(json_t *object, weir_error *error)
{
    bool good = weir_write_json("-", object, JSON_COMPACT, error);
    json_decref(object);
    return good;
}
