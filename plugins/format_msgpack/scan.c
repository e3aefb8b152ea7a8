/* A record is read by a mould, or else by the index, or else by the walk, which takes any bytes. */
#include "format_msgpack/scanner.h"

typedef struct {
    const char *end;
    uint64_t serial;
    const char *places[WEIR_MAX_FIELDS]; /* of the slots that are filled */
    uint64_t filled;
    const char *twice; /* the name of a field that stands twice, or NULL */
    bool has_notes;
    const char *fault;
} walk;

static const char *fail(walk *state, const char *fault)
{
    state->fault = fault;
    return NULL;
}

static inline void meet(walk *state, weir_key *key, const char *value)
{
    state->has_notes |= key->is_note;
    if (key->name && (key->seen == state->serial || state->filled & key->slots))
        state->twice = key->name;
    key->seen = state->serial;
    state->filled |= key->slots;
    for (uint64_t slots = key->slots; slots; slots &= slots - 1)
        state->places[__builtin_ctzll(slots)] = value;
}

/* Validates the contents of an array or a map, and returns their end, or NULL. */
static const char *walk_contents(walk *state, const char *at, weir_msgpack_item container,
                                 const weir_key *parent, int depth)
{
    if (depth > WEIR_MAX_NESTING)
        return fail(state, "the record is nested deeper than the limit of 256");
    bool is_map = container.kind == WEIR_MSGPACK_MAP;
    parent = parent && parent->children ? parent : NULL;
    weir_key *key = NULL; /* of the value that comes next */
    for (uint64_t i = 0; i < container.items; i++) {
        size_t size = parent ? 0 : weir_msgpack_sizes[(unsigned char)*at];
        if (size && size <= (size_t)(state->end - at)) {
            at += size;
            continue;
        }
        weir_msgpack_item item = weir_msgpack_item_at(at);
        if (item.head + item.body > (size_t)(state->end - at))
            return fail(state, "truncated MessagePack: the message ends inside a record");
        if (parent && !is_map)
            key = weir_key_element(parent, i);
        weir_key *own = key;
        if (own)
            meet(state, own, at);
        key = NULL;
        at += item.head + item.body;
        if (item.kind == WEIR_MSGPACK_BYTES && parent && is_map && i % 2 == 0)
            key = weir_key_member(parent, (weir_text){at - item.body, item.body});
        else if (item.kind == WEIR_MSGPACK_INVALID)
            return fail(state, "malformed MessagePack: 0xc1 starts no value");
        else if (item.kind >= WEIR_MSGPACK_ARRAY &&
                 !(at = walk_contents(state, at, item, own, depth + 1)))
            return NULL;
    }
    return at;
}

/* Meets the keys of a listed array or map, and returns its end. */
static const weir_msgpack_mark *pick_contents(walk *state, const char *window,
                                              const weir_msgpack_mark *mark, const weir_key *parent)
{
    weir_msgpack_item container = weir_msgpack_item_at(window + weir_msgpack_offset(*mark));
    mark = weir_msgpack_within(mark);
    for (uint64_t i = 0; i < container.items; i++) {
        weir_key *key = NULL;
        if (container.kind == WEIR_MSGPACK_MAP) {
            const char *at = window + weir_msgpack_offset(*mark);
            weir_msgpack_item name = weir_msgpack_item_at(at);
            if (name.kind == WEIR_MSGPACK_BYTES)
                key = weir_key_member(parent, (weir_text){at + name.head, name.body});
            mark = weir_msgpack_after(mark);
            i++;
        } else {
            key = weir_key_element(parent, i);
        }
        if (key)
            meet(state, key, window + weir_msgpack_offset(*mark));
        mark = key && key->children ? pick_contents(state, window, mark, key)
                                    : weir_msgpack_after(mark);
    }
    return mark;
}

static inline void begin(weir_msgpack_scanner *scanner, walk *state)
{
    state->serial = ++scanner->serial;
    state->filled = 0;
    state->twice = NULL;
    state->has_notes = false;
}

static inline void take_values(const weir_msgpack_scanner *scanner, const walk *state,
                               weir_msgpack_digits *digits, weir_value *values)
{
    for (size_t slot = 0, count = scanner->shape->fields.count; slot < count; slot++) {
        if (state->filled >> slot & 1)
            weir_msgpack_value(state->places[slot], digits[slot], &values[slot]);
        else
            values[slot] = (weir_value){.type = WEIR_ABSENT};
    }
}

static void keep_mould(weir_msgpack_scanner *scanner, const weir_record *record, const walk *state)
{
    weir_msgpack_mould *mould = weir_msgpack_cast(&scanner->moulds, record->bytes);
    if (!mould)
        return;
    mould->form = record->form;
    for (uint64_t slots = state->filled; slots; slots &= slots - 1) {
        int slot = __builtin_ctzll(slots);
        mould->places[slot] = (uint16_t)(state->places[slot] - record->bytes.data);
    }
}

/* Leaves the record's bytes alone if it is broken. */
__attribute__((noinline)) static weir_scan walk_record(weir_msgpack_scanner *scanner,
                                                       weir_msgpack_digits *digits,
                                                       weir_record *record, weir_value *values,
                                                       weir_error *error)
{
    const char *start = record->bytes.data;
    walk state;
    begin(scanner, &state);
    state.end = start + record->bytes.size;
    state.fault = "truncated MessagePack: the message ends inside a record";

    weir_msgpack_item top = weir_msgpack_item_at(start);
    if (top.kind != WEIR_MSGPACK_MAP) {
        weir_fail(error, WEIR_BAD_RECORD, "the record is %s, not a MessagePack map",
                  top.kind == WEIR_MSGPACK_ARRAY ? "an array" : "a lone value");
        return WEIR_SCAN_BROKEN;
    }
    const char *end = NULL;
    if (top.head <= record->bytes.size)
        end = walk_contents(&state, start + top.head, top, scanner->keys, 1);
    if (!end) {
        weir_fail(error, WEIR_BAD_RECORD, "%s", state.fault);
        return WEIR_SCAN_BROKEN;
    }
    record->bytes.size = (size_t)(end - start);
    record->form = state.has_notes ? WEIR_MSGPACK_HAS_NOTES : 0;
    if (state.twice) {
        weir_fail(error, WEIR_BAD_RECORD, "%s stands twice in the record (a duplicate key)",
                  state.twice);
        return WEIR_SCAN_UNUSABLE;
    }
    take_values(scanner, &state, digits, values);
    keep_mould(scanner, record, &state);
    return WEIR_SCAN_RECORD;
}

/* Scans the record that starts `text`. */
__attribute__((always_inline)) static inline weir_scan
scan_first(weir_msgpack_scanner *scanner, weir_text text, weir_msgpack_digits *digits,
           weir_record *record, weir_value *values, weir_error *error)
{
    const weir_msgpack_mould *mould = weir_msgpack_match(&scanner->moulds, text);
    if (!mould) {
        *record = (weir_record){.bytes = text};
        return walk_record(scanner, digits, record, values, error);
    }
    *record = (weir_record){.bytes = {text.data, mould->size}, .form = mould->form};
    for (size_t slot = 0, count = scanner->shape->fields.count; slot < count; slot++) {
        if (mould->places[slot])
            weir_msgpack_value(text.data + mould->places[slot], digits[slot], &values[slot]);
        else
            values[slot] = (weir_value){.type = WEIR_ABSENT};
    }
    return WEIR_SCAN_RECORD;
}

/* Takes the next listed record, unless it is one that only the walk can judge. */
static inline bool pick_record(weir_msgpack_scanner *scanner, weir_msgpack_digits *digits,
                               weir_record *record, weir_value *values)
{
    const weir_msgpack_mark *first = scanner->mark;
    const char *start = scanner->window + weir_msgpack_offset(*first);
    walk state;
    begin(scanner, &state);
    scanner->mark = pick_contents(&state, scanner->window, first, scanner->keys);
    bool may_be_too_deep = scanner->mark - first > WEIR_MAX_NESTING;
    if (may_be_too_deep || state.twice || weir_msgpack_item_at(start).kind != WEIR_MSGPACK_MAP)
        return false;
    size_t size = weir_msgpack_offset(*scanner->mark) - weir_msgpack_offset(*first);
    *record = (weir_record){{start, size}, .form = state.has_notes ? WEIR_MSGPACK_HAS_NOTES : 0};
    take_values(scanner, &state, digits, values);
    return true;
}

/* Whether the record that starts `text` is listed, and so stands at the scanner's mark. */
static inline bool is_listed(weir_msgpack_scanner *scanner, weir_text text)
{
    if (scanner->window && text.data < scanner->window + scanner->listed)
        return true;
    if (!weir_msgpack_moulds_rest(&scanner->moulds))
        return false;
    scanner->window = text.data;
    scanner->mark = scanner->index.marks;
    scanner->listed = weir_msgpack_index_window(&scanner->index, text);
    return scanner->listed > 0;
}

void weir_msgpack_enter(void *state, const weir_piece *piece)
{
    (void)piece;
    ((weir_msgpack_scanner *)state)->window = NULL;
}

void weir_msgpack_scan_stretch(void *state, weir_cursor *cursor, weir_stretch *stretch)
{
    weir_msgpack_scanner *scanner = state;
    const size_t width = stretch->width;
    weir_text rest = {cursor->next, (size_t)(cursor->end - cursor->next)};
    weir_error unused;
    size_t count = 0;
    for (; count < WEIR_STRETCH && rest.size; count++) {
        weir_record *record = &stretch->records[count];
        weir_msgpack_digits *digits = scanner->digits + count * width;
        weir_value *values = stretch->values + count * width;
        const weir_msgpack_mark *mark = is_listed(scanner, rest) ? scanner->mark : NULL;
        if (!(mark && pick_record(scanner, digits, record, values)) &&
            scan_first(scanner, rest, digits, record, values, &unused) != WEIR_SCAN_RECORD) {
            /* It is left to weir_msgpack_scan, which is called only after an empty stretch. */
            scanner->mark = mark && count ? mark : scanner->mark;
            break;
        }
        rest = (weir_text){rest.data + record->bytes.size, rest.size - record->bytes.size};
    }
    stretch->count = count;
    cursor->next = rest.data;
}

weir_scan weir_msgpack_scan(void *state, weir_cursor *cursor, weir_record *record,
                            weir_value *values, weir_error *error)
{
    weir_msgpack_scanner *scanner = state;
    const char *start = cursor->next;
    if (start == cursor->end)
        return WEIR_SCAN_END;
    weir_text rest = {start, (size_t)(cursor->end - start)};
    weir_scan result = scan_first(scanner, rest, scanner->digits, record, values, error);
    if (result == WEIR_SCAN_BROKEN) /* the cutter has seen that it is whole */
        record->bytes.size = (size_t)(weir_msgpack_skip(start) - start);
    cursor->next = start + record->bytes.size;
    return result;
}

weir_scan weir_msgpack_scan_message(void *state, weir_text message, weir_record *record,
                                    weir_value *values, weir_error *error)
{
    if (message.size > WEIR_MAX_RECORD) {
        weir_fail(error, WEIR_BAD_RECORD, "the record is longer than the limit of %zu MiB",
                  WEIR_MAX_RECORD >> 20);
    } else {
        weir_msgpack_scanner *scanner = state;
        weir_scan result = scan_first(scanner, message, scanner->digits, record, values, error);
        if (record->bytes.size == message.size)
            return result;
        weir_fail(error, WEIR_BAD_RECORD, "malformed MessagePack: more bytes after the record");
    }
    *record = (weir_record){.bytes = message};
    return WEIR_SCAN_BROKEN;
}
