/*
 * Takes the used values from the lines that the index vouches for. It goes key by key, not line by
 * line: each loop then meets values of one kind, and no step waits for the one before.
 */
#pragma once

#include "base/digits.h"
#include "base/number.h"
#include "format_json/index_grammar.h"

/* How many bits are clear at the bottom of what weir_bits_at gave, counted to 56 at most. */
WEIR_VECTOR size_t gap_in(uint64_t bits)
{
    return (size_t)__builtin_ctzll(bits | UINT64_C(1) << 56);
}

/* This and the next two leave what is unusual to the walk, by returning false. */
WEIR_VECTOR bool pick_number(const weir_json_streams *s, const char *text, size_t place,
                             weir_value *value)
{
    static const double signs[] = {1, -1};
    size_t negative = text[place] == '-';
    const char *at = text + place + negative;
    uint64_t stops = ~weir_bits_at(s->digit, place + negative) | UINT64_C(7) << 61;
    size_t whole = (size_t)__builtin_ctzll(stops);
    size_t point = at[whole] == '.';
    size_t size = (size_t)__builtin_ctzll(stops & (stops - point));
    size_t fraction = size - whole - point;
    if (size - 1 >= 32)
        return false;
    int64_t exponent = -(int64_t)fraction;
    if (__builtin_expect((at[size] | ' ') == 'e', false)) {
        size_t from = size + 1 + !weir_is_digit(at[size + 1]);
        size_t count = gap_in(stops >> from);
        if (count > 8)
            return false;
        exponent += (at[size + 1] == '-' ? -1 : 1) * (int64_t)weir_eight_digits(at + from, count);
        size = from + count;
    }
    uint64_t digits = 0;
    if (!weir_all_digits(at, whole, fraction, &digits) ||
        !weir_number_round_wide(digits, exponent, &value->number))
        return false;
    value->number *= signs[negative];
    value->type = WEIR_NUMBER;
    value->text = (weir_text){text + place, negative + size};
    return true;
}

/* A number of which only the text is wanted, such as an id or a time. */
WEIR_VECTOR bool pick_numeral(const weir_json_streams *s, const char *text, size_t place,
                              weir_value *value)
{
    size_t size = gap_in(~weir_bits_at(s->scalar, place));
    value->type = WEIR_NUMBER;
    value->text = (weir_text){text + place, size};
    return text[place] <= '9' && size - 1 < 55;
}

WEIR_VECTOR bool pick_string(const weir_json_streams *s, const char *text, size_t place,
                             weir_value *value)
{
    if (text[place++] != '"')
        return false;
    size_t size = gap_in(weir_bits_at(s->quote, place) | weir_bits_at(s->backslash, place));
    if (text[place + size] != '"')
        return false;
    value->type = WEIR_STRING;
    value->text = (weir_text){text + place, size};
    return true;
}

WEIR_VECTOR bool has_text(const weir_json_index *index, const weir_json_probe *probe,
                          const char *at)
{
    if ((weir_load_word(at) ^ probe->head) & probe->head_mask)
        return false;
    size_t size = probe->text.size;
    if (size <= sizeof(uint64_t))
        return true;
    if (size > (size_t)(index->text + index->size - at))
        return false;
    for (size_t i = sizeof(uint64_t); i < size - sizeof(uint64_t); i += sizeof(uint64_t)) {
        if (weir_load_word(at + i) != weir_load_word(probe->text.data + i))
            return false;
    }
    size -= sizeof(uint64_t);
    return weir_load_word(at + size) == weir_load_word(probe->text.data + size);
}

/* From just after a key's closing quote to its value. */
WEIR_VECTOR size_t find_value(const char *text, size_t place)
{
    place++;
    while (__builtin_expect((unsigned char)text[place] <= ' ' || text[place] == ':', false))
        place++;
    return place;
}

/* Where one key's values stand in a batch. */
typedef struct {
    /* The first 16 bytes of each, with room to fill the last vector. */
    _Alignas(weir_bits) uint64_t low[WEIR_STRETCH + WEIR_LANES];
    uint64_t high[WEIR_STRETCH + WEIR_LANES];
    size_t count;
    uint16_t lines[WEIR_STRETCH];
    uint16_t places[WEIR_STRETCH];
} column;

/*
 * Keeps those of the probe's places that do hold its key, at most one in a line. `usual` promises a
 * short key at depth 1, for which the compiler makes a shorter loop.
 */
WEIR_VECTOR void locate_with(weir_json_index *index, weir_json_probe *probe, bool usual,
                             column *found)
{
    const weir_json_probe sought = *probe;
    if (usual && (sought.within || sought.text.size > sizeof sought.head))
        __builtin_unreachable();
    const char *text = index->text;
    const uint16_t *ends = index->line_end;
    const uint16_t last = ends[index->count - 1];
    const uint16_t *hit = sought.next;
    size_t count = 0;
    size_t taken = 0; /* the end of the last line that had the key */
    for (size_t line = 0; *hit < last; hit++) {
        size_t place = *hit;
        if (__builtin_expect(!has_text(index, &sought, text + place), false))
            continue;
        while (__builtin_expect(ends[line] < place, false))
            line++;
        size_t own = line - (place < taken);
        if (sought.within && (place < sought.within[own].start || place > sought.within[own].end))
            continue;
        if (__builtin_expect(place < taken, false)) {
            if (sought.key && sought.key->name)
                weir_json_index_give_up(index, own);
            continue;
        }
        found->lines[count] = (uint16_t)line;
        place = find_value(text, place + sought.text.size);
        found->low[count] = weir_load_word(text + place);
        found->high[count] = weir_load_word(text + place + 8);
        found->places[count++] = (uint16_t)place;
        taken = ends[line++];
    }
    probe->next = hit;
    found->count = count;
}

PASS void locate(weir_json_index *index, weir_json_probe *probe, column *found)
{
    if (!probe->within && probe->text.size <= sizeof probe->head)
        locate_with(index, probe, true, found);
    else
        locate_with(index, probe, false, found);
}

WEIR_VECTOR size_t keep_unread(column *found, const uint64_t *sizes)
{
    size_t left = 0;
    for (size_t i = 0; i < found->count; i++) {
        found->lines[left] = found->lines[i];
        found->places[left] = found->places[i];
        left += sizes[i] == 0;
    }
    return left;
}

/* Takes the short decimals, a vector at a time, and leaves the other values in the column. */
PASS void pick_decimals(weir_json_index *index, const weir_json_probe *probe, column *found)
{
    uint64_t *low = found->low;
    uint64_t *high = found->high;
    const char *text = index->text;
    const size_t count = found->count;
    weir_bits_store(low + count, (weir_bits){0} + '0'); /* so that the spare lanes do not fail */
    weir_bits_store(high + count, (weir_bits){0});
    uint64_t *sizes = low;
    uint64_t *numbers = high;
    /* In one loop the steps would make a chain too long for the processor to overlap. */
    weir_decimals split[WEIR_STRETCH / WEIR_LANES];
    weir_bits failed = {0};
    for (size_t i = 0; i < count; i += WEIR_LANES) {
        weir_bits size = weir_split_decimals(weir_bits_load(low + i), weir_bits_load(high + i),
                                             &split[i / WEIR_LANES]);
        weir_bits_store(sizes + i, size);
        failed |= size - 1;
    }
    for (size_t i = 0; i < count; i += WEIR_LANES)
        weir_bits_store(numbers + i, (weir_bits)weir_join_decimals(&split[i / WEIR_LANES]));
    weir_value *values = index->rows + probe->slot;
    const size_t width = index->width;
    for (size_t i = 0; i < count; i++) {
        weir_value *value = values + found->lines[i] * width;
        value->type = WEIR_NUMBER;
        memcpy(&value->number, numbers + i, sizeof value->number);
        value->text = (weir_text){text + found->places[i], sizes[i]};
    }
    found->count = weir_bits_signs(failed) ? keep_unread(found, sizes) : 0;
}

PASS void pick_values(weir_json_index *index, const weir_json_probe *probe, const column *found)
{
    const weir_json_streams *s = index->streams;
    const char *text = index->text;
    const bool numeric = probe->key->numeric;
    const size_t width = index->width;
    weir_value *values = index->rows + probe->slot;
    for (size_t i = 0, count = found->count; i < count; i++) {
        size_t place = found->places[i];
        weir_value *value = values + found->lines[i] * width;
        if (pick_string(s, text, place, value) ||
            (numeric ? pick_number(s, text, place, value) : pick_numeral(s, text, place, value)))
            continue;
        value->type = WEIR_ABSENT;
        weir_json_index_take(index, probe, found->lines[i], place);
    }
}

/* The field's other spelling may have filled its slot. */
PASS void check_unfilled(weir_json_index *index, const weir_json_probe *probe, const column *found)
{
    for (size_t i = 0; i < found->count; i++) {
        if (index->rows[found->lines[i] * index->width + (size_t)probe->slot].type != WEIR_ABSENT)
            weir_json_index_give_up(index, found->lines[i]);
    }
}

/* An object's keys are those one level down, up to the next key on the level of its own. */
PASS void pick_spans(const weir_json_index *index, const weir_json_probe *probe,
                     const column *found)
{
    const uint64_t *keys = index->streams->keys[probe->depth];
    for (size_t i = 0; i < found->count; i++) {
        uint16_t start = found->places[i];
        size_t line = found->lines[i];
        size_t limit = probe->within ? probe->within[line].end : index->line_end[line];
        if (index->text[start] == '{')
            probe->spans[line] =
                (weir_json_span){start, (uint16_t)weir_bits_first(keys, start, limit)};
    }
}

WEIR_VECTOR void pick_column(weir_json_index *index, weir_json_probe *probe)
{
    column found;
    locate(index, probe, &found);
    if (probe->spans) {
        pick_spans(index, probe, &found);
    } else if (probe->slot == WEIR_NO_SLOT) {
        for (size_t i = 0; i < found.count; i++)
            weir_json_index_take(index, probe, found.lines[i], found.places[i]);
    } else {
        if (index->aliased >> probe->slot & 1)
            check_unfilled(index, probe, &found);
        if (probe->key->numeric)
            pick_decimals(index, probe, &found);
        pick_values(index, probe, &found);
    }
}

WEIR_VECTOR void fill(weir_json_index *index, const weir_cursor *cursor)
{
    index->count = 0;
    if (cursor->next != index->next) {
        if (!weir_json_index_frame(index, cursor))
            return;
        index_window(index);
    }
    weir_json_index_start_batch(index);
    for (weir_json_probe **live = index->live; *live && index->count; live++)
        pick_column(index, *live);
}
