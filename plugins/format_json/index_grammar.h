/* The index's passes over tokens: their order, numbers and words. */
#pragma once

#include "format_json/index_nesting.h"

/*
 * Follows each kind of token to the next, and checks that it may stand there. A comma or a closing
 * bracket that none of them reaches can only follow a value, which is right.
 */
WEIR_VECTOR void check_order(weir_json_streams *s, size_t words, bool nested)
{
    weir_bits carries[8] = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        weir_bits space = weir_bits_load(s->space + at);
        weir_bits comma = weir_bits_load(s->comma + at);
        weir_bits colon = weir_bits_load(s->colon + at);
        weir_bits string = weir_bits_load(s->string + at);
        weir_bits scalar = weir_bits_load(s->scalar + at);
        weir_bits opener = weir_bits_load(s->bracket + at) & weir_bits_load(s->planes[1] + at);
        weir_bits closer = weir_bits_load(s->bracket + at) & ~opener;
        weir_bits curly = nested ? weir_bits_load(s->planes[5] + at) : ~(weir_bits){0};
        weir_bits closing = nested ? closer & curly & at_depth(s, at, 1) : closer;
        weir_bits in_array = nested ? weir_bits_load(s->array + at) : (weir_bits){0};

        weir_bits quote = weir_bits_load(s->quote + at) & string;
        weir_bits start = scalar & ~weir_bits_advance(scalar, 1, &carries[0]);
        weir_bits value = quote | start | opener;
        weir_bits key_due =
            weir_bits_next((opener & curly) | (comma & ~in_array), space, &carries[1]);
        weir_bits value_due =
            weir_bits_next(colon | (opener & ~curly) | (comma & in_array), space, &carries[2]);
        weir_bits doubts = (key_due & ~quote & ~closer) | (value_due & ~value & ~closer);
        doubts |= value & ~(key_due | value_due | weir_bits_load(s->opening + at));
        doubts |= nested ? closer & ~curly & at_depth(s, at, 1) : (weir_bits){0};
        doubts |= closer & weir_bits_next(comma | colon, space, &carries[3]);
        doubts |= weir_bits_load(s->newline + at) ^ weir_bits_next(closing, space, &carries[4]);

        /* A key's mark stops short at a backslash, or at a word that it could not cross. */
        weir_bits plain =
            string & ~weir_bits_load(s->backslash + at) & ~(weir_bits_full(string) & 1);
        weir_bits key_start = weir_bits_advance(key_due & quote, 1, &carries[5]);
        weir_bits key_end = weir_bits_pass(key_due & quote, plain, &carries[6]);
        doubts |= (key_end & string) | (colon ^ weir_bits_next(key_end, space, &carries[7]));

        weir_bits_store(s->start + at, start);
        weir_bits_store(s->keys[!nested] + at, key_start);
        weir_bits_store(s->key_end + at, key_end);
        add_doubts(s, at, doubts);
    }
}

PASS void check_flat_order(weir_json_streams *s, size_t words)
{
    check_order(s, words, false);
}

PASS void check_nested_order(weir_json_streams *s, size_t words)
{
    check_order(s, words, true);
}

/* From the marks in `scratch`, which are where a number goes on after its digits. */
PASS void check_exponents(weir_json_streams *s, size_t words)
{
    weir_bits carries[3] = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        weir_bits p[8];
        load_planes(s, at, p);
        weir_bits digit = weir_bits_load(s->digit + at);
        weir_bits letter = weir_bits_load(s->scratch + at);
        weir_bits after = weir_bits_advance(letter, 1, &carries[0]);
        weir_bits sign = after & (weir_bits_is(p, '+') | weir_bits_is(p, '-'));
        weir_bits first = (after & ~sign) | weir_bits_advance(sign, 1, &carries[1]);
        weir_bits end = weir_bits_pass(first, digit, &carries[2]);
        add_doubts(s, at,
                   (letter & ~weir_bits_is(p, 'e') & ~weir_bits_is(p, 'E')) | (first & ~digit) |
                       (end & weir_bits_load(s->scalar + at)));
    }
}

/* Leaves in `start` only the scalars that start with a letter, and returns whether there are any.
 */
PASS bool check_numbers(weir_json_streams *s, size_t words)
{
    weir_bits carries[5] = {0};
    weir_bits exponents = {0};
    weir_bits letters = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        weir_bits p[8];
        load_planes(s, at, p);
        weir_bits digit = weir_bits_load(s->digit + at);
        weir_bits scalar = weir_bits_load(s->scalar + at);
        weir_bits start = weir_bits_load(s->start + at);
        weir_bits minus = start & weir_bits_is(p, '-');
        weir_bits first = (start & ~p[6] & ~minus) | weir_bits_advance(minus, 1, &carries[0]);
        weir_bits second = weir_bits_advance(first & weir_bits_nibble(p, 0), 1, &carries[1]);
        weir_bits whole_end = weir_bits_pass(first, digit, &carries[2]);
        weir_bits point = whole_end & weir_bits_is(p, '.');
        weir_bits fraction = weir_bits_advance(point, 1, &carries[3]);
        weir_bits more =
            ((whole_end & ~point) | weir_bits_pass(fraction, digit, &carries[4])) & scalar;
        add_doubts(s, at,
                   ((first | fraction) & ~digit) | (second & digit) |
                       weir_bits_full(digit & scalar));
        weir_bits_store(s->scratch + at, more);
        weir_bits_store(s->start + at, start & p[6]);
        exponents |= more;
        letters |= start & p[6];
    }
    if (weir_bits_any(exponents))
        check_exponents(s, words);
    return weir_bits_any(letters);
}

PASS void check_words(weir_json_streams *s, const char *text, size_t words)
{
    /* By the low bits of the first letter, and bit 5 for its case. */
    static const struct {
        char spelling[8];
        unsigned char mask[8];
        size_t size;
    } known[64] = {
        ['t' % 64] = {"true", {255, 255, 255, 255}, 4},
        ['f' % 64] = {"false", {255, 255, 255, 255, 255}, 5},
        ['n' % 64] = {"null", {255, 255, 255, 255}, 4},
        ['N' % 64] = {"NaN", {255, 255, 255}, 3},
    };
    weir_bits_list(s->start, words, s->listed);
    for (const uint16_t *place = s->listed; *place != WEIR_NO_PLACE; place++) {
        size_t which = (unsigned char)text[*place] % 64;
        uint64_t wrong = (weir_load_word(text + *place) ^ weir_load_word(known[which].spelling)) &
                         weir_load_word(known[which].mask);
        size_t after = *place + known[which].size;
        if (wrong || s->scalar[after / 64] >> after % 64 & 1)
            set_bit(s->doubt, *place, true);
    }
}

/* Lists the keys with the probe's depth, length and first five bits. Returns false if none. */
PASS bool find_key(weir_json_streams *s, size_t words, weir_json_probe *probe)
{
    const uint64_t *keys = s->keys[probe->depth];
    size_t length = probe->text.size - 1;
    uint64_t any_length = probe->key && length < 64 ? 0 : UINT64_MAX;
    uint64_t flips[5];
    WEIR_UNROLLED
    for (size_t i = 0; i < 5; i++)
        flips[i] = (uint64_t)((unsigned char)probe->text.data[0] >> i & 1) - 1;
    weir_bits all = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES) {
        weir_bits marks = weir_bits_load(s->key_end + at) >> length % 64 |
                          weir_bits_load(s->key_end + at + 1) << 1 << (63 - length % 64);
        marks = (marks | any_length) & weir_bits_load(keys + at);
        WEIR_UNROLLED
        for (size_t i = 0; i < 5; i++)
            marks &= weir_bits_load(s->planes[i] + at) ^ flips[i];
        weir_bits_store(s->scratch + at, marks);
        all |= marks;
    }
    if (!weir_bits_any(all))
        return false;
    weir_bits_list(s->scratch, words, probe->places);
    probe->next = probe->places;
    return true;
}

WEIR_VECTOR bool has_marks(const uint64_t *stream, size_t words)
{
    weir_bits all = {0};
    for (size_t at = 0; at < words; at += WEIR_LANES)
        all |= weir_bits_load(stream + at);
    return weir_bits_any(all);
}

/* Indexes the window that weir_json_index_frame chose. */
PASS void index_window(weir_json_index *index)
{
    weir_json_streams *s = index->streams;
    size_t words = (index->size + WEIR_STRIDE - 1) / WEIR_STRIDE * WEIR_LANES;
    rarities found = split_window(s, index->text, index->size);
    s->digit[words] = s->quote[words] = s->backslash[words] = s->key_end[words] = 0;
    s->scalar[words] = 0;
    if (found.escapes && !check_escapes(s, words))
        memset(s->doubt, 0xff, words * sizeof *s->doubt);
    if (found.unicode)
        check_utf8(s, words);
    find_strings(s, words);
    index->nested = find_tokens(s, words);
    if (index->nested) {
        check_nesting(s, words);
        check_nested_order(s, words);
        for (uint64_t depth = 1; depth <= index->deepest; depth++)
            find_keys_at(s, words, depth);
    } else {
        check_flat_order(s, words);
    }
    if (check_numbers(s, words))
        check_words(s, index->text, words);

    weir_json_probe **live = index->live;
    for (size_t i = 0; i < index->probe_count; i++) {
        weir_json_probe *probe = &index->probes[i];
        if ((index->nested || probe->depth == 1) && find_key(s, words, probe))
            *live++ = probe;
    }
    *live = NULL;
    index->lines = weir_bits_list(s->newline, words, s->line_ends);
    weir_bits_list(s->doubt, has_marks(s->doubt, words) ? words : 0, s->doubts);
    index->line_end = s->line_ends;
    index->doubt = s->doubts;
}
