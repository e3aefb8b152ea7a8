/*
 * Random records, whole and damaged, go through every path of the index and through the walk. All
 * must agree with each other, and with jansson. WEIR_TEST_ROUNDS asks for a longer run.
 */
#include "json_rig.h"

#include "base/random.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>

#define ANY(maker, choices) ((choices)[below(maker, WEIR_COUNT(choices))])
#define LONG_KEY "a_key_that_is_longer_than_any_word_of_a_stream_by_more_than_a_few_bytes"

static const char *const paths[] = {"score",    "id",   "m.score",           "m.p[1]",
                                    "a.a.a",    "a.id", "amount_in_euros_x", LONG_KEY,
                                    "\xc3\xa9", NULL};

typedef struct {
    weir_random random;
    weir_buffer text;
    uint64_t depth;    /* the most */
    uint64_t spacing;  /* one gap in this many has space; 0 for none */
    uint64_t oddities; /* one token in this many is an odd one; 0 for none */
} maker;

static uint64_t below(maker *m, uint64_t limit)
{
    return weir_random_below(&m->random, limit);
}

static bool one_in(maker *m, uint64_t count)
{
    return count && below(m, count) == 0;
}

static void put(maker *m, const char *text)
{
    weir_buffer_add(&m->text, weir_text_of(text));
}

/* Mostly short, but now and then long enough to fill words of a stream. */
static uint64_t some(maker *m, uint64_t usual)
{
    return below(m, one_in(m, 4 * m->oddities) ? 200 : usual);
}

static void put_token(maker *m, const char *token)
{
    static const char *const spaces[] = {" ", " ", " ", "\t", "\r"};
    put(m, token);
    for (uint64_t n = one_in(m, m->spacing) ? 1 + some(m, 2) : 0; n; n--)
        put(m, ANY(m, spaces));
}

static void put_digits(maker *m, uint64_t count)
{
    for (; count; count--)
        weir_buffer_add_byte(&m->text, (char)('0' + below(m, 10)));
}

static void put_number(maker *m)
{
    static const char *const exponents[] = {"e", "E", "e-", "e+", "E-0", "e-000000000"};
    put(m, one_in(m, 4) ? "-" : "");
    uint64_t first = one_in(m, 3) ? 0 : 1 + below(m, 9);
    weir_buffer_add_byte(&m->text, (char)('0' + first));
    put_digits(m, first ? some(m, one_in(m, 4) ? 22 : 4) : 0);
    if (!one_in(m, 4)) {
        put(m, one_in(m, 6) ? ".000" : ".");
        put_digits(m, 1 + some(m, one_in(m, 2) ? 24 : 7));
    }
    if (one_in(m, 6)) {
        put(m, ANY(m, exponents));
        put_digits(m, 1 + below(m, 2));
    }
    put_token(m, "");
}

static void put_string(maker *m)
{
    static const char *const plain[] = {"a", "score", " ", "0.5", ",",   ":",
                                        "{", "}",     "[", "]",   "\x7f"};
    static const char *const fancy[] = {"\\\"",
                                        "\\\\",
                                        "\\/",
                                        "\\b",
                                        "\\f",
                                        "\\n",
                                        "\\r",
                                        "\\t",
                                        "\\u00e9",
                                        "\\u0000",
                                        "\\u20AC",
                                        "\\ud83d\\uDE00",
                                        "\\\"score\\\":",
                                        "\xc2\x80",
                                        "\xdf\xbf",
                                        "\xe0\xa0\x80",
                                        "\xed\x9f\xbf",
                                        "\xef\xbf\xbf",
                                        "\xf0\x90\x80\x80",
                                        "\xf4\x8f\xbf\xbf"};
    put(m, "\"");
    const char *repeated = one_in(m, 4) ? ANY(m, fancy) : NULL;
    for (uint64_t n = some(m, 6); n; n--)
        put(m, repeated ? repeated : one_in(m, 8) ? ANY(m, fancy) : ANY(m, plain));
    put_token(m, "\"");
}

static void put_value(maker *m, uint64_t depth);

static void put_object(maker *m, uint64_t depth)
{
    static const char *const keys[] = {"score",
                                       "id",
                                       "m",
                                       "p",
                                       "a",
                                       "m.score",
                                       "amount_in_euros_x",
                                       "amount_in_Euros_x",
                                       "store",
                                       "scores",
                                       "Score",
                                       "",
                                       "\xc3\xa9",
                                       "decision",
                                       "weir_error",
                                       "weight",
                                       "x"};
    static const char *const odd_keys[] = {"sc\\u006fre",      "\\u00e9",        "\\\"score",
                                           "score\\\\",        "decisio\\u006e", LONG_KEY,
                                           (LONG_KEY LONG_KEY)};
    put_token(m, "{");
    uint64_t next = below(m, WEIR_COUNT(keys));
    for (uint64_t n = below(m, 7); n; n--) {
        next += one_in(m, 20) ? 0 : 1 + below(m, 3);
        put(m, "\"");
        put(m, one_in(m, m->oddities) ? ANY(m, odd_keys) : keys[next % WEIR_COUNT(keys)]);
        put_token(m, "\"");
        put_token(m, ":");
        put_value(m, depth + 1);
        put_token(m, n > 1 ? "," : "");
    }
    put_token(m, "}");
}

/* The items are wrapped in `levels` arrays. */
static void put_array(maker *m, uint64_t depth, uint64_t levels)
{
    for (uint64_t i = 0; i < levels; i++)
        put_token(m, "[");
    for (uint64_t n = below(m, 4); n; n--) {
        put_value(m, depth + 1);
        put_token(m, n > 1 ? "," : "");
    }
    for (uint64_t i = 0; i < levels; i++)
        put_token(m, "]");
}

static void put_value(maker *m, uint64_t depth)
{
    static const char *const words[] = {"true", "false", "null"};
    static const char *const odd_words[] = {"NaN", "Infinity", "-Infinity"};
    uint64_t kind = below(m, depth < m->depth ? 11 : 7);
    if (kind < 4)
        put_number(m);
    else if (kind < 6)
        put_string(m);
    else if (kind < 7)
        put_token(m, one_in(m, m->oddities) ? ANY(m, odd_words) : ANY(m, words));
    else if (kind < 10)
        put_object(m, depth);
    else
        put_array(m, depth, one_in(m, m->oddities) ? 1 + below(m, 36) : 1);
}

/* Replaces, inserts or removes a byte from `start` on. */
static void damage(maker *m, size_t start)
{
    static const char telling[] = "{}[]{}[],,::\"\"\\ \n.-+eE01tun\x80\xbf\xc0\xe0\xed\xf0\xf4";
    char byte = (char)(one_in(m, 4) ? (char)below(m, 256) : ANY(m, telling));
    weir_buffer_reserve(&m->text, 1);
    size_t place = start + below(m, m->text.size - start);
    char *at = m->text.data + place;
    uint64_t how = below(m, 3);
    if (how == 0)
        memmove(at + 1, at, m->text.size++ - place);
    if (how < 2)
        *at = byte;
    else
        memmove(at, at + 1, --m->text.size - place);
}

static void make_lines(maker *m, uint64_t damaged)
{
    m->text.size = 0;
    for (uint64_t n = 1 + below(m, 300); n; n--) {
        size_t start = m->text.size;
        put_token(m, "");
        put_object(m, 1);
        for (uint64_t i = one_in(m, damaged) ? 1 + below(m, 2) : 0; i; i--)
            damage(m, start);
        put(m, one_in(m, m->oddities) ? "\n\n" : n > 1 || one_in(m, 2) ? "\n" : "");
    }
}

typedef struct {
    weir_scan result;
    weir_record record;
    weir_value values[WEIR_COUNT(paths)];
    weir_error error;
} reading;

static void require(bool truth, const char *what, const reading *read)
{
    if (!truth)
        fail_msg("%s differs in: %.*s", what, WEIR_TEXT_ARGS(read->record.bytes));
}

static bool same_double(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static const json_t *look_up(const json_t *json, const weir_field *field)
{
    const json_t *flattened = json_object_get(json, field->name);
    for (size_t i = 0; i < field->depth; i++) {
        weir_step step = field->steps[i];
        json = step.key.data ? json_object_getn(json, step.key.data, step.key.size)
                             : json_array_get(json, step.index);
    }
    return json ? json : flattened;
}

static bool is_jansson_value(const weir_value *value, const json_t *json, bool numeric)
{
    switch (value->type) {
    case WEIR_NUMBER:
        return json_is_real(json) &&
               (!numeric || same_double(value->number, json_real_value(json)));
    case WEIR_STRING:
        return json_is_string(json) &&
               weir_text_equal(value->text,
                               (weir_text){json_string_value(json), json_string_length(json)});
    case WEIR_NESTED:
        return json_is_object(json) || json_is_array(json);
    default:
        return json == (value->type == WEIR_NULL    ? json_null()
                        : value->type == WEIR_TRUE  ? json_true()
                        : value->type == WEIR_FALSE ? json_false()
                                                    : NULL);
    }
}

/* jansson refuses what it cannot hold, and Python's words, though weir takes them. */
static bool is_beyond_jansson(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key ||
           strstr(error->text, "invalid Unicode") || strstr(error->text, "'NaN'") ||
           strstr(error->text, "'Infinity'") || strstr(error->text, "invalid token near '-'");
}

static json_t *load(weir_text text, json_error_t *error)
{
    return json_loadb(text.data, text.size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, error);
}

static void check_output(void *scanner, const reading *read, json_t *expected)
{
    weir_buffer out = {0};
    weir_format_json.write(scanner, &read->record, &(weir_writing){.decision = WEIR_FLAG}, &out);
    json_object_set_new(expected, "decision", json_string("flag"));
    json_object_del(expected, "weir_error");
    json_t *written = load(weir_buffer_text(&out), NULL);
    require(json_equal(written, expected), "the output", read);
    json_decref(written);
    weir_buffer_free(&out);
}

static void check_with_jansson(const weir_shape *shape, void *scanner, const reading *read)
{
    json_error_t error;
    weir_text bytes = read->record.bytes;
    bool has_nul = memchr(bytes.data, 0, bytes.size); /* which jansson may skip after a token */
    json_t *json = has_nul ? NULL : load(bytes, &error);
    if (json || has_nul || !is_beyond_jansson(&error))
        require(json_is_object(json) == (read->result != WEIR_SCAN_BROKEN), "validity", read);
    for (size_t i = 0; json && read->result == WEIR_SCAN_RECORD && i < shape->fields.count; i++) {
        const weir_field *field = &shape->fields.items[i];
        require(is_jansson_value(&read->values[i], look_up(json, field), field->numeric),
                field->name, read);
    }
    if (json_is_object(json))
        check_output(scanner, read, json);
    json_decref(json);
}

static void check_with_walk(const weir_shape *shape, void *walker, const reading *read)
{
    reading walked;
    walked.result = weir_format_json.scan_message(walker, read->record.bytes, &walked.record,
                                                  walked.values, &walked.error);
    require(walked.result == read->result, "the verdict", read);
    require(!(walked.record.form & ~read->record.form & WEIR_JSON_HAS_NOTES), "the form", read);
    for (size_t i = 0; read->result == WEIR_SCAN_RECORD && i < shape->fields.count; i++) {
        const weir_value *a = &walked.values[i];
        const weir_value *b = &read->values[i];
        const weir_field *field = &shape->fields.items[i];
        bool is_number = a->type == WEIR_NUMBER;
        require(a->type == b->type, field->name, read);
        require(!(is_number || a->type == WEIR_STRING) || weir_text_equal(a->text, b->text),
                field->name, read);
        require(!(is_number && field->numeric) || same_double(a->number, b->number), field->name,
                read);
    }
}

/* Checks that only blank lines lie between `*at` and the record, and moves past it. */
static void check_place(const reading *read, const char **at, uint32_t *line)
{
    for (; *at < read->record.bytes.data; ++*at) {
        require(weir_json_is_space(**at), "the start", read);
        *line += **at == '\n';
    }
    require(*at == read->record.bytes.data && *line == read->record.line, "the line", read);
    require(!memchr(*at, '\n', read->record.bytes.size), "the end", read);
    *at += read->record.bytes.size;
}

/* Returns how many records the index left to the walk. */
static size_t check_lines(const weir_shape *shape, weir_json_scanner *scanner, void *walker,
                          weir_text text, bool with_jansson)
{
    char *copy = rig_padded(text);
    reel records = reel_of(&weir_format_json, scanner, shape, (weir_text){copy, text.size});
    weir_format_json.enter(scanner, &(weir_piece){.bytes = {copy, text.size}});
    const char *at = copy;
    uint32_t line = 0;
    size_t walked = 0;
    reading read;
    while ((read.result = reel_next(&records, &read.record, read.values, &read.error))) {
        walked += records.given == 0 && read.result == WEIR_SCAN_RECORD &&
                  records.cursor.next[-1] == '\n';
        check_place(&read, &at, &line);
        check_with_walk(shape, walker, &read);
        if (with_jansson)
            check_with_jansson(shape, scanner, &read);
    }
    assert_ptr_equal(weir_json_skip_space(at, copy + text.size), copy + text.size);
    free(copy);
    return walked;
}

/* Returns the most records that any path left to the walk. */
static size_t check_rounds(uint64_t oddities, uint64_t damaged)
{
    const char *asked = getenv("WEIR_TEST_ROUNDS");
    unsigned long rounds = asked ? strtoul(asked, NULL, 10) : 60;
    weir_shape *shape = rig_shape(paths);
    void *walker = rig_scanner(shape, WEIR_PORTABLE);
    size_t most = 0;
    for (weir_simd path = 0; path < WEIR_SIMD_COUNT; path++) {
        void *scanner = rig_scanner(shape, path);
        if (!scanner)
            continue;
        maker m = {.random = {oddities + damaged}, .oddities = oddities};
        size_t walked = 0;
        for (unsigned long round = 0; round < rounds; round++) {
            m.depth = 1 + round % 4;
            m.spacing = round % 3 * 2;
            make_lines(&m, damaged);
            walked += check_lines(shape, scanner, walker, weir_buffer_text(&m.text),
                                  path == WEIR_PORTABLE);
        }
        most = walked > most ? walked : most;
        weir_buffer_free(&m.text);
        weir_format_json.scanner_free(scanner);
    }
    weir_format_json.scanner_free(walker);
    rig_shape_free(shape);
    return most;
}

static void ordinary_records_agree_and_never_need_the_walk(void **state)
{
    (void)state;
    assert_int_equal(check_rounds(0, 0), 0);
}

static void odd_records_agree(void **state)
{
    (void)state;
    assert_true(check_rounds(12, 0) > 0);
}

static void a_damaged_record_costs_itself_alone(void **state)
{
    (void)state;
    check_rounds(60, 10);
}

static void damaged_records_agree(void **state)
{
    (void)state;
    check_rounds(0, 1);
    check_rounds(30, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_records_agree_and_never_need_the_walk),
        cmocka_unit_test(odd_records_agree),
        cmocka_unit_test(a_damaged_record_costs_itself_alone),
        cmocka_unit_test(damaged_records_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
