#include "format_json/format_json.h"

#include "base/memory.h"
#include "format_json/cut.h"
#include "format_json/escape.h"
#include "format_json/scanner.h"

#include <stdlib.h>

static weir_json_fill *const paths[WEIR_SIMD_COUNT] = {
    [WEIR_PORTABLE] = weir_json_fill_portable,
#if defined(__x86_64__)
    [WEIR_AVX2] = weir_json_fill_avx2,
    [WEIR_AVX512] = weir_json_fill_avx512,
#elif defined(__AARCH64EL__)
    [WEIR_NEON] = weir_json_fill_neon,
#endif
};

static void *scanner_new(const weir_shape *shape)
{
    weir_json_scanner *scanner = weir_alloc(1, sizeof *scanner);
    scanner->fill = paths[weir_simd_chosen()];
    scanner->keys = weir_keys_new(shape);
    weir_json_index_init(&scanner->index, scanner->keys, shape->fields.count);
    for (weir_note note = 0; note < WEIR_NOTE_COUNT; note++) {
        weir_buffer *prefix = &scanner->prefixes[note];
        weir_buffer_add_byte(prefix, ',');
        weir_json_quote(weir_text_of(shape->note_keys[note]), prefix);
        weir_buffer_add_byte(prefix, ':');
    }
    for (size_t decision = 0; decision < WEIR_COUNT(scanner->endings); decision++) {
        weir_buffer *ending = &scanner->endings[decision];
        weir_buffer_add(ending, weir_buffer_text(&scanner->prefixes[WEIR_NOTE_DECISION]));
        weir_buffer_printf(ending, "\"%s\"}", weir_decision_names[decision]);
    }
    return scanner;
}

static void scanner_free(void *state)
{
    weir_json_scanner *scanner = state;
    for (size_t i = 0; i < WEIR_COUNT(scanner->prefixes); i++)
        weir_buffer_free(&scanner->prefixes[i]);
    for (size_t i = 0; i < WEIR_COUNT(scanner->endings); i++)
        weir_buffer_free(&scanner->endings[i]);
    weir_buffer_free(&scanner->name);
    weir_json_index_free(&scanner->index);
    free(scanner->keys);
    free(scanner);
}

static void enter(void *state, const weir_piece *piece)
{
    (void)piece;
    weir_json_scanner *scanner = state;
    scanner->index.next = NULL;
}

const weir_format weir_format_json = {
    .name = "json",
    .extensions = ".jsonl .ndjson .json",
    .has_lines = true,
    .cutter_new = weir_json_cutter_new,
    .cutter_free = free,
    .cutter_restart = weir_json_cutter_restart,
    .cut = weir_json_cut,
    .scanner_new = scanner_new,
    .scanner_free = scanner_free,
    .enter = enter,
    .scan_stretch = weir_json_scan_stretch,
    .scan = weir_json_scan,
    .scan_message = weir_json_scan_message,
    .list_fields = weir_json_list_fields,
    .write = weir_json_write,
};
