#include "format_msgpack/format_msgpack.h"

#include "base/memory.h"
#include "format_msgpack/cut.h"
#include "format_msgpack/scanner.h"

#include <stdlib.h>

static void *scanner_new(const weir_shape *shape)
{
    weir_msgpack_scanner *scanner = weir_alloc(1, sizeof *scanner);
    scanner->shape = shape;
    scanner->digits = weir_alloc(WEIR_STRETCH * shape->fields.count, sizeof *scanner->digits);
    scanner->keys = weir_keys_new(shape);
    weir_msgpack_prepare(scanner);
    return scanner;
}

static void scanner_free(void *state)
{
    weir_msgpack_scanner *scanner = state;
    for (size_t i = 0; i < WEIR_COUNT(scanner->members); i++)
        weir_buffer_free(&scanner->members[i]);
    free(scanner->digits);
    free(scanner->keys);
    free(scanner);
}

const weir_format weir_format_msgpack = {
    .name = "msgpack",
    .extensions = ".msgpack .mpk .mp",
    .cutter_new = weir_msgpack_cutter_new,
    .cutter_free = free,
    .cutter_restart = weir_msgpack_cutter_restart,
    .cut = weir_msgpack_cut,
    .scanner_new = scanner_new,
    .scanner_free = scanner_free,
    .enter = weir_msgpack_enter,
    .scan_stretch = weir_msgpack_scan_stretch,
    .scan = weir_msgpack_scan,
    .scan_message = weir_msgpack_scan_message,
    .list_fields = weir_msgpack_list_fields,
    .write = weir_msgpack_write,
};
