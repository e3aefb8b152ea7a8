#include "format_msgpack/index.h"

#include "format_msgpack/item.h"

#define LANES WEIR_MSGPACK_LANES
#define ROUND 16             /* steps that the lanes take between two looks at them */
#define OVERRUN (32 * ROUND) /* the most bytes that a round can pass */
#define LEAST_SPAN 128

typedef weir_msgpack_mark mark;

/* By first byte, what an item adds to a mark; or 0, if that byte alone does not tell. */
static mark strides[256];

static mark stride_of(weir_msgpack_item item)
{
    return ((mark)item.items - 1) * WEIR_MSGPACK_LEVEL + (mark)(item.head + item.body);
}

__attribute__((constructor)) static void measure(void)
{
    for (int first = 0; first < 256; first++) {
        weir_msgpack_item item = weir_msgpack_item_at((char[16]){(char)first});
        if (item.head == 1 && item.kind != WEIR_MSGPACK_INVALID)
            strides[first] = stride_of(item);
    }
}

/* Passes an item of any kind. Fails at one that is invalid, or cannot end inside the window. */
static bool step(weir_text window, mark *now)
{
    size_t at = weir_msgpack_offset(*now);
    weir_msgpack_item item = weir_msgpack_item_at(window.data + at);
    if (item.kind == WEIR_MSGPACK_INVALID || at + item.head + item.body + item.items > window.size)
        return false;
    *now += stride_of(item);
    return true;
}

/* The head of a short string before a letter is most likely a key. */
static size_t guess_item(const unsigned char *bytes, size_t from)
{
    for (size_t at = from; at < from + LEAST_SPAN / 2; at++)
        if (((bytes[at] & 0xe0) == 0xa0) & ((bytes[at + 1] & 0xc0) == 0x40))
            return at;
    return from;
}

/* A lane stands still at an item that has no stride, until its round ends. */
static void run_lanes(weir_msgpack_index *index, weir_text window, size_t lengths[LANES])
{
    const unsigned char *bytes = (const unsigned char *)window.data;
    const size_t span = (window.size - OVERRUN) / LANES;
    mark lanes[LANES] = {0};
    for (size_t i = 1; i < LANES; i++)
        lanes[i] = (mark)guess_item(bytes, i * span);

    unsigned running = (1U << LANES) - 1;
    for (size_t steps = 0; running && steps < WEIR_MSGPACK_STEPS;) {
        for (size_t end = steps + ROUND; steps < end; steps++) {
#pragma GCC unroll 8
            for (size_t i = 0; i < LANES; i++) {
                index->trails[steps][i] = lanes[i];
                lanes[i] += strides[bytes[weir_msgpack_offset(lanes[i])]];
            }
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i++) {
            mark now = lanes[i];
            bool runs = running >> i & 1;
            lengths[i] = runs ? steps : lengths[i];
            runs = runs && (now != index->trails[steps - 1][i] || step(window, &now)) &&
                   weir_msgpack_offset(now) < (i + 1) * span;
            running &= ~((unsigned)!runs << i);
            lanes[i] = runs ? now : 0;
        }
    }
}

/* Adds to the true walk, whose last mark is at `*last`. Fails if that can go no further. */
static bool follow_lane(mark **last, weir_text window, const mark *trail, size_t length)
{
    mark now = **last;
    size_t nth = 0;
    while (nth < length && weir_msgpack_offset(trail[nth * LANES]) != weir_msgpack_offset(now)) {
        if (weir_msgpack_offset(trail[nth * LANES]) < weir_msgpack_offset(now))
            nth++;
        else if (step(window, &now))
            *++*last = now;
        else
            return false;
    }
    mark *listed = *last;
    mark shift = nth < length ? now - trail[nth * LANES] : 0;
#pragma GCC unroll 4
    for (size_t i = nth + 1; i < length; i++)
        *++listed = trail[i * LANES] + shift;
    *last = listed;
    return true;
}

static inline mark lower(mark a, mark b)
{
    return a < b ? a : b;
}

/* Each record ends a level below all before it, so this is where the last whole one ends. */
static mark lowest(const mark *first, const mark *last)
{
    mark found = *last;
    for (; last - first >= 4; first += 4)
        found = lower(found, lower(lower(first[0], first[1]), lower(first[2], first[3])));
    for (; first < last; first++)
        found = lower(found, *first);
    return found;
}

size_t weir_msgpack_index_window(weir_msgpack_index *index, weir_text text)
{
    if (text.size < LANES * LEAST_SPAN + OVERRUN)
        return 0;
    weir_text window = {text.data,
                        text.size < WEIR_MSGPACK_WINDOW ? text.size : WEIR_MSGPACK_WINDOW};
    size_t lengths[LANES] = {0};
    run_lanes(index, window, lengths);

    mark *last = index->marks;
    *last = 0;
    for (size_t i = 0; i < LANES && follow_lane(&last, window, index->trails[0] + i, lengths[i]);)
        i++;
    return weir_msgpack_offset(lowest(index->marks, last));
}
