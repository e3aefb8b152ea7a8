/*
 * Lists the items of a few KiB of records, where no mould fits them. One walk waits at each item
 * for the size of the last, so eight are taken at once, from places spread over the window:
 *
 *     lane 0  |--->--->->------>|
 *     lane 1                 x->-->--->->---->|
 *     lane 2                                 |->--->---> ...
 *
 * Only the first is known to start at an item. But a walk that starts amiss (x) soon lands on one,
 * and is right from there on. So the true walk takes over a lane's trail from the first place that
 * both have been, and goes alone until then. A wrong guess costs time, and changes no result.
 */
#pragma once

#include "base/text.h"

#define WEIR_MSGPACK_LANES 8
#define WEIR_MSGPACK_STEPS 512   /* of a lane, at most */
#define WEIR_MSGPACK_WINDOW 8192 /* bytes, at most */

/*
 * The start of an item: its offset in the low half, under a level. Each item adds to the level the
 * items that it holds, less one for itself. So a value ends at the first mark that is a level
 * lower than its own, however deep it is.
 */
typedef int64_t weir_msgpack_mark;

#define WEIR_MSGPACK_LEVEL (INT64_C(1) << 32)

typedef struct {
    /* In order. A mark may stand several times in a row. */
    weir_msgpack_mark marks[WEIR_MSGPACK_WINDOW + WEIR_MSGPACK_LANES * WEIR_MSGPACK_STEPS];
    weir_msgpack_mark trails[WEIR_MSGPACK_STEPS][WEIR_MSGPACK_LANES];
} weir_msgpack_index;

/* `text` starts with a record. Returns the size of the whole, valid records listed; it may be 0. */
size_t weir_msgpack_index_window(weir_msgpack_index *index, weir_text text);

static inline size_t weir_msgpack_offset(weir_msgpack_mark mark)
{
    return (uint32_t)mark;
}

/* The end of the value that starts at a mark, in a listed record. */
static inline const weir_msgpack_mark *weir_msgpack_after(const weir_msgpack_mark *mark)
{
    weir_msgpack_mark level = *mark & -WEIR_MSGPACK_LEVEL;
    do
        mark++;
    while (*mark >= level);
    return mark;
}

/* The first of the contents of the array or map at a mark. */
static inline const weir_msgpack_mark *weir_msgpack_within(const weir_msgpack_mark *mark)
{
    while (mark[1] == mark[0])
        mark++;
    return mark + 1;
}
