#include "format_msgpack/item.h"
#include "format_msgpack/scanner.h"

#define TIMESTAMP (-1)                     /* the extension's type */
#define MOST_SECONDS INT64_C(253402300799) /* the end of the year 9999 */

/* Values */

static inline void take_whole(uint64_t size, bool negative, char *digits, weir_value *value)
{
    *value = (weir_value){.type = WEIR_NUMBER, .number = negative ? -(double)size : (double)size};
    if (size >> 53) {
        digits[0] = '-';
        value->text =
            (weir_text){digits + !negative, weir_number_format_whole(size, digits + 1) + negative};
    }
}

static weir_value moment_of(const char *at, size_t size)
{
    uint64_t nanoseconds = 0;
    int64_t seconds = (int64_t)weir_msgpack_load(at, 4);
    if (size == 8) {
        nanoseconds = weir_msgpack_load(at, 8) >> 34;
        seconds = (int64_t)(weir_msgpack_load(at, 8) % (UINT64_C(1) << 34));
    } else if (size == 12) {
        nanoseconds = weir_msgpack_load(at, 4);
        seconds = (int64_t)weir_msgpack_load(at + 4, 8);
    }
    if ((size != 4 && size != 8 && size != 12) || nanoseconds > 999999999 ||
        seconds > MOST_SECONDS || seconds < -MOST_SECONDS ||
        !weir_time_is_in_range(seconds * WEIR_SECOND))
        return (weir_value){WEIR_UNCLEAR, .text = WEIR_TEXT("is a timestamp that is out of range")};
    return (weir_value){WEIR_MOMENT, .time = seconds * WEIR_SECOND + (int64_t)nanoseconds / 1000};
}

static void take_other(const char *at, char *digits, weir_value *value)
{
    weir_msgpack_item item = weir_msgpack_item_at(at);
    const char *body = at + item.head;
    unsigned first = (unsigned char)*at;
    if (item.kind == WEIR_MSGPACK_BYTES) {
        *value = (weir_value){.type = WEIR_STRING, .text = {body, item.body}};
    } else if (item.kind == WEIR_MSGPACK_EXTENSION && (signed char)*body == TIMESTAMP) {
        *value = moment_of(body + 1, item.body - 1);
    } else if (item.kind == WEIR_MSGPACK_EXTENSION) {
        *value = (weir_value){WEIR_UNCLEAR,
                              .text = WEIR_TEXT("is an extension type that weir cannot read")};
    } else if (item.kind != WEIR_MSGPACK_SCALAR) {
        *value = (weir_value){.type = WEIR_NESTED};
    } else if (first >= 0xc0 && first <= 0xc3) {
        *value = (weir_value){.type = first == 0xc0   ? WEIR_NULL
                                      : first == 0xc2 ? WEIR_FALSE
                                                      : WEIR_TRUE};
    } else if (first == 0xca) {
        uint32_t bits = (uint32_t)weir_msgpack_load(body, 4);
        float single;
        memcpy(&single, &bits, sizeof single);
        *value = (weir_value){.type = WEIR_NUMBER, .number = single};
    } else {
        size_t size = item.body ? item.body : 1;
        uint64_t bits = weir_msgpack_load(item.body ? body : at, size);
        uint64_t sign = UINT64_C(1) << (8 * size - 1);
        bool negative = first >= 0xd0 && bits & sign;
        take_whole(negative ? sign - (bits - sign) : bits, negative, digits, value);
    }
}

static inline void take(const char *at, char *digits, weir_value *value)
{
    unsigned first = (unsigned char)*at;
    if (first == 0xcb) {
        uint64_t bits = weir_msgpack_load(at + 1, 8);
        *value = (weir_value){.type = WEIR_NUMBER};
        memcpy(&value->number, &bits, sizeof bits);
    } else if (first < 0x80) {
        take_whole(first, false, digits, value);
    } else if (first >= 0xcc && first <= 0xcf) {
        take_whole(weir_msgpack_load(at + 1, 1U << (first & 3)), false, digits, value);
    } else {
        take_other(at, digits, value);
    }
}

/* The walk */

typedef struct {
    const char *end;
    uint64_t serial;
    const char *places[WEIR_MAX_FIELDS + 1]; /* of the slots that are filled */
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
            key = weir_key_child(parent, (weir_step){.index = i});
        weir_key *own = key;
        if (own)
            meet(state, own, at);
        key = NULL;
        at += item.head + item.body;
        if (item.kind == WEIR_MSGPACK_BYTES && parent && is_map && i % 2 == 0)
            key = weir_key_child(parent, (weir_step){.key = {at - item.body, item.body}});
        else if (item.kind == WEIR_MSGPACK_INVALID)
            return fail(state, "malformed MessagePack: 0xc1 starts no value");
        else if (item.kind >= WEIR_MSGPACK_ARRAY &&
                 !(at = walk_contents(state, at, item, own, depth + 1)))
            return NULL;
    }
    return at;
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
    state.end = start + record->bytes.size;
    state.serial = ++scanner->serial;
    state.filled = 0;
    state.twice = NULL;
    state.has_notes = false;
    state.fault = "truncated MessagePack: the message ends inside a record";

    weir_msgpack_item top = weir_msgpack_item_at(start);
    if (top.kind != WEIR_MSGPACK_MAP) {
        weir_fail(error, WEIR_BAD_RECORD, "the record is %s, not a MessagePack map",
                  top.kind == WEIR_MSGPACK_ARRAY ? "an array" : "a lone value");
        return WEIR_SCAN_BROKEN;
    }
    const char *end = NULL;
    if (top.head <= record->bytes.size) {
        end = weir_msgpack_flat_scan(&scanner->flat, record->bytes, state.places, &state.filled);
        if (!end)
            end = walk_contents(&state, start + top.head, top, scanner->keys, 1);
    }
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
    for (size_t slot = 0; slot < scanner->shape->fields.count; slot++) {
        if (state.filled >> slot & 1)
            take(state.places[slot], digits[slot], &values[slot]);
        else
            values[slot] = (weir_value){.type = WEIR_ABSENT};
    }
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
            take(text.data + mould->places[slot], digits[slot], &values[slot]);
        else
            values[slot] = (weir_value){.type = WEIR_ABSENT};
    }
    return WEIR_SCAN_RECORD;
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
        if (scan_first(scanner, rest, scanner->digits + count * width, record,
                       stretch->values + count * width, &unused) != WEIR_SCAN_RECORD)
            break;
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
