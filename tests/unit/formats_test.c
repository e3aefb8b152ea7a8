/* Seeded streams through the CSV and MessagePack plugins, as the engine drives them. */
#include "unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/simd.h"
#include "format_csv/format_csv.h"
#include "format_msgpack/format_msgpack.h"
#include "reel.h"

#include <msgpack.h>
#include <stdlib.h>

#define PICK(random, array) (array)[weir_random_below(random, WEIR_COUNT(array))]

static weir_shape shape = {
    .key_option = "--score-field",
    .note_keys = {"decision", "p", "t", "cf", "cp", "v", "r", "w", "weir_error", "weir_raw"},
    .notes = 1U << WEIR_NOTE_DECISION,
};

static int set_up(void **state)
{
    (void)state;
    weir_error error;
    int slot;
    return !(weir_fields_add(&shape.fields, WEIR_TEXT("score"), true, &shape.key_slot, &error) &&
             weir_fields_add(&shape.fields, WEIR_TEXT("id"), false, &slot, &error) &&
             weir_fields_add(&shape.fields, WEIR_TEXT("amount"), true, &slot, &error));
}

static int tear_down(void **state)
{
    (void)state;
    weir_fields_free(&shape.fields);
    return 0;
}

static void tell_values(const weir_value *values, weir_buffer *out)
{
    for (size_t slot = 0; slot < shape.fields.count; slot++) {
        weir_buffer_printf(out, "<%d ", (int)values[slot].type);
        if (values[slot].type == WEIR_NUMBER)
            weir_buffer_printf(out, "%a>", values[slot].number);
        if (values[slot].type == WEIR_STRING)
            weir_buffer_add(out, values[slot].text);
    }
}

/* Returns the lines passed. */
static uint64_t tell_records(const weir_format *format, void *scanner, weir_text bytes,
                             uint64_t lines, weir_buffer *out)
{
    reel records = reel_of(format, scanner, &shape, bytes);
    weir_value values[WEIR_MAX_FIELDS];
    weir_record record;
    weir_error error;
    for (weir_scan scan; (scan = reel_next(&records, &record, values, &error));) {
        weir_buffer_printf(out, "[%d %s]", (int)(lines + record.line),
                           scan == WEIR_SCAN_RECORD ? "" : error.message);
        if (scan == WEIR_SCAN_RECORD)
            tell_values(values, out);
        if (scan != WEIR_SCAN_BROKEN)
            format->write(scanner, &record, &(weir_writing){.decision = WEIR_FLAG}, out);
    }
    return records.cursor.lines;
}

/* All that the format makes of `input`, in reads of up to `most` bytes. */
static weir_buffer tell(const weir_format *format, weir_text input, size_t most,
                        weir_random *random)
{
    void *cutter = format->cutter_new(&shape);
    void *scanner = format->scanner_new(&shape);
    weir_buffer out = {0};
    weir_buffer unread = {0};
    uint64_t lines = 0;
    weir_cut cut = WEIR_CUT_MORE;
    for (size_t read = 0, done = 0; done < input.size && cut != WEIR_CUT_REFUSED;) {
        if (cut == WEIR_CUT_MORE || done == read) {
            assert_true(read < input.size);
            read += 1 + weir_random_below(random, most);
            read = read < input.size ? read : input.size;
        }
        unread.size = 0;
        weir_buffer_add(&unread, (weir_text){input.data + done, read - done});
        memset(unread.data + unread.size, PICK(random, "\"\n,0\xdd"), WEIR_PADDING);
        weir_piece piece;
        weir_error error;
        cut = format->cut(cutter, weir_buffer_text(&unread), read == input.size, &piece, &error);
        if (cut == WEIR_CUT_BROKEN || cut == WEIR_CUT_REFUSED)
            weir_buffer_printf(&out, "[%d %zu %s]", (int)lines, piece.bytes.size, error.message);
        if (cut == WEIR_CUT_MORE || cut == WEIR_CUT_REFUSED)
            continue;
        if (format->enter)
            format->enter(scanner, &piece);
        lines += cut == WEIR_CUT_RECORDS ? tell_records(format, scanner, piece.bytes, lines, &out)
                                         : piece.lines;
        done += piece.bytes.size;
    }
    weir_buffer_free(&unread);
    format->scanner_free(scanner);
    format->cutter_free(cutter);
    return out;
}

static void assert_reads_agree(const weir_format *format, weir_text input, weir_random *random)
{
    static const size_t sizes[] = {7, 300, 1 << 20};
    weir_buffer wanted = tell(format, input, 1, random);
    for (size_t i = 0; i < WEIR_COUNT(sizes); i++) {
        setenv("WEIR_SIMD", PICK(random, weir_simd_names), 1);
        weir_buffer got = tell(format, input, sizes[i], random);
        assert_int_equal(got.size, wanted.size);
        assert_true(weir_text_equal(weir_buffer_text(&got), weir_buffer_text(&wanted)));
        weir_buffer_free(&got);
    }
    weir_buffer_free(&wanted);
}

/* `padded` puts a blank after each plain number, which sends its row down the slow path. */
static weir_buffer make_table(uint64_t seed, bool padded)
{
    static const char *const titles[] = {"", "", "\xef\xbb\xbf", "Score\r\nQ1\n", "\"a\n\n"};
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    static const char *const numbers[] = {"0.5",
                                          "0,25",
                                          "1.234",
                                          "1,234",
                                          "-7",
                                          "1e-5",
                                          "12.",
                                          "3,",
                                          "123456789.125",
                                          "0.30000000000000004",
                                          "1:5",
                                          "-",
                                          ".",
                                          "-.5",
                                          "1.2.3",
                                          "7\xb5",
                                          "1234567.12345678",
                                          "12345678",
                                          "1-2"};
    static const char *const odd[] = {"",      "\"\"", "\"a,b;\"", "\"a\nb\"", "5\"", "\"open",
                                      "score", "id",   "\"0.5\"",  "\"a\"b",   " ",   "\"a\"\"b\""};
    weir_random random = {seed};
    char separator = seed % 2 ? ',' : ';';
    const char *end = PICK(&random, ends);
    weir_buffer text = {0};
    weir_buffer_add(&text, weir_text_of(PICK(&random, titles)));
    for (int row = 0; row < 80; row++) {
        if (row == 0 || weir_random_below(&random, 40) == 0)
            weir_buffer_printf(&text, row % 2 ? "SCORE%camount%cid%s" : "id%cscore%camount%s",
                               separator, separator, end);
        for (int cell = 0; cell < 3; cell++) {
            bool plain = weir_random_below(&random, 10) || (seed % 4 > 1 && row % 16);
            const char *content = plain ? PICK(&random, numbers) : PICK(&random, odd);
            weir_buffer_printf(&text, "%s%s", content, plain && padded ? " " : "");
            weir_buffer_add(&text, cell < 2 ? (weir_text){&separator, 1} : weir_text_of(end));
        }
    }
    text.size -= seed % 3;
    return text;
}

static void csv_is_the_same_in_any_reads(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 150; seed++) {
        weir_buffer table = make_table(seed, false);
        assert_reads_agree(&weir_format_csv, weir_buffer_text(&table), &(weir_random){seed});
        weir_buffer_free(&table);
    }
}

/* Keeps only the numbers of what was told. */
static void keep_numbers(weir_buffer *told)
{
    weir_buffer kept = {0};
    const char *at = weir_buffer_string(told);
    for (; (at = strstr(at, "<4 ")); at++)
        weir_buffer_add(&kept, (weir_text){at, strcspn(at, ">")});
    weir_buffer_free(told);
    *told = kept;
}

static void csv_numbers_are_the_same_on_the_slow_path(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed += 3) {
        weir_buffer told[2];
        for (int padded = 0; padded < 2; padded++) {
            weir_buffer table = make_table(seed, padded);
            told[padded] =
                tell(&weir_format_csv, weir_buffer_text(&table), 1 << 20, &(weir_random){0});
            keep_numbers(&told[padded]);
            weir_buffer_free(&table);
        }
        assert_true(told[0].size > 0);
        assert_string_equal(weir_buffer_string(&told[0]), weir_buffer_string(&told[1]));
        weir_buffer_free(&told[0]);
        weir_buffer_free(&told[1]);
    }
}

static int append(void *buffer, const char *bytes, size_t size)
{
    weir_buffer_add(buffer, (weir_text){bytes, size});
    return 0;
}

static void pack_value(msgpack_packer *packer, weir_random *random, uint64_t kind, int depth)
{
    static const char *const keys[] = {"score", "id", "amount", "x", "scorf", "decision"};
    static const char filler[300];
    uint64_t bits = weir_random_next(random) >> weir_random_below(random, 64);
    size_t size = bits % (kind < 6 ? sizeof filler : 4);
    if (kind == 0)
        msgpack_pack_uint64(packer, bits);
    else if (kind == 1)
        msgpack_pack_int64(packer, -(int64_t)(bits / 2));
    else if (kind == 2 && bits % 2)
        msgpack_pack_float(packer, (float)bits / 7);
    else if (kind == 2)
        msgpack_pack_double(packer, (double)bits / 7);
    else if (kind == 3)
        msgpack_pack_str_with_body(packer, filler, size);
    else if (kind == 4)
        msgpack_pack_bin_with_body(packer, filler, size);
    else if (kind == 5)
        msgpack_pack_ext_with_body(packer, filler, size, 1);
    else if (kind == 6)
        msgpack_pack_array(packer, size);
    else
        msgpack_pack_map(packer, size);
    for (size_t i = 0; kind >= 6 && i < size; i++) {
        const char *key = PICK(random, keys);
        if (kind == 7)
            msgpack_pack_str_with_body(packer, key, strlen(key));
        pack_value(packer, random, weir_random_below(random, depth < 3 ? 8 : 3), depth + 1);
    }
}

static void assert_score_agrees(const msgpack_object *map, const weir_value *score)
{
    const msgpack_object *found = NULL;
    for (size_t i = 0; i < map->via.map.size; i++) {
        msgpack_object_str key = map->via.map.ptr[i].key.via.str;
        if (weir_text_equal((weir_text){key.ptr, key.size}, WEIR_TEXT("score")))
            found = &map->via.map.ptr[i].val;
    }
    if (!found)
        assert_int_equal(score->type, WEIR_ABSENT);
    else if (found->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        assert_true(score->number == (double)found->via.u64);
    else if (found->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        assert_true(score->number == (double)found->via.i64);
    else if (found->type == MSGPACK_OBJECT_FLOAT32 || found->type == MSGPACK_OBJECT_FLOAT64)
        assert_true(score->number == found->via.f64);
    else if (found->type == MSGPACK_OBJECT_STR || found->type == MSGPACK_OBJECT_BIN)
        assert_int_equal(score->text.size, found->via.str.size);
    else
        assert_true(score->type >= WEIR_NESTED);
}

static void msgpack_agrees_with_msgpack_c(void **state)
{
    (void)state;
    weir_random random = {1};
    void *scanner = weir_format_msgpack.scanner_new(&shape);
    weir_buffer message = {0};
    for (int i = 0; i < 30000; i++) {
        message.size = 0;
        pack_value(&(msgpack_packer){&message, append}, &random, 7, i % 4);
        message.size -= i % 10 == 0 ? weir_random_below(&random, message.size) : 0;
        weir_value values[WEIR_MAX_FIELDS];
        weir_record record;
        weir_error error;
        weir_scan scan = weir_format_msgpack.scan_message(scanner, weir_buffer_text(&message),
                                                          &record, values, &error);
        msgpack_unpacked theirs;
        msgpack_unpacked_init(&theirs);
        bool whole = msgpack_unpack_next(&theirs, message.data, message.size, NULL) ==
                     MSGPACK_UNPACK_SUCCESS;
        assert_int_equal(scan != WEIR_SCAN_BROKEN, whole);
        if (scan == WEIR_SCAN_RECORD)
            assert_score_agrees(&theirs.data, &values[shape.key_slot]);
        msgpack_unpacked_destroy(&theirs);
    }
    weir_buffer_free(&message);
    weir_format_msgpack.scanner_free(scanner);
}

static void msgpack_is_the_same_in_any_reads(void **state)
{
    (void)state;
    weir_random random = {2};
    for (int round = 0; round < 200; round++) {
        weir_buffer stream = {0};
        for (int i = 0; i < 40; i++)
            pack_value(&(msgpack_packer){&stream, append}, &random, 7, round % 4);
        for (int i = 0; i < round % 3; i++)
            stream.data[weir_random_below(&random, stream.size)] = (char)weir_random_next(&random);
        assert_reads_agree(&weir_format_msgpack, weir_buffer_text(&stream), &random);
        weir_buffer_free(&stream);
    }
}

static void pack_nest(weir_buffer *stream, int depth)
{
    weir_buffer_add(stream, WEIR_TEXT("\x81\xa1x"));
    for (int i = 1; i < depth; i++)
        weir_buffer_add_byte(stream, '\x91');
    weir_buffer_add_byte(stream, 1);
}

/* Small reads never fill a window of the index, so they show what the walk makes of the stream. */
static void msgpack_is_the_same_through_the_index(void **state)
{
    (void)state;
    weir_random random = {3};
    for (int round = 0; round < 24; round++) {
        weir_buffer stream = {0};
        msgpack_packer packer = {&stream, append};
        for (int i = 0; i < 1200; i++) {
            uint64_t odd = weir_random_below(&random, 200);
            if (odd == 0)
                pack_nest(&stream, WEIR_MAX_NESTING + i % 2);
            else
                pack_value(&packer, &random, odd < 8 && i ? odd : 7, 1 + round % 3);
        }
        for (int i = 0; i < round % 4; i++)
            stream.data[weir_random_below(&random, stream.size)] =
                PICK(&random, "\xc1\xdc\xda\x8f");
        assert_reads_agree(&weir_format_msgpack, weir_buffer_text(&stream), &random);
        weir_buffer_free(&stream);
    }
}

static void csv_messages_keep_their_headers_or_share_one(void **state)
{
    (void)state;
    static const char *const messages[] = {"id,score\n1,0.9", "score;ID\r\n0,5;2\r\n",
                                           "score\n1\n2"};
    const weir_format *csv = &weir_format_csv;
    void *cutter = csv->cutter_new(&shape);
    void *scanner = csv->scanner_new(&shape);
    weir_buffer bytes[WEIR_COUNT(messages)] = {0};
    weir_record records[WEIR_COUNT(messages)];
    weir_value values[WEIR_MAX_FIELDS];
    weir_piece piece;
    weir_error error;
    for (size_t i = 0; i < WEIR_COUNT(messages); i++)
        weir_buffer_add(&bytes[i], weir_text_of(messages[i]));
    assert_int_equal(csv->cut(cutter, weir_buffer_text(bytes), true, &piece, &error),
                     WEIR_CUT_HEADING);
    csv->enter(scanner, &piece);
    for (size_t i = 0; i < WEIR_COUNT(messages); i++)
        assert_int_equal(
            csv->scan_message(scanner, weir_buffer_text(&bytes[i]), &records[i], values, &error),
            i < 2 ? WEIR_SCAN_RECORD : WEIR_SCAN_BROKEN);

    weir_buffer out = {0};
    csv->write_heading(scanner, false, &out);
    for (size_t i = 0; i < 4; i++)
        csv->write(scanner, &records[i % 2],
                   &(weir_writing){.as_message = i >= 2, .decision = WEIR_FLAG}, &out);
    assert_string_equal(weir_buffer_string(&out), "id,score,decision\n1,0.9,flag\n2,\"0,5\",flag\n"
                                                  "id,score,decision\n1,0.9,flag"
                                                  "score;ID;decision\r\n0,5;2;flag");
    for (size_t i = 0; i < WEIR_COUNT(messages); i++)
        weir_buffer_free(&bytes[i]);
    weir_buffer_free(&out);
    csv->scanner_free(scanner);
    csv->cutter_free(cutter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_is_the_same_in_any_reads),
        cmocka_unit_test(csv_numbers_are_the_same_on_the_slow_path),
        cmocka_unit_test(csv_messages_keep_their_headers_or_share_one),
        cmocka_unit_test(msgpack_agrees_with_msgpack_c),
        cmocka_unit_test(msgpack_is_the_same_in_any_reads),
        cmocka_unit_test(msgpack_is_the_same_through_the_index),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
