/* What the JSON format makes of a stream, on every path and however the stream is cut. */
#include "json_rig.h"

#define FLAG ",\"decision\":\"flag\"}\n"
#define GOOD "{\"score\":1}\n"
#define GOOD_OUT "{\"score\":1" FLAG

static const weir_format *const json = &weir_format_json;
static const char *const paths[] = {"score", "id", "model.score", "proba[1]", NULL};

/* A small engine. It flags each record, and writes a fault as "!LINE: cause". */
typedef struct {
    const weir_shape *shape;
    void *cutter, *scanner;
    weir_value values[WEIR_COUNT(paths)];
    uint64_t lines;
    weir_buffer out;
} filter;

static void filter_piece(filter *f, const weir_piece *piece)
{
    json->enter(f->scanner, piece);
    reel records = reel_of(json, f->scanner, f->shape, piece->bytes);
    weir_record record;
    weir_error error;
    for (weir_scan scan; (scan = reel_next(&records, &record, f->values, &error));) {
        if (scan == WEIR_SCAN_RECORD)
            json->write(f->scanner, &record, &(weir_writing){.decision = WEIR_FLAG}, &f->out);
        else
            weir_buffer_printf(&f->out, "!%d: %s\n", (int)(f->lines + record.line + 1),
                               error.message);
    }
    f->lines += records.cursor.lines;
}

/* Takes what it can of `*unread`. Returns false if the input is refused. */
static bool feed(filter *f, weir_text *unread, bool last)
{
    weir_cut cut = WEIR_CUT_RECORDS;
    while (unread->size && cut != WEIR_CUT_MORE && cut != WEIR_CUT_REFUSED) {
        char *copy = rig_padded(*unread);
        weir_piece piece;
        weir_error error;
        cut = json->cut(f->cutter, (weir_text){copy, unread->size}, last, &piece, &error);
        if (cut == WEIR_CUT_RECORDS)
            filter_piece(f, &piece);
        else if (cut == WEIR_CUT_BROKEN)
            weir_buffer_printf(&f->out, "!%d: %s\n", (int)(f->lines + 1), error.message);
        else if (cut == WEIR_CUT_REFUSED)
            weir_buffer_printf(&f->out, "status %d: %s", error.status, error.message);
        f->lines += piece.lines;
        *unread = (weir_text){unread->data + piece.bytes.size, unread->size - piece.bytes.size};
        free(copy);
    }
    assert_false(last && cut == WEIR_CUT_MORE);
    assert_true(cut == WEIR_CUT_REFUSED || unread->size <= WEIR_MAX_RECORD + 1);
    return cut != WEIR_CUT_REFUSED;
}

/* Reads `first` bytes, and then `step` at a time. The input ends only if `ends`. */
static const char *run(filter *f, weir_text input, size_t first, size_t step, bool ends)
{
    json->cutter_restart(f->cutter);
    f->out.size = f->lines = 0;
    weir_text unread = {input.data, 0};
    bool open = true;
    for (size_t read = 0, size = first; open && read < input.size; read += size, size = step) {
        unread.size += size < input.size - read ? size : input.size - read;
        open = feed(f, &unread, false);
    }
    if (open && ends)
        feed(f, &unread, true);
    return weir_buffer_string(&f->out);
}

typedef struct {
    weir_shape *shape;
    filter filters[WEIR_SIMD_COUNT]; /* one for each usable path */
    size_t count;
} bench;

static int set_up(void **state)
{
    bench *b = *state = weir_alloc(1, sizeof *b);
    b->shape = rig_shape(paths);
    for (weir_simd path = 0; path < WEIR_SIMD_COUNT; path++) {
        void *scanner = rig_scanner(b->shape, path);
        if (scanner)
            b->filters[b->count++] = (filter){
                .shape = b->shape, .cutter = json->cutter_new(b->shape), .scanner = scanner};
    }
    return 0;
}

static int tear_down(void **state)
{
    bench *b = *state;
    for (size_t i = 0; i < b->count; i++) {
        json->cutter_free(b->filters[i].cutter);
        json->scanner_free(b->filters[i].scanner);
        weir_buffer_free(&b->filters[i].out);
    }
    rig_shape_free(b->shape);
    free(b);
    return 0;
}

static void expect(void **state, const char *input, const char *output)
{
    bench *b = *state;
    weir_text text = weir_text_of(input);
    for (filter *f = b->filters; f < b->filters + b->count; f++) {
        assert_string_equal(run(f, text, 1, 1, true), output);
        for (size_t first = 1; first <= text.size; first++)
            assert_string_equal(run(f, text, first, text.size, true), output);
    }
}

static void keeps_the_bytes_of_a_file_as_it_was_saved(void **state)
{
    expect(state, "{\"score\":0.30000000000000004,\"x\":19.90}\n",
           "{\"score\":0.30000000000000004,\"x\":19.90" FLAG);
    expect(state, "\xef\xbb\xbf" GOOD "\xef\xbb\xbf" GOOD, GOOD_OUT GOOD_OUT);
    expect(state, "\n \r\n" GOOD "\n\t\n{\"score\":1}", GOOD_OUT GOOD_OUT);
    expect(state, "{\"a\":1}\r\n", "{\"a\":1,\"decision\":\"flag\"}\r\n");
    expect(state, " { \"a\" : 1 } \t\n", " { \"a\" : 1 ,\"decision\":\"flag\"} \t\n");
    expect(state, "{}\n{ }\n", "{\"decision\":\"flag\"}\n{ \"decision\":\"flag\"}\n");
    expect(state, "{\"a\":[NaN,Infinity,-Infinity,1e999,\"\\ud800\"]}\n",
           "{\"a\":[NaN,Infinity,-Infinity,1e999,\"\\ud800\"]" FLAG);
}

static void replaces_a_decision_and_drops_a_stale_error(void **state)
{
    expect(state, "{\"decision\": [1], \"a\":1}\n", "{\"decision\": \"flag\", \"a\":1}\n");
    expect(state, "{\"decisio\\u006e\":0,\"decision\":1}\n", "{\"decisio\\u006e\":\"flag\"}\n");
    expect(state, "{\"a\":{\"decision\":0}}\n", "{\"a\":{\"decision\":0}" FLAG);
    expect(state, "{\"a\":1,\"decision\":\"error\",\"weir_error\":\"x\"}\n", "{\"a\":1" FLAG);
    expect(state, "{\"weir_error\":\"x\", \"weir_raw\":\"y\"}\n", "{\"weir_raw\":\"y\"" FLAG);
    expect(state, "{\"weir_error\":\"x\"}\n", "{\"decision\":\"flag\"}\n");
}

#define TWICE(name) "!2: " name " stands twice in the record (a duplicate key)\n"

static void reports_a_used_key_that_stands_twice(void **state)
{
    static const char *const cases[][2] = {
        {GOOD "{\"score\":1,\"score\":1}\n" GOOD, GOOD_OUT TWICE("score") GOOD_OUT},
        {GOOD "{\"score\":1,\"sc\\u006fre\":0}\n", GOOD_OUT TWICE("score")},
        {GOOD "{\"model\":{\"score\":1},\"model\":{}}\n", GOOD_OUT TWICE("model.score")},
        {GOOD "{\"model\":{\"score\":1},\"model.score\":1}\n", GOOD_OUT TWICE("model.score")},
        {GOOD "{\"proba[1]\":1,\"proba\":[0,1]}\n", GOOD_OUT TWICE("proba[1]")},
        {"{\"a\":1,\"a\":{\"score\":1,\"score\":2}}\n",
         "{\"a\":1,\"a\":{\"score\":1,\"score\":2}" FLAG},
    };
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        expect(state, cases[i][0], cases[i][1]);
}

#define EARLY "malformed JSON: the record ends too early\n"

static void a_bad_first_line_costs_that_line_alone(void **state)
{
    expect(state, "{\n" GOOD, "!1: " EARLY GOOD_OUT);
    expect(state, "\n{\"score\":\n" GOOD GOOD, "!2: " EARLY GOOD_OUT GOOD_OUT);
    expect(state, "{\"score\":\n{\"score\":\n" GOOD, "!1: " EARLY "!2: " EARLY GOOD_OUT);
    expect(state, "{\"score\":0.5,", "!1: " EARLY);
    expect(state, "{\"a\":\"b\n" GOOD, "!1: " EARLY GOOD_OUT);
    expect(state, "[\n" GOOD GOOD, "!1: " EARLY GOOD_OUT GOOD_OUT);
    expect(state, "[1,2]\n" GOOD, "!1: the record is an array, not a JSON object\n" GOOD_OUT);
    expect(state, "[INFO] up\n" GOOD, "!1: malformed JSON at byte 2: expected a value\n" GOOD_OUT);
    expect(state, "{'a':1}\n", "!1: malformed JSON at byte 2: expected a key in double quotes\n");
    expect(state, "{\"a\":\"\xe9\"}\n", "!1: malformed JSON at byte 7: invalid UTF-8\n");
    expect(state, "{}\r{}\r",
           "!1: malformed JSON at byte 4: a line ends in CR alone, where LF or CRLF is needed\n");
}

#define ARRAY                                                                                      \
    "status 2: this is a JSON array, but weir reads JSON Lines, one object on each line; convert " \
    "it with: jq -c '.[]' FILE | weir ..."
#define PRETTY                                                                                     \
    "status 2: this is pretty-printed JSON, but weir reads JSON Lines, one object on each line; "  \
    "convert it with: jq -c . FILE | weir ..."

static void refuses_a_document_with_one_message(void **state)
{
    expect(state, "[{\"score\":1},{\"score\":0}]", ARRAY);
    expect(state, "\xef\xbb\xbf\n []\r\n\r\n", ARRAY);
    expect(state, "[\n  {\n    \"score\": 1\n  }\n]\n", ARRAY);
    expect(state, "[\n" GOOD "]", ARRAY);
    expect(state, "[{\"score\":1},\n{\"score\":0}]\n", ARRAY);
    expect(state, "[{\"score\":1}]\n[{\"score\":0}]\n", ARRAY);
    expect(state, "{\r\n  \"score\": 1,\r\n  \"id\": 2\r\n}\r\n", PRETTY);
    expect(state, "{\"score\": 1,\n \"id\": 2}\n{\"score\": 1,\n \"id\": 3}\n", PRETTY);
    expect(state, "{\"events\": [\n{\"score\":1},\n{\"score\":0}\n]}\n", PRETTY);
}

static void holds_back_no_ordinary_line(void **state)
{
    filter *f = ((bench *)*state)->filters;
    assert_string_equal(run(f, WEIR_TEXT(GOOD), 1, 1, false), GOOD_OUT);
    assert_string_equal(run(f, WEIR_TEXT("{\n" GOOD), 1, 1, false), "!1: " EARLY GOOD_OUT);
}

static void add_repeated(weir_buffer *text, char byte, size_t count)
{
    memset(weir_buffer_reserve(text, count), byte, count);
    text->size += count;
}

static void refuses_an_endless_array_early(void **state)
{
    weir_buffer text = {0};
    weir_buffer_add_byte(&text, '[');
    while (text.size < 100000)
        weir_buffer_add(&text, WEIR_TEXT("{\"score\":true},"));
    filter *f = ((bench *)*state)->filters;
    assert_string_equal(run(f, weir_buffer_text(&text), 4096, 4096, false), ARRAY);
    weir_buffer_free(&text);
}

static void nesting_stops_at_the_limit(void **state)
{
    bench *b = *state;
    weir_buffer text = {0};
    for (size_t depth = 2; depth <= WEIR_MAX_NESTING + 1; depth++) {
        text.size = 0;
        weir_buffer_add(&text, WEIR_TEXT("{\"a\":"));
        add_repeated(&text, '[', depth - 1);
        add_repeated(&text, ']', depth - 1);
        weir_buffer_add(&text, WEIR_TEXT("}\n" GOOD));
        for (filter *f = b->filters; f < b->filters + b->count; f++) {
            const char *out = run(f, weir_buffer_text(&text), text.size, 1, true);
            assert_int_equal(strstr(out, "limit of 256") != NULL, depth > WEIR_MAX_NESTING);
            assert_non_null(strstr(out, "\n" GOOD_OUT));
        }
    }
    weir_buffer_free(&text);
}

static void a_record_stops_at_the_limit(void **state)
{
    filter *f = ((bench *)*state)->filters;
    weir_buffer text = {0};
    const size_t sizes[] = {WEIR_MAX_RECORD, WEIR_MAX_RECORD + 1, WEIR_MAX_RECORD * 3 / 2};
    for (size_t i = 0; i < 2 * WEIR_COUNT(sizes); i++) {
        size_t size = sizes[i / 2];
        text.size = 0;
        weir_buffer_add(&text, WEIR_TEXT("{\"a\":\""));
        add_repeated(&text, 'x', size - strlen("{\"a\":\"\"}"));
        weir_buffer_add(&text, WEIR_TEXT("\"}\r\n{\n"));
        const char *out =
            run(f, weir_buffer_text(&text), i % 2 ? text.size : WEIR_MAX_RECORD + 1, 1 << 20, true);
        if (size == WEIR_MAX_RECORD)
            assert_string_equal(out + size - 1, ",\"decision\":\"flag\"}\r\n!2: " EARLY);
        else
            assert_string_equal(out,
                                "!1: the record is longer than the limit of 16 MiB\n!2: " EARLY);
    }
    weir_buffer_free(&text);
}

static void expect_written(void **state, const char *message, weir_writing how, const char *output)
{
    filter *f = ((bench *)*state)->filters;
    char *copy = rig_padded(weir_text_of(message));
    weir_record record;
    weir_error error;
    weir_scan scan = json->scan_message(f->scanner, (weir_text){copy, strlen(message)}, &record,
                                        f->values, &error);
    assert_int_equal(scan, how.broken ? WEIR_SCAN_BROKEN : WEIR_SCAN_RECORD);
    for (int as_line = 0; as_line <= !strchr(message, '\n'); as_line++) {
        f->out.size = 0;
        json->write(f->scanner, &record, &how, &f->out);
        assert_string_equal(weir_buffer_string(&f->out), output);
        record.form &= ~(uint32_t)WEIR_JSON_MESSAGE;
    }
    free(copy);
}

static void a_message_becomes_one_line_in_a_stream(void **state)
{
    const char *message = "{\r\n \"a\": \"\\n\"\n}\n";
    expect_written(state, message, (weir_writing){.untouched = true, .as_message = true}, message);
    expect_written(state, message, (weir_writing){.untouched = true}, "{   \"a\": \"\\n\" }\n");
    expect_written(state, message, (weir_writing){.decision = WEIR_FLAG},
                   "{   \"a\": \"\\n\" " FLAG);
}

static void writes_notes_and_error_records(void **state)
{
    const weir_value explained[WEIR_NOTE_COUNT] = {
        [WEIR_NOTE_PROBABILITY] = {.type = WEIR_NUMBER, .number = 0.25},
        [WEIR_NOTE_THRESHOLD] = {.type = WEIR_NULL},
    };
    weir_writing how = {.decision = WEIR_PASS, .notes = explained};
    expect_written(
        state, "{\"a\":1}", how,
        "{\"a\":1,\"decision\":\"pass\",\"weir_probability\":0.25,\"weir_threshold\":null}\n");
    expect_written(state, "{\"weir_threshold\":1}", how,
                   "{\"weir_threshold\":null,\"decision\":\"pass\",\"weir_probability\":0.25}\n");

    const weir_value failed[WEIR_NOTE_COUNT] = {
        [WEIR_NOTE_ERROR] = {.type = WEIR_STRING, .text = WEIR_TEXT("why")},
        [WEIR_NOTE_RAW] = {.type = WEIR_STRING, .text = WEIR_TEXT("\"\\/\t\0\x1b\xc3\xa9")},
    };
    how = (weir_writing){.broken = true, .decision = WEIR_UNDECIDED, .notes = failed};
    expect_written(state, "x", how,
                   "{\"decision\":\"error\",\"weir_error\":\"why\",\"weir_raw\":\"\\\"\\\\/"
                   "\\t\\u0000\\u001b\xc3\xa9\"}\n");
}

static void lists_fields_by_their_paths(void **state)
{
    filter *f = ((bench *)*state)->filters;
    weir_record record = {.bytes =
                              WEIR_TEXT(" {\"\\u0061\":1, \"m\": {\"p\":[1],\"q\":{}},\"z\":0}")};
    f->out.size = 0;
    json->list_fields(f->scanner, &record, &f->out);
    assert_string_equal(weir_buffer_string(&f->out), "a, m.p, m.q, z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_the_bytes_of_a_file_as_it_was_saved),
        cmocka_unit_test(replaces_a_decision_and_drops_a_stale_error),
        cmocka_unit_test(reports_a_used_key_that_stands_twice),
        cmocka_unit_test(a_bad_first_line_costs_that_line_alone),
        cmocka_unit_test(refuses_a_document_with_one_message),
        cmocka_unit_test(holds_back_no_ordinary_line),
        cmocka_unit_test(refuses_an_endless_array_early),
        cmocka_unit_test(nesting_stops_at_the_limit),
        cmocka_unit_test(a_record_stops_at_the_limit),
        cmocka_unit_test(a_message_becomes_one_line_in_a_stream),
        cmocka_unit_test(writes_notes_and_error_records),
        cmocka_unit_test(lists_fields_by_their_paths),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
