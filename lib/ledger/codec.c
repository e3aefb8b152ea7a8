/*
 * A batch is a flat MessagePack array:
 *
 *     [version, count, names, column, column, ..., checksum]
 *
 * All but the first two are binary. A column holds one member of the entries whose kind uses it:
 * the least value in 8 bytes, then each value's excess over that in as few bytes as the largest
 * needs. So a constant takes no bytes for each entry, and a time takes about four. Numbers are
 * little-endian. The checksum is XXH3 of every byte before its own eight.
 */
#include "ledger/codec.h"

#include "base/memory.h"
#include "policy/settings.h"

#include <endian.h>
#include <math.h>
#include <msgpack.h>
#include <stdlib.h>
#include <xxhash.h>

#define VERSION 1
#define WORD sizeof(uint64_t)
#define ENTRY_WORDS (sizeof(weir_entry) / WORD)
#define KINDS (WEIR_ENTRY_COMMAND + 1)

/* Kinds that use the same members. */
typedef enum {
    ALL,
    EVENTS,
    COMMANDS,
    NAMES,
    GROUPS
} group;

static const uint8_t group_of[KINDS] = {
    [WEIR_ENTRY_EVENT] = EVENTS,
    [WEIR_ENTRY_COMMAND] = COMMANDS,
    [WEIR_ENTRY_SEGMENT] = NAMES,
    [WEIR_ENTRY_MODEL] = NAMES,
};

typedef struct {
    group group;
    size_t offset;
    size_t size;
    uint64_t most;
} column;

#define COLUMN(group, member, most)                                                                \
    {group, offsetof(weir_entry, member), sizeof(((weir_entry *)0)->member), most}

/* The kind comes first, as it says which entries the other columns are for. */
static const column columns[] = {
    COLUMN(ALL, kind, KINDS - 1),           COLUMN(ALL, id, UINT64_MAX),
    COLUMN(ALL, time, UINT64_MAX),          COLUMN(ALL, label, WEIR_UNKNOWN_LABEL),
    COLUMN(ALL, lane, WEIR_MAX_LANES - 1),  COLUMN(EVENTS, base, UINT64_MAX),
    COLUMN(EVENTS, costs.fp, UINT64_MAX),   COLUMN(EVENTS, costs.fn, UINT64_MAX),
    COLUMN(EVENTS, costs.tp, UINT64_MAX),   COLUMN(EVENTS, costs.tn, UINT64_MAX),
    COLUMN(EVENTS, segment, UINT64_MAX),    COLUMN(EVENTS, model, UINT64_MAX),
    COLUMN(EVENTS, propensity, UINT32_MAX), COLUMN(EVENTS, version, UINT32_MAX),
    COLUMN(EVENTS, decision, WEIR_FLAG),    COLUMN(EVENTS, side, WEIR_FLAG),
    COLUMN(COMMANDS, command, WEIR_RESUME), COLUMN(COMMANDS, version, UINT32_MAX),
};

#define ITEMS (WEIR_COUNT(columns) + 4)

/* The entries of each group, by their place in the batch. Release `places[0]` with free(). */
typedef struct {
    uint32_t *places[GROUPS];
    size_t counts[GROUPS];
} roster;

static roster new_roster(size_t count)
{
    roster groups = {.places = {weir_resize(NULL, GROUPS * count, sizeof(uint32_t))}};
    for (size_t i = 1; i < GROUPS; i++)
        groups.places[i] = groups.places[0] + i * count;
    for (size_t i = 0; i < count; i++)
        groups.places[ALL][i] = (uint32_t)i;
    groups.counts[ALL] = count;
    return groups;
}

static void sort_by_kind(roster *groups, const weir_entry *entries)
{
    size_t events = 0; /* kept out of memory, as nearly every entry adds to it */
    for (size_t i = 0; i < groups->counts[ALL]; i++) {
        group own = group_of[entries[i].kind];
        groups->places[EVENTS][events] = (uint32_t)i;
        events += own == EVENTS;
        if (own > EVENTS)
            groups->places[own][groups->counts[own]++] = (uint32_t)i;
    }
    groups->counts[EVENTS] = events;
}

static inline uint64_t get_member(const void *entry, size_t offset, size_t size)
{
    const char *at = (const char *)entry + offset;
    uint64_t wide = 0;
    uint32_t narrow = 0;
    if (size == sizeof wide)
        memcpy(&wide, at, sizeof wide);
    else if (size == sizeof narrow)
        memcpy(&narrow, at, sizeof narrow);
    else
        narrow = (uint8_t)*at;
    return wide | narrow;
}

static inline void set_member(weir_entry *entry, size_t offset, size_t size, uint64_t value)
{
    char *at = (char *)entry + offset;
    uint32_t narrow = (uint32_t)value;
    if (size == sizeof value)
        memcpy(at, &value, sizeof value);
    else if (size == sizeof narrow)
        memcpy(at, &narrow, sizeof narrow);
    else
        *at = (char)value;
}

static inline uint64_t read_word(const char *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

static inline void write_word(char *bytes, uint64_t value)
{
    uint64_t word = htole64(value);
    memcpy(bytes, &word, sizeof word);
}

void weir_entries_add(weir_entries *entries, const weir_entry *entry)
{
    entries->items =
        weir_grow(entries->items, &entries->capacity, entries->count + 1, sizeof *entry);
    entries->items[entries->count++] = *entry;
}

/* Encoding. */

static int add_bytes(void *buffer, const char *bytes, size_t size)
{
    weir_buffer_add(buffer, (weir_text){bytes, size});
    return 0;
}

/* Returns room for a binary item, after which a whole word can still be written. */
static char *add_binary(msgpack_packer *packer, size_t size)
{
    weir_buffer *out = packer->data;
    msgpack_pack_bin(packer, size);
    char *bytes = weir_buffer_reserve(out, size);
    out->size += size;
    return bytes;
}

/* Sets each bit of an entry in which these differ. One pass spares most columns their own. */
static void find_differences(const weir_entry *entries, const uint32_t *places, size_t count,
                             uint64_t differences[ENTRY_WORDS])
{
    uint64_t found[ENTRY_WORDS] = {0};
    for (size_t i = 1; i < count; i++)
        for (size_t word = 0; word < ENTRY_WORDS; word++)
            found[word] |= get_member(&entries[places[i]], word * WORD, WORD) ^
                           get_member(&entries[places[0]], word * WORD, WORD);
    memcpy(differences, found, sizeof found);
}

static void encode_column(msgpack_packer *packer, column each, const weir_entry *entries,
                          const uint32_t *places, size_t count)
{
    uint64_t least = count ? UINT64_MAX : 0;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = get_member(&entries[places[i]], each.offset, each.size);
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    size_t width = most == least ? 0 : WORD - (size_t)__builtin_clzll(most - least) / 8;
    char *bytes = add_binary(packer, WORD + count * width);
    write_word(bytes, least);
    for (size_t i = 0; width && i < count; i++)
        write_word(bytes + WORD + i * width,
                   get_member(&entries[places[i]], each.offset, each.size) - least);
}

void weir_batch_encode(const weir_entry *entries, size_t count, weir_buffer *out)
{
    size_t start = out->size;
    roster groups = new_roster(count);
    sort_by_kind(&groups, entries);
    uint64_t differences[ENTRY_WORDS];
    find_differences(entries, groups.places[EVENTS], groups.counts[EVENTS], differences);

    msgpack_packer packer;
    msgpack_packer_init(&packer, out, add_bytes);
    msgpack_pack_array(&packer, ITEMS);
    msgpack_pack_uint8(&packer, VERSION);
    msgpack_pack_uint64(&packer, count);
    char *names = add_binary(&packer, groups.counts[NAMES] * WEIR_NAME_SIZE);
    for (size_t i = 0; i < groups.counts[NAMES]; i++)
        memcpy(names + i * WEIR_NAME_SIZE, entries[groups.places[NAMES][i]].name, WEIR_NAME_SIZE);
    for (const column *each = columns; each < columns + WEIR_COUNT(columns); each++) {
        size_t used = groups.counts[each->group];
        bool only_events = each->group == EVENTS || groups.counts[EVENTS] == count;
        if (used && only_events && !get_member(differences, each->offset, each->size))
            used = 1;
        encode_column(&packer, *each, entries, groups.places[each->group], used);
    }
    char *checksum = add_binary(&packer, WORD);
    write_word(checksum, XXH3_64bits(out->data + start, out->size - start - WORD));
    free(groups.places[0]);
}

/* Decoding. */

typedef struct {
    weir_text batch;
    size_t offset;
} cursor;

/* msgpack-c reserves whatever an array's header claims, so it is shown only what is no array. */
static bool next_item(cursor *in, msgpack_object_type type, msgpack_object *item)
{
    if (in->offset >= in->batch.size)
        return false;
    uint8_t lead = (uint8_t)in->batch.data[in->offset];
    bool is_binary = lead >= 0xc4 && lead <= 0xc6;
    bool is_count = lead < 0x80 || (lead >= 0xcc && lead <= 0xcf);
    if (type == MSGPACK_OBJECT_BIN ? !is_binary : !is_count)
        return false;
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    int result = msgpack_unpack_next(&unpacked, in->batch.data, in->batch.size, &in->offset);
    if (result == MSGPACK_UNPACK_NOMEM_ERROR)
        weir_must(NULL);   /* and not "damaged" */
    *item = unpacked.data; /* a binary points into the batch */
    msgpack_unpacked_destroy(&unpacked);
    return result > 0;
}

/* Reads whole words, which is safe because the checksum follows every column. */
static bool decode_column(cursor *in, column each, weir_entry *entries, const uint32_t *places,
                          size_t count)
{
    msgpack_object item;
    if (!next_item(in, MSGPACK_OBJECT_BIN, &item) || item.via.bin.size < WORD ||
        in->batch.size - in->offset < WORD)
        return false;
    const char *bytes = item.via.bin.ptr;
    size_t width = count ? (item.via.bin.size - WORD) / count : 0;
    if (width > each.size || item.via.bin.size != WORD + count * width)
        return false;
    uint64_t least = read_word(bytes);
    if (!least && !width)
        return true;
    uint64_t mask = width ? UINT64_MAX >> (WORD - width) * 8 : 0;
    bool fits = true;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = least + (read_word(bytes + WORD + i * width) & mask);
        fits &= value <= each.most;
        set_member(&entries[places[i]], each.offset, each.size, value);
    }
    return fits;
}

static bool decode_columns(cursor *in, msgpack_object_bin names, weir_entry *entries,
                           roster *groups)
{
    for (const column *each = columns; each < columns + WEIR_COUNT(columns); each++) {
        if (!decode_column(in, *each, entries, groups->places[each->group],
                           groups->counts[each->group]))
            return false;
        if (each == columns)
            sort_by_kind(groups, entries);
    }
    if (names.size != groups->counts[NAMES] * WEIR_NAME_SIZE)
        return false;
    for (size_t i = 0; i < groups->counts[NAMES]; i++)
        memcpy(entries[groups->places[NAMES][i]].name, names.ptr + i * WEIR_NAME_SIZE,
               WEIR_NAME_SIZE - 1);
    msgpack_object checksum;
    return next_item(in, MSGPACK_OBJECT_BIN, &checksum) && checksum.via.bin.size == WORD &&
           in->offset == in->batch.size;
}

/* A checksum shows only that a batch is as its writer made it; the learner relies on this too. */
static bool is_sound(const weir_entry *entry)
{
    const weir_costs *costs = &entry->costs;
    bool timely = weir_time_is_in_range(entry->time) || entry->time == WEIR_NO_TIME ||
                  (entry->kind == WEIR_ENTRY_LABEL && entry->time == WEIR_WITH_ITS_EVENT) ||
                  (entry->kind == WEIR_ENTRY_WATERMARK && entry->time == WEIR_END_OF_TIME);
    if (entry->kind != WEIR_ENTRY_EVENT)
        return timely;
    return timely && isfinite(entry->base) && isfinite(costs->fp) && isfinite(costs->fn) &&
           isfinite(costs->tp) && isfinite(costs->tn) && entry->propensity >= 0 &&
           entry->propensity <= 1;
}

static bool damaged(weir_error *error, const char *cause)
{
    return weir_fail(error, WEIR_IO_FAILED, "a ledger batch is damaged: %s", cause);
}

bool weir_batch_decode(weir_text batch, weir_entries *out, weir_error *error)
{
    out->count = 0;
    cursor in = {batch, 3}; /* past the header of an array of 16 items or more */
    msgpack_object version;
    if (batch.size < in.offset + WORD || (uint8_t)batch.data[0] != 0xdc ||
        !next_item(&in, MSGPACK_OBJECT_POSITIVE_INTEGER, &version))
        return damaged(error, "it does not start as one");
    if (version.via.u64 > VERSION)
        return weir_fail(error, WEIR_IO_FAILED,
                         "a ledger batch has format version %llu, and this weir reads up to %d: "
                         "use a newer weir",
                         (unsigned long long)version.via.u64, VERSION);
    if (XXH3_64bits(batch.data, batch.size - WORD) != read_word(batch.data + batch.size - WORD))
        return damaged(error, "its checksum is wrong");

    msgpack_object count;
    msgpack_object names;
    if (!next_item(&in, MSGPACK_OBJECT_POSITIVE_INTEGER, &count) ||
        count.via.u64 > WEIR_BATCH_MAX_ENTRIES || !next_item(&in, MSGPACK_OBJECT_BIN, &names))
        return damaged(error, "its count of entries is wrong");
    out->items = weir_grow(out->items, &out->capacity, count.via.u64 + 1, sizeof *out->items);
    memset(out->items, 0, count.via.u64 * sizeof *out->items);
    roster groups = new_roster(count.via.u64);
    bool decoded = decode_columns(&in, names.via.bin, out->items, &groups);
    free(groups.places[0]);
    if (!decoded)
        return damaged(error, "a column does not fit its entries");
    for (size_t i = 0; i < count.via.u64; i++)
        if (!is_sound(&out->items[i]))
            return damaged(error, "it has a time or a number that is out of range");
    out->count = count.via.u64;
    return true;
}
