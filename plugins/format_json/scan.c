#include "format_json/cut.h"
#include "format_json/scanner.h"

static weir_scan end_record(const weir_json_finds *finds, weir_record *record, weir_error *error)
{
    record->form |= finds->has_notes ? WEIR_JSON_HAS_NOTES : 0;
    if (!finds->twice)
        return WEIR_SCAN_RECORD;
    weir_fail(error, WEIR_BAD_RECORD, "%s stands twice in the record (a duplicate key)",
              finds->twice);
    return WEIR_SCAN_UNUSABLE;
}

static weir_scan malformed(weir_text bytes, const char *at, const char *fault, weir_error *error)
{
    if (at == bytes.data + bytes.size)
        weir_fail(error, WEIR_BAD_RECORD, "malformed JSON: the record ends too early");
    else
        weir_fail(error, WEIR_BAD_RECORD, "malformed JSON at byte %td: %s", at - bytes.data + 1,
                  fault);
    return WEIR_SCAN_BROKEN;
}

/* Scans `record->bytes` with the walk, which takes any text. */
static weir_scan walk_record(weir_json_scanner *scanner, weir_record *record, weir_value *values,
                             weir_error *error)
{
    weir_text *bytes = &record->bytes;
    if (bytes->size > WEIR_MAX_RECORD) {
        bytes->size = WEIR_MAX_RECORD; /* just as when the cutter meets it */
        record->form = 0;
        weir_json_too_long(error);
        return WEIR_SCAN_BROKEN;
    }
    /* Files that were joined have a BOM in the middle. */
    weir_text bom = WEIR_JSON_BOM;
    if (bytes->size >= bom.size && memcmp(bytes->data, bom.data, bom.size) == 0)
        *bytes = (weir_text){bytes->data + bom.size, bytes->size - bom.size};

    weir_json_finds *finds = &scanner->index.finds;
    weir_json_walk walk = {.end = bytes->data + bytes->size, .finds = finds};
    const char *start = weir_json_skip_space(bytes->data, walk.end);
    if (start == walk.end)
        return WEIR_SCAN_END;
    for (size_t slot = 0; slot < scanner->index.width; slot++)
        values[slot] = (weir_value){.type = WEIR_ABSENT};
    weir_json_begin(finds, values);
    finds->size = bytes->size;
    finds->strings.size = 0;
    const char *after = weir_json_walk_value(&walk, start, scanner->keys, 0);
    if (!after)
        return malformed(*bytes, walk.fault_at, walk.fault, error);
    const char *rest = weir_json_skip_space(after, walk.end);
    if (rest < walk.end)
        return malformed(*bytes, rest,
                         *after == '\r' ? "a line ends in CR alone, where LF or CRLF is needed"
                                        : "more text after the record",
                         error);
    if (*start == '{')
        return end_record(finds, record, error);
    weir_fail(error, WEIR_BAD_RECORD, "the record is %s, not a JSON object",
              *start == '[' ? "an array" : "a lone value");
    return WEIR_SCAN_BROKEN;
}

static weir_scan walk_line(weir_json_scanner *scanner, weir_cursor *cursor, weir_record *record,
                           weir_value *values, weir_error *error)
{
    const char *start = cursor->next;
    const char *newline = memchr(start, '\n', (size_t)(cursor->end - start));
    const char *end = newline ? newline : cursor->end;
    bool crlf = end > start && end[-1] == '\r';
    *record = (weir_record){
        {start, (size_t)(end - start) - crlf}, (uint32_t)cursor->lines, crlf ? WEIR_JSON_CRLF : 0};
    cursor->next = newline ? newline + 1 : end;
    cursor->lines += newline != NULL;
    weir_scan result = walk_record(scanner, record, values, error);
    if (scanner->index.next)
        weir_json_index_skip(&scanner->index,
                             result == WEIR_SCAN_RECORD || result == WEIR_SCAN_END);
    return result;
}

void weir_json_scan_stretch(void *state, weir_cursor *cursor, weir_stretch *stretch)
{
    weir_json_scanner *scanner = state;
    weir_json_index *index = &scanner->index;
    index->rows = stretch->values;
    scanner->fill(index, cursor);
    const size_t count = stretch->count = index->count;
    if (count == 0)
        return;

    const char *text = index->text;
    const char *start = cursor->next;
    const uint16_t *ends = index->line_end;
    const uint32_t line = (uint32_t)cursor->lines;
    for (size_t i = 0; i < count; i++) {
        const char *newline = text + ends[i];
        bool crlf = newline[-1] == '\r';
        uint32_t form =
            (crlf ? WEIR_JSON_CRLF : 0U) | (index->has_notes[i] ? WEIR_JSON_HAS_NOTES : 0U);
        stretch->records[i] =
            (weir_record){{start, (size_t)(newline - start) - crlf}, line + (uint32_t)i, form};
        start = newline + 1;
    }
    cursor->lines += count;
    cursor->next = start;
    weir_json_index_pass(index, count);
}

weir_scan weir_json_scan(void *state, weir_cursor *cursor, weir_record *record, weir_value *values,
                         weir_error *error)
{
    weir_scan result = WEIR_SCAN_END;
    while (result == WEIR_SCAN_END && cursor->next < cursor->end)
        result = walk_line(state, cursor, record, values, error);
    return result;
}

weir_scan weir_json_scan_message(void *state, weir_text message, weir_record *record,
                                 weir_value *values, weir_error *error)
{
    *record = (weir_record){.bytes = message, .form = WEIR_JSON_MESSAGE};
    weir_scan result = message.size ? walk_record(state, record, values, error) : WEIR_SCAN_END;
    if (result != WEIR_SCAN_END)
        return result;
    weir_fail(error, WEIR_BAD_RECORD, "the message is empty");
    return WEIR_SCAN_BROKEN;
}
