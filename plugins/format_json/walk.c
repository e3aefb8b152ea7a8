#include "format_json/walk.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"
#include "format_json/escape.h"

#include <math.h>

static const char *fail(weir_json_walk *walk, const char *at, const char *fault)
{
    walk->fault = fault;
    walk->fault_at = at;
    return NULL;
}

/* The end reads as a NUL, which is valid nowhere. */
static char peek(const weir_json_walk *walk, const char *at)
{
    return (char)(at < walk->end ? *at : 0);
}

static const char *walk_escape(weir_json_walk *walk, const char *at)
{
    char letter = peek(walk, ++at);
    if (letter != 'u')
        return letter && strchr("\"\\/bfnrt", letter) ? at + 1
                                                      : fail(walk, at, "an unknown escape");
    for (int i = 0; i < 4; i++) {
        char digit = peek(walk, ++at);
        if (!weir_is_digit(digit) && ((digit | 0x20) < 'a' || (digit | 0x20) > 'f'))
            return fail(walk, at, "\\u needs four hexadecimal digits");
    }
    return at + 1;
}

/* Passes words that hold only printable ASCII, with no quote or backslash. */
static const char *skip_plain(const char *at, const char *end)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    for (uint64_t word = 0; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        uint64_t borrows =
            (word - ' ' * ones) | ((word ^ '"' * ones) - ones) | ((word ^ '\\' * ones) - ones);
        if ((word | borrows) & 0x80 * ones)
            break;
    }
    return at;
}

static const char *walk_string(weir_json_walk *walk, const char *at, bool *escaped)
{
    for (at++; at;) {
        at = skip_plain(at, walk->end);
        char byte = peek(walk, at);
        while (byte >= ' ' && !(byte & 0x80) && byte != '"' && byte != '\\')
            byte = peek(walk, ++at);
        if (byte == '"')
            return at + 1;
        if (byte == '\\') {
            *escaped = true;
            at = walk_escape(walk, at);
        } else if (byte & 0x80) {
            size_t length = weir_utf8_length((weir_text){at, (size_t)(walk->end - at)});
            at = length ? at + length : fail(walk, at, "invalid UTF-8");
        } else {
            at = fail(walk, at, "a control character in a string");
        }
    }
    return NULL;
}

static const char *walk_digits(weir_json_walk *walk, const char *at)
{
    if (!weir_is_digit(peek(walk, at)))
        return fail(walk, at, "expected a digit");
    while (weir_is_digit(peek(walk, at)))
        at++;
    return at;
}

static const char *walk_number(weir_json_walk *walk, const char *at)
{
    at += *at == '-';
    if (peek(walk, at) == '0' && weir_is_digit(peek(walk, at + 1)))
        return fail(walk, at, "a number with a leading zero");
    at = walk_digits(walk, at);
    if (at && peek(walk, at) == '.')
        at = walk_digits(walk, at + 1);
    if (at && (peek(walk, at) | 0x20) == 'e') {
        char sign = peek(walk, ++at);
        at = walk_digits(walk, at + (sign == '+' || sign == '-'));
    }
    return at;
}

static const char *walk_word(weir_json_walk *walk, const char *at, weir_value *value)
{
    static const struct {
        const char *word;
        weir_type type;
        double number;
    } words[] = {{"null", WEIR_NULL, 0},
                 {"true", WEIR_TRUE, 0},
                 {"false", WEIR_FALSE, 0},
                 {"NaN", WEIR_NUMBER, NAN},
                 {"Infinity", WEIR_NUMBER, INFINITY},
                 {"-Infinity", WEIR_NUMBER, -INFINITY}};
    for (size_t i = 0; i < WEIR_COUNT(words); i++) {
        if (peek(walk, at) != words[i].word[0])
            continue;
        size_t size = strlen(words[i].word);
        if (size <= (size_t)(walk->end - at) && memcmp(at, words[i].word, size) == 0) {
            *value = (weir_value){.type = words[i].type, .number = words[i].number};
            value->text = (weir_text){at, size};
            return at + size;
        }
    }
    return fail(walk, at, "expected a value");
}

/* The characters of the string that runs from `start` to `end`, quotes included. */
static weir_text characters(weir_json_finds *finds, const char *start, const char *end,
                            bool escaped)
{
    weir_text text = {start + 1, (size_t)(end - start) - 2};
    if (!escaped)
        return text;
    /* With room for the whole text, no later string can move an earlier one. */
    if (finds->strings.size == 0)
        weir_buffer_reserve(&finds->strings, finds->size);
    size_t before = finds->strings.size;
    weir_json_unescape(text, &finds->strings);
    return (weir_text){finds->strings.data + before, finds->strings.size - before};
}

/* Passes a key and its colon, and leaves in `*child` the child of `parent` that it names. */
static const char *walk_key(weir_json_walk *walk, const char *at, const weir_key *parent,
                            weir_key **child)
{
    if (peek(walk, at) != '"')
        return fail(walk, at, "expected a key in double quotes");
    bool escaped = false;
    const char *end = walk_string(walk, at, &escaped);
    if (!end)
        return NULL;
    if (parent)
        *child = weir_key_member(parent, characters(walk->finds, at, end, escaped));
    at = weir_json_skip_space(end, walk->end);
    if (peek(walk, at) != ':')
        return fail(walk, at, "expected ':'");
    return weir_json_skip_space(at + 1, walk->end);
}

static const char *walk_nested(weir_json_walk *walk, const char *at, const weir_key *key, int depth)
{
    if (depth == WEIR_MAX_NESTING)
        return fail(walk, at, "nesting deeper than the limit of 256");
    bool is_object = *at == '{';
    int closer = is_object ? '}' : ']';
    at = weir_json_skip_space(at + 1, walk->end);
    if (peek(walk, at) == closer)
        return at + 1;
    for (size_t index = 0;; index++) {
        weir_key *child = NULL;
        if (is_object)
            at = walk_key(walk, at, key, &child);
        else if (key)
            child = weir_key_element(key, index);
        at = at ? weir_json_walk_value(walk, at, child, depth + 1) : NULL;
        if (!at)
            return NULL;
        at = weir_json_skip_space(at, walk->end);
        if (peek(walk, at) == closer)
            return at + 1;
        if (peek(walk, at) != ',')
            return fail(walk, at, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
        at = weir_json_skip_space(at + 1, walk->end);
    }
}

void weir_json_begin(weir_json_finds *finds, weir_value *values)
{
    finds->values = values;
    finds->serial++;
    finds->twice = NULL;
    finds->has_notes = false;
}

static void take(weir_json_finds *finds, weir_key *key, const weir_value *value)
{
    bool again = key->seen == finds->serial;
    key->seen = finds->serial;
    for (uint64_t slots = key->slots; slots; slots &= slots - 1) {
        weir_value *slot = &finds->values[__builtin_ctzll(slots)];
        again |= slot->type != WEIR_ABSENT;
        *slot = *value;
    }
    if (again && !finds->twice)
        finds->twice = key->name;
    finds->has_notes |= key->is_note;
}

const char *weir_json_walk_value(weir_json_walk *walk, const char *at, weir_key *key, int depth)
{
    weir_value value = {.type = WEIR_NESTED};
    const char *end = NULL;
    char first = peek(walk, at);
    if (first == '"') {
        bool escaped = false;
        end = walk_string(walk, at, &escaped);
        value.type = WEIR_STRING;
        if (end && key)
            value.text = characters(walk->finds, at, end, escaped);
    } else if (first == '{' || first == '[') {
        end = walk_nested(walk, at, key && key->children ? key : NULL, depth);
    } else if (weir_is_digit(first) || (first == '-' && peek(walk, at + 1) != 'I')) {
        end = walk_number(walk, at);
        value.type = WEIR_NUMBER;
        value.text = (weir_text){at, end ? (size_t)(end - at) : 0};
        if (end && key && key->numeric)
            weir_number_parse(value.text, &value.number);
    } else {
        end = walk_word(walk, at, &value);
    }
    if (end && key)
        take(walk->finds, key, &value);
    return end;
}

bool weir_json_next_member(const char **at, const char *end, weir_json_member *member)
{
    weir_json_walk walk = {.end = end};
    const char *mark = weir_json_skip_space(*at, end);
    const char *key = weir_json_skip_space(mark + 1, end);
    if (*mark == '}' || *key == '}')
        return false;
    const char *key_end = weir_json_walk_value(&walk, key, NULL, 0);
    const char *value = weir_json_skip_space(weir_json_skip_space(key_end, end) + 1, end);
    *at = weir_json_walk_value(&walk, value, NULL, 0);
    member->key = (weir_text){key + 1, (size_t)(key_end - key) - 2};
    member->value = (weir_text){value, (size_t)(*at - value)};
    return true;
}
