/*
 * Nothing marks the end of a record: it is where the count of items still due falls to zero. So a
 * record that is too long can be passed over, by its own counts. But after a byte that starts no
 * item, or a size that nobody would write, no count can be trusted. A guess could take a nested map
 * or the inside of a string for an event, so the input ends there, and says so.
 */
#include "format_msgpack/cut.h"

#include "base/memory.h"
#include "format_msgpack/index.h"
#include "format_msgpack/item.h"
#include "format_msgpack/mould.h"

#include <inttypes.h>

#define MOST_BELIEVED ((uint64_t)1 << 30) /* bytes or items that one head may claim */

/* A walk through one record, which can go on when more bytes come. */
typedef struct {
    uint64_t at;      /* the next head, which may lie beyond the bytes in hand */
    uint64_t pending; /* items; 0 with `at` 0 between records */
} walk;

typedef enum {
    UNFINISHED,
    WHOLE,
    TOO_LONG,
    CORRUPT
} extent;

typedef struct {
    weir_msgpack_moulds moulds;
    walk walk;
    uint64_t offset; /* of the unread bytes */
    enum {
        READING,
        SKIPPING, /* the rest of a record that is too long */
        LOST
    } state;
    weir_msgpack_index index;
} msgpack_cutter;

void *weir_msgpack_cutter_new(const weir_shape *shape)
{
    (void)shape;
    return weir_alloc(1, sizeof(msgpack_cutter));
}

void weir_msgpack_cutter_restart(void *state)
{
    memset(state, 0, offsetof(msgpack_cutter, index));
}

/* A verdict against the record sets `*judged` to the end of the head that brought it. */
static extent walk_on(walk *state, weir_text text, uint64_t limit, size_t *judged)
{
    walk now = *state;
    extent found = UNFINISHED;
    while (now.pending && now.at < text.size) {
        size_t size = weir_msgpack_sizes[(unsigned char)text.data[now.at]];
        if (size && now.at + size + now.pending <= limit) {
            now = (walk){now.at + size, now.pending - 1};
            continue;
        }
        weir_msgpack_item item = weir_msgpack_item_at(text.data + now.at);
        uint64_t body = now.at + item.head;
        if (body > text.size)
            break;
        now = (walk){body + item.body, now.pending - 1 + item.items};
        bool corrupt = item.kind == WEIR_MSGPACK_INVALID || item.body + item.items > MOST_BELIEVED;
        if (corrupt || now.at + now.pending > limit) {
            *judged = body;
            found = corrupt ? CORRUPT : TOO_LONG;
            break;
        }
    }
    *state = now;
    return found == UNFINISHED && !now.pending && now.at <= text.size ? WHOLE : found;
}

static weir_cut give(msgpack_cutter *cutter, weir_cut kind, size_t size, weir_piece *piece)
{
    cutter->offset += size;
    piece->bytes.size = size;
    return kind;
}

static weir_cut skip(msgpack_cutter *cutter, weir_text unread, bool last, weir_piece *piece)
{
    size_t size = 0;
    extent found = walk_on(&cutter->walk, unread, UINT64_MAX, &size);
    if (found == CORRUPT) {
        cutter->state = LOST;
        return give(cutter, WEIR_CUT_SKIP, size, piece);
    }
    size = cutter->walk.at < unread.size ? cutter->walk.at : unread.size;
    cutter->walk.at -= size;
    if (found == WHOLE)
        cutter->state = READING;
    else if (last && size == 0)
        size = unread.size;
    return size ? give(cutter, WEIR_CUT_SKIP, size, piece) : WEIR_CUT_MORE;
}

static weir_cut give_broken(msgpack_cutter *cutter, extent found, size_t size, weir_piece *piece,
                            weir_error *error)
{
    if (found == UNFINISHED) {
        weir_fail(error, WEIR_BAD_RECORD, "truncated MessagePack: the input ends inside a record");
    } else if (found == TOO_LONG) {
        weir_fail(error, WEIR_BAD_RECORD, "the record is longer than the limit of %zu MiB",
                  WEIR_MAX_RECORD >> 20);
        cutter->state = SKIPPING;
        cutter->walk.at -= size;
    } else {
        if (cutter->walk.at + cutter->walk.pending > MOST_BELIEVED)
            weir_fail(error, WEIR_BAD_RECORD,
                      "malformed MessagePack: the record claims at least %" PRIu64
                      " bytes, far over the limit of %zu MiB",
                      cutter->walk.at + cutter->walk.pending, WEIR_MAX_RECORD >> 20);
        else
            weir_fail(error, WEIR_BAD_RECORD,
                      "malformed MessagePack at byte %zu: 0xc1 starts no value", size);
        cutter->state = LOST;
    }
    return give(cutter, WEIR_CUT_BROKEN, size, piece);
}

/* The size of one or more whole records at the start of `text`, if that is quickly told; or 0. */
static size_t leap(msgpack_cutter *cutter, weir_text text)
{
    size_t size = weir_msgpack_moulds_rest(&cutter->moulds)
                      ? weir_msgpack_index_window(&cutter->index, text)
                      : 0;
    const weir_msgpack_mould *mould = size ? NULL : weir_msgpack_match(&cutter->moulds, text);
    return mould ? mould->size : size;
}

static weir_cut cut_records(msgpack_cutter *cutter, weir_text unread, bool last, weir_piece *piece,
                            weir_error *error)
{
    weir_text rest = unread;
    extent found = WHOLE;
    size_t judged = unread.size;
    while (rest.size) {
        size_t size = cutter->walk.at ? 0 : leap(cutter, rest);
        if (size == 0) {
            cutter->walk.pending += cutter->walk.at == 0 && cutter->walk.pending == 0;
            if ((found = walk_on(&cutter->walk, rest, WEIR_MAX_RECORD, &judged)) != WHOLE)
                break;
            size = cutter->walk.at;
            weir_msgpack_cast(&cutter->moulds, (weir_text){rest.data, size});
        }
        cutter->walk = (walk){0};
        rest = (weir_text){rest.data + size, rest.size - size};
    }
    if (rest.size < unread.size) {
        if (found != UNFINISHED)
            cutter->walk = (walk){0}; /* a bad record is judged again, as a piece of its own */
        return give(cutter, WEIR_CUT_RECORDS, unread.size - rest.size, piece);
    }
    if (found == UNFINISHED && !last)
        return WEIR_CUT_MORE;
    return give_broken(cutter, found, judged, piece, error);
}

weir_cut weir_msgpack_cut(void *state, weir_text unread, bool last, weir_piece *piece,
                          weir_error *error)
{
    msgpack_cutter *cutter = state;
    *piece = (weir_piece){.bytes = {unread.data, 0}};
    /* Each letter is a valid number, so text would give an error for every byte. */
    unsigned char first = (unsigned char)unread.data[0];
    if (cutter->offset == 0 && ((first >= ' ' && first < 0x7f) || first == 0xef)) {
        weir_fail(error, WEIR_BAD_USAGE,
                  "this looks like text, not MessagePack; name its format with --format");
        return WEIR_CUT_REFUSED;
    }
    if (cutter->state == LOST) {
        weir_fail(error, WEIR_BAD_RECORD,
                  "nothing from offset %" PRIu64
                  " on was read: in corrupt MessagePack there is no telling where a record starts",
                  cutter->offset);
        return WEIR_CUT_REFUSED;
    }
    return cutter->state == SKIPPING ? skip(cutter, unread, last, piece)
                                     : cut_records(cutter, unread, last, piece, error);
}
