/*
 * Text as streams of bits, one bit for each byte, so that one instruction asks a question of up to
 * 512 bytes. The method is that of Cameron's Parabix.
 *
 *   text              {"a": 12}
 *   is(':')           ....1....
 *   advance(colon)    .....1...
 *   pass(that, space) ......1..    an addition, whose carry runs through the spaces
 *
 * A weir_bits is WEIR_LANES words, with the first byte in the lowest bit of the first. Logic on it
 * is written once, with C's operators, and compiled once for each path of base/simd.h: a file
 * defines WEIR_BITS_AVX512, WEIR_BITS_AVX2, WEIR_BITS_NEON or none, and includes the logic, whose
 * functions are all declared WEIR_VECTOR. Each path supplies only these:
 *
 *   weir_bits_split(text, planes)    planes[i] gets bit i of each of WEIR_STRIDE bytes
 *   weir_bits_earlier(bits, before)  each word's predecessor; the first's is the last of `before`
 *   weir_bits_signs(bits)            the top bit of each word, gathered
 *   weir_bits_list_quickly(...)      weir_bits_list for a stride, if the path has a short cut
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* For a loop over vectors that must stay in registers, whatever the level of optimization. */
#define WEIR_UNROLLED _Pragma("GCC unroll 8")

#if defined(WEIR_BITS_AVX512)
#include "base/bits_avx512.h"
#elif defined(WEIR_BITS_AVX2)
#include "base/bits_avx2.h"
#else
#include "base/bits_128.h"
#endif

#define WEIR_STRIDE ((size_t)64 * WEIR_LANES)
#define WEIR_NO_PLACE UINT16_MAX

/* Eight bytes of text, with the first lowest. */
WEIR_VECTOR uint64_t weir_load_word(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

WEIR_VECTOR weir_bits weir_bits_load(const uint64_t *words)
{
    weir_bits bits;
    memcpy(&bits, words, sizeof bits);
    return bits;
}

WEIR_VECTOR void weir_bits_store(uint64_t *words, weir_bits bits)
{
    memcpy(words, &bits, sizeof bits);
}

WEIR_VECTOR bool weir_bits_any(weir_bits bits)
{
    return weir_bits_signs((weir_bits)(bits != 0)) != 0;
}

/* Where two neighbouring planes spell the low two bits of `value`. */
WEIR_VECTOR weir_bits weir_bits_pair(const weir_bits planes[2], unsigned value)
{
    return (value & 1 ? planes[0] : ~planes[0]) & (value & 2 ? planes[1] : ~planes[1]);
}

WEIR_VECTOR weir_bits weir_bits_nibble(const weir_bits planes[4], unsigned value)
{
    return weir_bits_pair(planes, value) & weir_bits_pair(planes + 2, value >> 2);
}

/* Where the text has `byte`. Given constants, the compiler shares the work between calls. */
WEIR_VECTOR weir_bits weir_bits_is(const weir_bits planes[8], unsigned byte)
{
    return weir_bits_nibble(planes, byte) & weir_bits_nibble(planes + 4, byte >> 4);
}

/* Each step below keeps in `*carry`, which starts as zero, what the next stride needs of this. */

WEIR_VECTOR weir_bits weir_bits_carried(weir_bits out, weir_bits *carry)
{
    weir_bits in = weir_bits_earlier(out, *carry);
    *carry = out;
    return in;
}

/* Moves each mark on by `count` bytes, from 1 to 63. */
WEIR_VECTOR weir_bits weir_bits_advance(weir_bits marks, int count, weir_bits *carry)
{
    return marks << count | weir_bits_carried(marks, carry) >> (64 - count);
}

/*
 * Moves each mark to the first byte, from its own on, that is not in `run`. A mark is lost if it
 * must cross a whole word, so the caller must doubt weir_bits_full(run).
 */
WEIR_VECTOR weir_bits weir_bits_pass(weir_bits marks, weir_bits run, weir_bits *carry)
{
    weir_bits sum = marks + run;
    return (sum + (weir_bits_carried(run & (marks | ~sum), carry) >> 63)) & ~run;
}

/* weir_bits_pass from the byte after each mark, for marks that are not in `run`. */
WEIR_VECTOR weir_bits weir_bits_next(weir_bits marks, weir_bits run, weir_bits *carry)
{
    weir_bits sum = marks + marks + run;
    return (sum + (weir_bits_carried(marks | (run & ~sum), carry) >> 63)) & ~run;
}

/* The words that have every bit set. */
WEIR_VECTOR weir_bits weir_bits_full(weir_bits run)
{
    return (weir_bits)(run == UINT64_MAX);
}

/* Sets the bits from each odd mark up to, but without, the next: what lies between quotes. */
WEIR_VECTOR weir_bits weir_bits_between(weir_bits marks, unsigned *carry)
{
    WEIR_UNROLLED
    for (int count = 1; count < 64; count *= 2)
        marks ^= marks << count;
    unsigned odd = weir_bits_signs(marks);
    WEIR_UNROLLED
    for (int count = 1; count < WEIR_LANES; count *= 2)
        odd ^= odd << count;
    odd = odd << 1 ^ *carry;
    *carry = -(odd >> WEIR_LANES & 1);
    return marks ^ (weir_bits)((WEIR_LANE_BITS & odd) != 0);
}

/* At least 57 bits of a stream, from `place` on; any more are zeros or right. */
WEIR_VECTOR uint64_t weir_bits_at(const uint64_t *stream, size_t place)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    return weir_load_word((const char *)stream + place / 8) >> place % 8;
#else
    return stream[place / 64] >> place % 64 | stream[place / 64 + 1] << 1 << (63 - place % 64);
#endif
}

/* The place of the first mark from `place` on, or `limit` if that is less. It reads a stride past.
 */
WEIR_VECTOR size_t weir_bits_first(const uint64_t *stream, size_t place, size_t limit)
{
    size_t at = place / 64;
    uint64_t marks = stream[at] & UINT64_MAX << place % 64;
    while (!marks && at * 64 < limit) {
        unsigned later = weir_bits_signs((weir_bits)(weir_bits_load(stream + at + 1) != 0));
        at += 1 + (size_t)__builtin_ctz(later | 1U << (WEIR_LANES - 1));
        marks = stream[at];
    }
    place = marks ? at * 64 + (size_t)__builtin_ctzll(marks) : limit;
    return place < limit ? place : limit;
}

/* It writes a place even for an empty word, since a branch on that would be mispredicted. */
WEIR_VECTOR uint16_t *weir_bits_list_word(uint64_t marks, size_t first, uint16_t *out)
{
    do {
        *out = (uint16_t)(first + (size_t)__builtin_ctzll(marks | UINT64_C(1) << 63));
        out += marks != 0;
        marks &= marks - 1;
    } while (marks);
    return out;
}

/*
 * Lists the places of the marks in whole strides of a stream, and then WEIR_NO_PLACE. Returns their
 * count. `places` needs room for 32 to spare.
 */
WEIR_VECTOR size_t weir_bits_list(const uint64_t *stream, size_t words, uint16_t *places)
{
    uint16_t *out = places;
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        if (weir_bits_list_quickly(stream + at, at * 64, &out))
            continue;
        WEIR_UNROLLED
        for (size_t i = 0; i < WEIR_LANES; i++)
            out = weir_bits_list_word(stream[at + i], (at + i) * 64, out);
    }
    *out = WEIR_NO_PLACE;
    return (size_t)(out - places);
}
