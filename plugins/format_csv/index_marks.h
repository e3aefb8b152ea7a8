/* Marks the structure of a table, a stride at a time, and skims it for the cutter. */
#pragma once

#include "base/bits.h"
#include "format_csv/layout.h"

/* What one stride needs of the one before. */
typedef struct {
    unsigned inside;
    weir_bits may_open, closes;
} carries;

typedef struct {
    weir_bits planes[8];
    weir_bits row_ends, cell_ends; /* outside quotes; a row's end is a cell's too */
    weir_bits breaks;              /* newlines inside quotes */
    weir_bits irregular;           /* where a quote is not regular */
} marks;

WEIR_VECTOR carries first_carries(void)
{
    return (carries){.may_open = ~(weir_bits){0}};
}

/* Past the end of the text it sees NULs, which mark nothing but a closing quote as irregular. */
WEIR_VECTOR void mark(weir_text text, size_t at, weir_csv_dialect dialect, carries *carry,
                      marks *out)
{
    char tail[WEIR_STRIDE];
    const char *stride = text.data + at;
    if (text.size - at < WEIR_STRIDE)
        stride = memcpy(memset(tail, 0, sizeof tail), stride, text.size - at);
    weir_bits_split(stride, out->planes);
    weir_bits returns = weir_bits_is(out->planes, '\r');
    weir_bits newlines = dialect.newline == '\r' ? returns : weir_bits_is(out->planes, '\n');
    weir_bits ends = newlines | weir_bits_is(out->planes, (unsigned char)dialect.separator);
    weir_bits quotes = weir_bits_is(out->planes, '"');
    weir_bits inside = {0};
    if (carry->inside || weir_bits_any(quotes))
        inside = weir_bits_between(quotes, &carry->inside);

    weir_bits may_open = weir_bits_advance(ends | quotes, 1, &carry->may_open);
    weir_bits after_closing = weir_bits_advance(quotes & ~inside, 1, &carry->closes);
    out->irregular = (quotes & inside & ~may_open) | (after_closing & ~(ends | quotes | returns));
    out->row_ends = newlines & ~inside;
    out->cell_ends = ends & ~inside;
    out->breaks = newlines & inside;
}

/* The first mark's place in its stride, or WEIR_STRIDE. */
WEIR_VECTOR size_t first_of(weir_bits bits)
{
    uint64_t words[WEIR_LANES];
    weir_bits_store(words, bits);
    for (size_t i = 0; i < WEIR_LANES; i++)
        if (words[i])
            return 64 * i + (size_t)__builtin_ctzll(words[i]);
    return WEIR_STRIDE;
}

/* The place after the last mark that is before `limit`, or 0. */
WEIR_VECTOR size_t after_last(weir_bits bits, size_t limit)
{
    uint64_t words[WEIR_LANES];
    weir_bits_store(words, bits);
    for (size_t i = (limit + 63) / 64; i-- > 0;) {
        uint64_t word = i == limit / 64 ? words[i] & ((UINT64_C(1) << limit % 64) - 1) : words[i];
        if (word)
            return 64 * i + 64 - (size_t)__builtin_clzll(word);
    }
    return 0;
}

/* Where the text has `byte`, or one that differs from it as a capital does. */
WEIR_VECTOR weir_bits is_like(const weir_bits planes[8], char byte)
{
    weir_bits like = ~(weir_bits){0};
    WEIR_UNROLLED
    for (int i = 0; i < 8; i++)
        if (i != 5)
            like &= planes[i] ^ ((uint64_t)((unsigned char)byte >> i & 1) - 1);
    return like;
}

/* The place in this stride of the first byte that follows `key` as a word, or WEIR_STRIDE. */
WEIR_VECTOR size_t find_word(weir_text text, size_t at, weir_bits candidates, weir_text key)
{
    uint64_t words[WEIR_LANES];
    weir_bits_store(words, candidates);
    for (size_t i = 0; i < WEIR_LANES; i++) {
        for (uint64_t word = words[i]; word; word &= word - 1) {
            size_t place = 64 * i + (size_t)__builtin_ctzll(word);
            if (at + place < key.size || at + place > text.size)
                continue;
            const char *start = text.data + at + place - key.size;
            bool within = start > text.data && (unsigned)((start[-1] | ' ') - 'a') < 26;
            if (!within && weir_csv_compare((weir_text){start, key.size}, key) == 0)
                return place;
        }
    }
    return WEIR_STRIDE;
}

WEIR_TARGET static size_t skim(weir_text text, weir_csv_dialect dialect, weir_text key)
{
    carries carry = first_carries();
    weir_bits key_carries[2] = {0};
    weir_bits last_ends = {0}; /* of the last stride that had any */
    size_t last_at = 0;
    for (size_t at = 0; at < text.size && key.size; at += WEIR_STRIDE) {
        marks found;
        mark(text, at, dialect, &carry, &found);
        /* A name ends in the key's last two bytes, and before a separator, a quote or a blank. */
        const weir_bits *planes = found.planes;
        weir_bits named = is_like(planes, key.data[key.size - 1]);
        if (key.size > 1)
            named &= weir_bits_advance(is_like(planes, key.data[key.size - 2]), 1, key_carries);
        weir_bits low = ~planes[7] & ~planes[6] & (~planes[5] | (~planes[4] & ~planes[3]));
        named = weir_bits_advance(named, 1, key_carries + 1) & (found.cell_ends | low);

        if (weir_bits_any(named | found.irregular)) {
            size_t word = find_word(text, at, named, key);
            size_t quote = first_of(found.irregular);
            size_t limit = word < quote ? word : quote;
            size_t end = limit < WEIR_STRIDE ? after_last(found.row_ends, limit) : 0;
            if (end)
                return at + end;
            if (limit < WEIR_STRIDE)
                break;
        }
        if (weir_bits_any(found.row_ends)) {
            last_ends = found.row_ends;
            last_at = at;
        }
    }
    return last_at + after_last(last_ends, WEIR_STRIDE);
}
