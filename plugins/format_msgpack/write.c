/* A record's own members are copied; msgpack-c encodes the map's new head and the notes. */
#include "format_msgpack/item.h"
#include "format_msgpack/scanner.h"

#include <math.h>
#include <msgpack.h>

#define MOST_LISTED 400 /* bytes of a list of fields, which must fit a message */
#define SHORT_RECORD 96
#define SHORT_MEMBER 32

static int append(void *buffer, const char *bytes, size_t size)
{
    weir_buffer_add(buffer, (weir_text){bytes, size});
    return 0;
}

static void pack_text(msgpack_packer *packer, weir_text text)
{
    msgpack_pack_str(packer, text.size);
    msgpack_pack_str_body(packer, text.data, text.size);
}

static void pack_note(msgpack_packer *packer, const weir_shape *shape, const weir_writing *how,
                      weir_note note)
{
    pack_text(packer, weir_text_of(shape->note_keys[note]));
    if (note == WEIR_NOTE_DECISION) {
        pack_text(packer, weir_text_of(weir_decision_names[how->decision]));
        return;
    }
    const weir_value *value = &how->notes[note];
    if (value->type == WEIR_STRING)
        pack_text(packer, value->text);
    else if (value->type != WEIR_NUMBER || !isfinite(value->number))
        msgpack_pack_nil(packer);
    else if (note == WEIR_NOTE_POLICY)
        msgpack_pack_uint64(packer, (uint64_t)value->number);
    else
        msgpack_pack_double(packer, value->number);
}

void weir_msgpack_prepare(weir_msgpack_scanner *scanner)
{
    for (weir_decision decision = WEIR_PASS; decision <= WEIR_UNDECIDED; decision++) {
        msgpack_packer packer = {&scanner->members[decision], append};
        pack_note(&packer, scanner->shape, &(weir_writing){.decision = decision},
                  WEIR_NOTE_DECISION);
    }
}

typedef struct {
    weir_text key; /* NULL unless it is a string */
    const char *value;
    const char *end;
} member;

static member member_at(const char *at)
{
    weir_msgpack_item key = weir_msgpack_item_at(at);
    member found = {.value = weir_msgpack_skip(at)};
    found.end = weir_msgpack_skip(found.value);
    if (key.kind == WEIR_MSGPACK_BYTES)
        found.key = (weir_text){at + key.head, key.body};
    return found;
}

/*
 * Goes through the members, with a new value for each that is a note's namesake. Its repeats are
 * dropped, as is an error that no longer holds. Returns how many are left, and takes the notes that
 * it placed out of `*due`. With no packer it only counts.
 */
static size_t renote(const weir_msgpack_scanner *scanner, weir_text members,
                     const weir_writing *how, unsigned *due, msgpack_packer *packer)
{
    unsigned replaced = *due | 1U << WEIR_NOTE_ERROR;
    size_t count = 0;
    for (const char *at = members.data; at < members.data + members.size;) {
        member next = member_at(at);
        const weir_key *key = next.key.data ? weir_key_member(scanner->keys, next.key) : NULL;
        unsigned note = key && key->is_note ? replaced & 1U << key->note : 0;
        if (packer && !note)
            append(packer->data, at, (size_t)(next.end - at));
        else if (packer && note & *due)
            pack_note(packer, scanner->shape, how, key->note);
        count += !(note & ~*due);
        *due &= ~note;
        at = next.end;
    }
    return count;
}

__attribute__((noinline)) static void write_any(const weir_msgpack_scanner *scanner,
                                                const weir_record *record, const weir_writing *how,
                                                weir_buffer *out)
{
    msgpack_packer packer = {out, append};
    unsigned due = weir_notes_of(how);
    weir_text members = WEIR_TEXT("");
    size_t count = 0;
    if (!how->broken) {
        weir_msgpack_item map = weir_msgpack_item_at(record->bytes.data);
        members = (weir_text){record->bytes.data + map.head, record->bytes.size - map.head};
        count = map.items / 2;
    }
    bool renoted = record->form & WEIR_MSGPACK_HAS_NOTES;
    unsigned added = due;
    if (renoted)
        count = renote(scanner, members, how, &added, NULL);
    msgpack_pack_map(&packer, count + (size_t)__builtin_popcount(added));
    if (renoted)
        renote(scanner, members, how, &due, &packer);
    else
        weir_buffer_add(out, members);
    for (; added; added &= added - 1)
        pack_note(&packer, scanner->shape, how, (weir_note)__builtin_ctz(added));
}

void weir_msgpack_write(void *state, const weir_record *record, const weir_writing *how,
                        weir_buffer *out)
{
    const weir_msgpack_scanner *scanner = state;
    const weir_buffer *decision = &scanner->members[how->decision];
    weir_text map = record->bytes;
    if (how->untouched) {
        weir_buffer_add(out, map);
        return;
    }
    /* The head of a map of up to 14 members has room for one more. */
    if (how->notes || record->form || (unsigned char)map.data[0] >= 0x8f ||
        decision->size > SHORT_MEMBER) {
        write_any(scanner, record, how, out);
        return;
    }
    /* Copies of a fixed size need no call; the padding on both sides allows for them. */
    char *to = weir_buffer_reserve(out, map.size + SHORT_MEMBER);
    out->size += map.size + decision->size;
    if (map.size <= SHORT_RECORD)
        memcpy(to, map.data, SHORT_RECORD);
    else
        memcpy(to, map.data, map.size);
    memcpy(to + map.size, decision->data, SHORT_MEMBER);
    to[0] = (char)(map.data[0] + 1);
}

/* Lists the paths below `path`, which names the map at `at`, while `out` is under `limit`. */
static bool list_members(const char *at, weir_buffer *path, size_t limit, weir_buffer *out)
{
    weir_msgpack_item map = weir_msgpack_item_at(at);
    size_t stem = path->size;
    at += map.head;
    for (uint64_t i = 0; i < map.items; i += 2) {
        member next = member_at(at);
        at = next.end;
        if (!next.key.data)
            continue;
        path->size = stem;
        weir_buffer_add(path, next.key);
        if (out->size + path->size > limit)
            return false;
        weir_msgpack_item value = weir_msgpack_item_at(next.value);
        if (value.kind == WEIR_MSGPACK_MAP && value.items) {
            weir_buffer_add_byte(path, '.');
            if (!list_members(next.value, path, limit, out))
                return false;
        } else {
            weir_buffer_add(out, weir_buffer_text(path));
            weir_buffer_add(out, WEIR_TEXT(", "));
        }
    }
    return true;
}

void weir_msgpack_list_fields(void *state, const weir_record *record, weir_buffer *out)
{
    (void)state;
    weir_buffer path = {0};
    size_t start = out->size;
    if (!list_members(record->bytes.data, &path, start + MOST_LISTED, out))
        weir_buffer_add(out, WEIR_TEXT("..."));
    else if (out->size > start)
        out->size -= strlen(", ");
    weir_buffer_free(&path);
}
