/*
 * The index's passes over brackets, for a window that has nested records. They need no stack. The
 * depth of every byte is counted in binary, a stream for each bit; then, within one depth, brackets
 * simply alternate, as quotes do.
 *
 *   text       {"a":[1,{}],"b":2}
 *   depth      111112223321111111
 *   array      .....111..........
 */
#pragma once

#include "format_json/index_text.h"

WEIR_VECTOR weir_bits at_depth(const weir_json_streams *s, size_t at, uint64_t depth)
{
    weir_bits same = ~(weir_bits){0};
    WEIR_UNROLLED
    for (size_t i = 0; i < WEIR_JSON_DEPTH_BITS; i++)
        same &= weir_bits_load(s->depth[i] + at) ^ ((depth >> i & 1) - 1);
    return same;
}

WEIR_VECTOR weir_bits closers(const weir_json_streams *s, size_t at)
{
    return weir_bits_load(s->bracket + at) & ~weir_bits_load(s->planes[1] + at);
}

/*
 * Fills one bit of the depth from the brackets at which it flips, and leaves in `scratch` those
 * that carry or borrow into the next bit. Returns whether there are any.
 */
PASS bool count_depth(weir_json_streams *s, size_t words, const uint64_t *flips, uint64_t *bit)
{
    unsigned carry = 0;
    weir_bits all = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        weir_bits flip = weir_bits_load(flips + at);
        weir_bits set = weir_bits_between(flip, &carry) ^ (flip & closers(s, at));
        weir_bits_store(bit + at, set);
        weir_bits_store(s->scratch + at, flip & ~set);
        all |= flip & ~set;
    }
    return weir_bits_any(all);
}

/*
 * Marks the arrays at one depth, and checks that they close in kind. It takes their brackets from
 * those in `left`, leaves the rest in `scratch`, and returns whether there are any.
 */
PASS bool find_arrays(weir_json_streams *s, size_t words, uint64_t depth, const uint64_t *left)
{
    unsigned carry = 0;
    weir_bits all = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        weir_bits here = at_depth(s, at, depth);
        weir_bits square = weir_bits_load(left + at) & ~weir_bits_load(s->planes[5] + at);
        weir_bits array = weir_bits_between(square & here, &carry) & here;
        weir_bits_store(s->array + at, weir_bits_load(s->array + at) | array);
        weir_bits_store(s->scratch + at, square & ~here);
        add_doubts(s, at, array & closers(s, at));
        all |= square & ~here;
    }
    return weir_bits_any(all);
}

PASS void check_nesting(weir_json_streams *s, size_t words)
{
    size_t bits = 0;
    bool carries = true;
    for (; carries && bits < WEIR_JSON_DEPTH_BITS; bits++)
        carries = count_depth(s, words, bits ? s->scratch : s->bracket, s->depth[bits]);
    for (size_t i = bits; i < WEIR_JSON_DEPTH_BITS; i++)
        memset(s->depth[i], 0, words * sizeof(uint64_t));
    /* The count wraps round in a record that is too deep for it, and so is right for the next. */
    for (size_t at = 0; carries && at < words; at += WEIR_LANES)
        add_doubts(s, at, weir_bits_load(s->scratch + at));

    memset(s->array, 0, words * sizeof(uint64_t));
    const uint64_t *left = s->bracket;
    for (uint64_t depth = 2; depth >> bits == 0 && find_arrays(s, words, depth, left); depth++)
        left = s->scratch;
}

PASS void find_keys_at(weir_json_streams *s, size_t words, uint64_t depth)
{
    for (size_t at = 0; at < words; at += WEIR_LANES)
        weir_bits_store(s->keys[depth] + at,
                        weir_bits_load(s->keys[0] + at) & at_depth(s, at, depth));
}
