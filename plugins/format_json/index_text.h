/* The index's first passes: from bytes to strings and tokens. Compiled once for each path. */
#pragma once

#include "base/bits.h"
#include "format_json/index.h"

/* Each pass is a loop of its own, short enough for its values to stay in registers. */
#define PASS WEIR_TARGET __attribute__((noinline)) static

WEIR_VECTOR void load_planes(const weir_json_streams *s, size_t at, weir_bits planes[8])
{
    WEIR_UNROLLED
    for (size_t i = 0; i < 8; i++)
        planes[i] = weir_bits_load(s->planes[i] + at);
}

WEIR_VECTOR void add_doubts(weir_json_streams *s, size_t at, weir_bits doubts)
{
    weir_bits_store(s->doubt + at, weir_bits_load(s->doubt + at) | doubts);
}

WEIR_VECTOR void set_bit(uint64_t *stream, size_t place, bool set)
{
    stream[place / 64] |= (uint64_t)set << place % 64;
}

/* What a window has that calls for a pass of its own. */
typedef struct {
    bool escapes;
    bool unicode;
} rarities;

PASS rarities split_window(weir_json_streams *s, const char *text, size_t size)
{
    weir_bits backslashes = {0};
    weir_bits high = {0};
    char tail[WEIR_STRIDE];
    for (size_t at = 0; at * 64 < size; at += WEIR_LANES) {
        const char *bytes = text + at * 64;
        if (size - at * 64 < WEIR_STRIDE) {
            memset(tail, ' ', sizeof tail);
            bytes = memcpy(tail, bytes, size - at * 64);
        }
        weir_bits p[8];
        weir_bits_split(bytes, p);
        WEIR_UNROLLED
        for (size_t i = 0; i < 8; i++)
            weir_bits_store(s->planes[i] + at, p[i]);
        weir_bits backslash = weir_bits_is(p, '\\');
        weir_bits_store(s->backslash + at, backslash);
        weir_bits_store(s->quote + at, weir_bits_is(p, '"'));
        weir_bits_store(s->digit + at, weir_bits_nibble(p + 4, 3) & ~(p[3] & (p[2] | p[1])));
        weir_bits_store(s->doubt + at, (weir_bits){0});
        backslashes |= backslash;
        high |= p[7];
    }
    return (rarities){weir_bits_any(backslashes), weir_bits_any(high)};
}

/*
 * A byte is escaped if it follows an odd run of backslashes: one whose start and end are on places
 * of unlike parity. Returns false if a run is too long to tell.
 */
PASS bool check_escapes(weir_json_streams *s, size_t words)
{
    const uint64_t even = 0x5555555555555555U;
    weir_bits carries[6] = {0};
    weir_bits endless = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        weir_bits p[8];
        load_planes(s, at, p);
        weir_bits runs = weir_bits_load(s->backslash + at);
        weir_bits starts = runs & ~weir_bits_advance(runs, 1, &carries[3]);
        weir_bits escaped = (weir_bits_pass(starts & even, runs, &carries[4]) & ~even) |
                            (weir_bits_pass(starts & ~even, runs, &carries[5]) & even);
        weir_bits quote = weir_bits_load(s->quote + at);
        weir_bits_store(s->quote + at, quote & ~escaped);
        endless |= weir_bits_full(runs);

        weir_bits u = weir_bits_is(p, 'u');
        weir_bits known = quote | u | weir_bits_is(p, '/') | weir_bits_is(p, 'b') |
                          weir_bits_is(p, 'f') | weir_bits_is(p, 'n') | weir_bits_is(p, 'r') |
                          weir_bits_is(p, 't');
        weir_bits code = weir_bits_advance(escaped & u, 1, &carries[0]);
        code |= weir_bits_advance(code, 1, &carries[1]);
        code |= weir_bits_advance(code, 2, &carries[2]);
        weir_bits a_to_f = ~p[7] & p[6] & ~p[4] & ~p[3] & ((p[0] ^ p[1]) | (p[1] ^ p[2]));
        add_doubts(s, at, (escaped & ~known) | (code & ~a_to_f & ~weir_bits_load(s->digit + at)));
    }
    return !weir_bits_any(endless);
}

PASS void check_utf8(weir_json_streams *s, size_t words)
{
    weir_bits carries[7] = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        weir_bits p[8];
        load_planes(s, at, p);
        weir_bits lead = p[7] & p[6];
        weir_bits lead_of_3 = lead & p[5]; /* or more */
        weir_bits lead_of_4 = lead_of_3 & p[4];
        weir_bits due = weir_bits_advance(lead, 1, &carries[0]) |
                        weir_bits_advance(lead_of_3, 2, &carries[1]) |
                        weir_bits_advance(lead_of_4, 3, &carries[2]);
        weir_bits doubts = due ^ (p[7] & ~p[6]);
        doubts |= weir_bits_is(p, 0xc0) | weir_bits_is(p, 0xc1);
        doubts |= lead_of_4 & (p[3] | (p[2] & (p[1] | p[0])));
        /* Overlong forms, surrogates and what lies past U+10FFFF show in the second byte. */
        doubts |= weir_bits_advance(weir_bits_is(p, 0xe0), 1, &carries[3]) & ~p[5];
        doubts |= weir_bits_advance(weir_bits_is(p, 0xed), 1, &carries[4]) & p[5];
        doubts |= weir_bits_advance(weir_bits_is(p, 0xf0), 1, &carries[5]) & ~(p[5] | p[4]);
        doubts |= weir_bits_advance(weir_bits_is(p, 0xf4), 1, &carries[6]) & (p[5] | p[4]);
        add_doubts(s, at, doubts);
    }
}

PASS void find_strings(weir_json_streams *s, size_t words)
{
    unsigned carry = 0;
    for (size_t at = 0; at < words; at += WEIR_LANES)
        weir_bits_store(s->string + at, weir_bits_between(weir_bits_load(s->quote + at), &carry));
}

/* As if a line had ended just before the window. */
WEIR_VECTOR weir_bits carry_of_one(void)
{
    return ~(weir_bits){0};
}

/* Returns whether any record is nested. */
PASS bool find_tokens(weir_json_streams *s, size_t words)
{
    weir_bits carry = carry_of_one();
    weir_bits inner = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        weir_bits p[8];
        load_planes(s, at, p);
        weir_bits string = weir_bits_load(s->string + at);
        weir_bits newline = weir_bits_is(p, '\n');
        weir_bits space = weir_bits_is(p, ' ') | weir_bits_is(p, '\t') | weir_bits_is(p, '\r');
        weir_bits comma = weir_bits_is(p, ',') & ~string;
        weir_bits colon = weir_bits_is(p, ':') & ~string;
        /* Among [ ] { }, plane 5 marks the curly, and plane 1 those that open. */
        weir_bits bracket = ~p[7] & p[6] & p[4] & p[3] & p[0] & (p[1] ^ p[2]) & ~string;
        weir_bits quoted = string | weir_bits_load(s->quote + at);
        space &= ~string;
        weir_bits opening = weir_bits_next(newline, space, &carry);
        weir_bits_store(s->newline + at, newline);
        weir_bits_store(s->space + at, space);
        weir_bits_store(s->comma + at, comma);
        weir_bits_store(s->colon + at, colon);
        weir_bits_store(s->bracket + at, bracket);
        weir_bits_store(s->scalar + at, ~(quoted | newline | space | comma | colon | bracket));
        weir_bits_store(s->opening + at, opening);
        weir_bits control = ~(p[7] | p[6] | p[5]);
        add_doubts(s, at,
                   (control & string) | (opening & ~(bracket & p[5] & p[1])) |
                       weir_bits_full(space));
        inner |= bracket & (~p[5] | (p[1] & ~opening));
    }
    return weir_bits_any(inner);
}
