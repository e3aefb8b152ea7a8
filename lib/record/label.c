#include "record/label.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    weir_text text;
    double number; /* or NaN */
    weir_label label;
} word;

struct weir_label_words {
    char *lists[2]; /* what the words point into */
    word *items;
    size_t count;
    size_t capacity;
    /* The answers for the commonest values, worked out in advance. */
    weir_label of_digit[10];
    weir_label of_false;
    weir_label of_true;
};

static char lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte | ' ' : byte);
}

static bool same_word(weir_text a, weir_text b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (lower(a.data[i]) != lower(b.data[i]))
            return false;
    return true;
}

static weir_label look_up(const weir_label_words *words, weir_text text)
{
    text = weir_text_strip(text);
    if (text.size == 0)
        return WEIR_NO_LABEL;
    for (size_t i = 0; i < words->count; i++)
        if (same_word(words->items[i].text, text))
            return words->items[i].label;
    /* A table with decimal commas writes 1.0 as 1,0. */
    if (text.size > 2 && memcmp(text.data + text.size - 2, ",0", 2) == 0)
        text.size -= 2;
    double number;
    if (weir_number_parse(text, &number))
        for (size_t i = 0; i < words->count; i++)
            if (words->items[i].number == number)
                return words->items[i].label;
    return WEIR_UNKNOWN_LABEL;
}

static bool add_list(weir_label_words *words, const char *list, weir_label label, weir_error *error)
{
    const char *at = words->lists[label == WEIR_POSITIVE] = weir_strdup(list);
    while (*at) {
        size_t size = strcspn(at, ",");
        word added = {weir_text_strip((weir_text){at, size}), NAN, label};
        at += size + (at[size] == ',');

        weir_label known = look_up(words, added.text);
        if (known == WEIR_NO_LABEL || known == label)
            continue;
        char shown[WEIR_EXCERPT_SIZE];
        if (known != WEIR_UNKNOWN_LABEL)
            return weir_fail(error, WEIR_BAD_USAGE,
                             "the label \"%s\" is in both --positive and --negative; set both",
                             weir_utf8_excerpt(added.text, shown));
        weir_number_parse(added.text, &added.number);
        words->items = weir_grow(words->items, &words->capacity, words->count + 1, sizeof added);
        words->items[words->count++] = added;
    }
    return true;
}

weir_label_words *weir_label_words_new(const char *positive, const char *negative,
                                       weir_error *error)
{
    weir_label_words *words = weir_alloc(1, sizeof *words);
    if (!add_list(words, negative, WEIR_NEGATIVE, error) ||
        !add_list(words, positive, WEIR_POSITIVE, error)) {
        weir_label_words_free(words);
        return NULL;
    }
    for (size_t i = 0; i < WEIR_COUNT(words->of_digit); i++)
        words->of_digit[i] = look_up(words, (weir_text){&"0123456789"[i], 1});
    words->of_false = look_up(words, WEIR_TEXT("false"));
    words->of_true = look_up(words, WEIR_TEXT("true"));
    return words;
}

void weir_label_words_free(weir_label_words *words)
{
    if (!words)
        return;
    free(words->lists[0]);
    free(words->lists[1]);
    free(words->items);
    free(words);
}

weir_label weir_label_of(const weir_label_words *words, const weir_value *value)
{
    if (weir_value_blank(value))
        return WEIR_NO_LABEL;
    if (value->type == WEIR_TRUE || value->type == WEIR_FALSE)
        return value->type == WEIR_TRUE ? words->of_true : words->of_false;
    if (value->type != WEIR_STRING && value->type != WEIR_NUMBER)
        return WEIR_UNKNOWN_LABEL;
    char scratch[WEIR_SPELLING_SIZE];
    weir_text text = value->text.size ? value->text : weir_value_spelling(value, scratch);
    if (text.size == 1 && weir_is_digit(text.data[0]))
        return words->of_digit[text.data[0] - '0'];
    return look_up(words, text);
}
