#include "expr/table.h"

#include "base/memory.h"
#include "base/number.h"

#include <math.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Two keys that shared a place would cost a mispredicted branch in many records. */
#define FEWEST_PLACES 256

typedef struct {
    char *key; /* NULL: the place is free */
    size_t size;
    uint64_t mark; /* which alone tells a short key from others of its size */
    double number;
} entry;

/* Open addressing, at most half full. */
struct weir_table {
    char *name;
    entry *entries;
    size_t mask;
    int shift; /* that leaves as many of a word's top bits as the mask has */
};

/*
 * The shortest way to write a number that has a point or an exponent. Whole numbers stay as they
 * are: they may be codes or ids, whose leading zeros and last digits count.
 */
static weir_text plain_form(weir_text text, char scratch[WEIR_NUMBER_SIZE])
{
    double number;
    size_t at = text.size && text.data[0] == '-';
    while (at < text.size && weir_is_digit(text.data[at]))
        at++;
    bool goes_on =
        at < text.size && (text.data[at] == '.' || (at && (text.data[at] | 0x20) == 'e'));
    if (!goes_on || !weir_number_parse(text, &number) || !isfinite(number))
        return text;
    return (weir_text){scratch, weir_number_format(number + 0.0, scratch)};
}

bool weir_same_value(weir_text a, weir_text b)
{
    char one[WEIR_NUMBER_SIZE], other[WEIR_NUMBER_SIZE];
    return weir_text_equal(a, b) || weir_text_equal(plain_form(a, one), plain_form(b, other));
}

static inline uint64_t mark_of(weir_text key)
{
    return key.size <= WEIR_SHORT_TEXT ? weir_text_word(key) : XXH3_64bits(key.data, key.size);
}

__attribute__((always_inline)) static inline entry *place_of(const weir_table *table, weir_text key)
{
    uint64_t mark = mark_of(key);
    for (size_t at = (size_t)(mark * UINT64_C(0x9e3779b97f4a7c15) >> table->shift);; at++) {
        entry *place = &table->entries[at & table->mask];
        if (!place->key ||
            (place->mark == mark && place->size == key.size &&
             (key.size <= WEIR_SHORT_TEXT || !memcmp(place->key, key.data, key.size))))
            return place;
    }
}

static void add_if_new(weir_table *table, weir_text key, const json_t *number)
{
    entry *place = place_of(table, key);
    if (!place->key)
        *place = (entry){weir_must(strndup(key.data, key.size)), key.size, mark_of(key),
                         json_number_value(number)};
}

weir_table *weir_table_new(weir_text name, const json_t *entries)
{
    size_t places = FEWEST_PLACES;
    while (places < 4 * json_object_size(entries))
        places *= 2;
    weir_table *table = weir_alloc(1, sizeof *table);
    *table =
        (weir_table){weir_must(strndup(name.data, name.size)), weir_alloc(places, sizeof(entry)),
                     places - 1, __builtin_clzll(places - 1)};

    json_t *object = (json_t *)entries, *number; /* jansson has no iterator over a const */
    const char *key;
    char scratch[WEIR_NUMBER_SIZE];
    json_object_foreach(object, key, number)
    {
        add_if_new(table, weir_text_of(key), number);
    }
    json_object_foreach(object, key, number)
    {
        add_if_new(table, plain_form(weir_text_of(key), scratch), number);
    }
    return table;
}

void weir_table_free(weir_table *table)
{
    for (size_t i = 0; i <= table->mask; i++)
        free(table->entries[i].key);
    free(table->entries);
    free(table->name);
    free(table);
}

const char *weir_table_name(const weir_table *table)
{
    return table->name;
}

__attribute__((noinline)) static const double *find_plain(const weir_table *table, weir_text key)
{
    char scratch[WEIR_NUMBER_SIZE];
    const entry *place = place_of(table, plain_form(key, scratch));
    return place->key ? &place->number : NULL;
}

const double *weir_table_find(const weir_table *table, weir_text key)
{
    const entry *place = place_of(table, key);
    return place->key ? &place->number : find_plain(table, key);
}
