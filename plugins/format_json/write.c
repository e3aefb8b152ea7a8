#include "base/number.h"
#include "format_json/escape.h"
#include "format_json/scanner.h"

#include <math.h>

#define MOST_LISTED 400 /* bytes of a list of fields, which must fit a message */

static void add_span(const char *start, const char *end, weir_buffer *out)
{
    weir_buffer_add(out, (weir_text){start, (size_t)(end - start)});
}

/* Copies in blocks, so it reads and writes up to 63 bytes too many, which the padding allows. */
static inline char *copy_over(char *to, weir_text text)
{
    enum {
        BLOCK = 64
    };
    size_t done = 0;
    do {
        memcpy(to + done, text.data + done, BLOCK);
        done += BLOCK;
    } while (done < text.size);
    return to + text.size;
}

static void add_value(const weir_value *value, weir_buffer *out)
{
    if (value->type == WEIR_STRING)
        weir_json_quote(value->text, out);
    else if (value->type == WEIR_NUMBER && isfinite(value->number))
        out->size += weir_number_format(value->number, weir_buffer_reserve(out, WEIR_NUMBER_SIZE));
    else
        weir_buffer_add(out, WEIR_TEXT("null"));
}

static void add_note_value(const weir_writing *how, weir_note note, weir_buffer *out)
{
    if (note == WEIR_NOTE_DECISION)
        weir_json_quote(weir_text_of(weir_decision_names[how->decision]), out);
    else
        add_value(&how->notes[note], out);
}

static void add_notes(const weir_json_scanner *scanner, const weir_writing *how, unsigned notes,
                      bool first, weir_buffer *out)
{
    for (; notes; notes &= notes - 1, first = false) {
        weir_note note = (weir_note)__builtin_ctz(notes);
        const weir_buffer *prefix = &scanner->prefixes[note];
        weir_text key = {prefix->data + first, prefix->size - first};
        copy_over(weir_buffer_reserve(out, key.size), key);
        out->size += key.size;
        add_note_value(how, note, out);
    }
}

static const weir_key *note_named(weir_json_scanner *scanner, weir_text name)
{
    if (memchr(name.data, '\\', name.size)) {
        scanner->name.size = 0;
        weir_json_unescape(name, &scanner->name);
        name = weir_buffer_text(&scanner->name);
    }
    const weir_key *key = weir_key_member(scanner->keys, name);
    return key && key->is_note ? key : NULL;
}

/*
 * Adds an object up to its closing brace, with a new value for each key that is a note's namesake.
 * Its repeats are dropped, as is an error that no longer holds. Returns the notes still to add.
 */
static unsigned add_renoted(weir_json_scanner *scanner, const char *start, const char *brace,
                            const weir_writing *how, weir_buffer *out)
{
    unsigned due = weir_notes_of(how);
    unsigned replaced = due | 1U << WEIR_NOTE_ERROR;
    const char *at = weir_json_skip_space(start, brace);
    const char *done = at + 1;
    add_span(start, done, out);
    bool comma_is_spare = false; /* the first members were dropped */
    bool any_kept = false;
    for (weir_json_member member; weir_json_next_member(&at, brace + 1, &member); done = at) {
        const weir_key *key = note_named(scanner, member.key);
        unsigned note = key ? replaced & 1U << key->note : 0;
        if (note & ~due) {
            comma_is_spare = !any_kept;
            continue;
        }
        add_span(comma_is_spare ? member.key.data - 1 : done, note ? member.value.data : at, out);
        if (note)
            add_note_value(how, key->note, out);
        due &= ~note;
        comma_is_spare = false;
        any_kept = true;
    }
    add_span(done, brace, out);
    return due;
}

/* Whether the object that `out` leaves open has no member yet. */
static bool is_empty_object(const weir_buffer *out)
{
    const char *last = out->data + out->size - 1;
    while (weir_json_is_space(*last))
        last--;
    return *last == '{';
}

static void add_noted(weir_json_scanner *scanner, const weir_record *record,
                      const weir_writing *how, weir_buffer *out)
{
    const char *end = record->bytes.data + record->bytes.size;
    const char *brace = end - 1;
    while (*brace != '}')
        brace--;
    unsigned due = weir_notes_of(how);
    if (record->form & WEIR_JSON_HAS_NOTES)
        due = add_renoted(scanner, record->bytes.data, brace, how, out);
    else
        add_span(record->bytes.data, brace, out);
    add_notes(scanner, how, due, is_empty_object(out), out);
    add_span(brace, end, out);
}

/* In valid JSON a line end is mere space. */
static void join_lines(weir_buffer *out, size_t start)
{
    while (out->size > start && weir_json_is_space(out->data[out->size - 1]))
        out->size--;
    char *end = out->data + out->size;
    for (char *at = out->data + start; at < end; at++)
        *at = (char)(*at == '\n' || *at == '\r' ? ' ' : *at);
}

__attribute__((noinline)) static void write_any(weir_json_scanner *scanner,
                                                const weir_record *record, const weir_writing *how,
                                                weir_buffer *out)
{
    size_t start = out->size;
    if (how->broken) {
        weir_buffer_add_byte(out, '{');
        add_notes(scanner, how, weir_notes_of(how), true, out);
        weir_buffer_add_byte(out, '}');
    } else if (how->untouched) {
        weir_buffer_add(out, record->bytes);
    } else {
        add_noted(scanner, record, how, out);
    }
    if (how->as_message)
        return;
    if (record->form & WEIR_JSON_MESSAGE && out->size > start)
        join_lines(out, start);
    weir_buffer_add(out, record->form & WEIR_JSON_CRLF ? WEIR_TEXT("\r\n") : WEIR_TEXT("\n"));
}

/* Whether an object ends in a value and its brace, so that notes can take the brace's place. */
static inline bool ends_snugly(weir_text object)
{
    const char *end = object.data + object.size;
    return end[-1] == '}' && end[-2] != '{' && end[-2] > ' ';
}

void weir_json_write(void *state, const weir_record *record, const weir_writing *how,
                     weir_buffer *out)
{
    weir_json_scanner *scanner = state;
    weir_text bytes = record->bytes;
    if (record->form & ~(uint32_t)WEIR_JSON_CRLF || how->broken || how->as_message ||
        (!how->untouched && !ends_snugly(bytes))) {
        write_any(scanner, record, how, out);
        return;
    }
    weir_text ending = weir_buffer_text(&scanner->endings[how->decision]);
    char *at = copy_over(weir_buffer_reserve(out, bytes.size + ending.size + 2), bytes);
    if (!how->untouched) {
        at = copy_over(at - 1, ending);
        if (how->notes) {
            out->size = (size_t)(at - 1 - out->data);
            add_notes(scanner, how, weir_notes_of(how) & ~(1U << WEIR_NOTE_DECISION), false, out);
            at = weir_buffer_reserve(out, 3);
            *at++ = '}';
        }
    }
    *at = '\r';
    at += record->form == WEIR_JSON_CRLF;
    *at++ = '\n';
    out->size = (size_t)(at - out->data);
}

/* Lists the paths below `path`, which names the object at `at`, while `out` is under `limit`. */
static bool list_members(const char *at, const char *end, weir_buffer *path, size_t limit,
                         weir_buffer *out)
{
    size_t stem = path->size;
    for (weir_json_member member; weir_json_next_member(&at, end, &member);) {
        path->size = stem;
        weir_json_unescape(member.key, path);
        if (out->size + path->size > limit)
            return false;
        if (*member.value.data == '{' && memchr(member.value.data, '"', member.value.size)) {
            weir_buffer_add_byte(path, '.');
            if (!list_members(member.value.data, end, path, limit, out))
                return false;
        } else {
            weir_buffer_add(out, weir_buffer_text(path));
            weir_buffer_add(out, WEIR_TEXT(", "));
        }
    }
    return true;
}

void weir_json_list_fields(void *state, const weir_record *record, weir_buffer *out)
{
    weir_json_scanner *scanner = state;
    size_t start = out->size;
    scanner->name.size = 0;
    if (!list_members(record->bytes.data, record->bytes.data + record->bytes.size, &scanner->name,
                      start + MOST_LISTED, out))
        weir_buffer_add(out, WEIR_TEXT("..."));
    else if (out->size > start)
        out->size -= strlen(", ");
}
