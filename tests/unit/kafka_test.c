/* The parts of a Kafka group that need no broker. */
#include "unit.h"

#include "base/random.h"
#include "io_kafka/group/letter.h"
#include "io_kafka/group/marks.h"

static void a_letter_opens_only_as_it_was_sealed(void **state)
{
    (void)state;
    weir_buffer sealed = {0};
    weir_text message =
        weir_letter_seal(json_pack("{s:i}", "offset", 7), WEIR_TEXT("a\0body"), &sealed);
    weir_letter letter;
    weir_error error;
    assert_true(weir_letter_open(message, &letter, &error));
    assert_int_equal(weir_letter_number(&letter, "offset"), 7);
    assert_true(weir_text_equal(letter.body, WEIR_TEXT("a\0body")));
    json_decref(letter.head);

    weir_random random = {1};
    for (size_t at = 0; at < message.size; at++) {
        assert_false(weir_letter_open((weir_text){message.data, at}, &letter, &error));
        char kept = sealed.data[at];
        sealed.data[at] = (char)((unsigned char)kept ^ (1 + weir_random_below(&random, 255)));
        assert_false(weir_letter_open(message, &letter, &error));
        sealed.data[at] = kept;
    }
    weir_buffer_free(&sealed);
}

static weir_time merge(json_t **known, const char *text, weir_time now)
{
    json_t *marks = json_loads(text, 0, NULL);
    weir_time watermark = weir_marks_merge(known, marks, now);
    json_decref(marks);
    return watermark;
}

static void the_slowest_partition_holds_the_clock(void **state)
{
    (void)state;
    json_t *known = NULL;
    assert_true(merge(&known, "{\"e\": [50, null], \"l\": [true]}", 60) == WEIR_NO_TIME);
    assert_int_equal(merge(&known, "{\"e\": [null, 40], \"l\": [null]}", 60), 40);
    assert_int_equal(merge(&known, "{\"e\": [90, false], \"l\": [null]}", 90), 40);
    /* The labels had caught up when the clock stood at 60, and have said nothing since. */
    assert_int_equal(merge(&known, "{\"e\": [true, true], \"l\": [null]}", 100), 60);
    assert_int_equal(merge(&known, "{\"e\": [null, null], \"l\": [true]}", 100), 100);
    /* A topic that is no longer read lets go, and a new partition holds. */
    assert_int_equal(merge(&known, "{\"e\": [true, true]}", 120), 120);
    assert_true(merge(&known, "{\"e\": [true, true, null]}", 130) == WEIR_NO_TIME);
    json_decref(known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_letter_opens_only_as_it_was_sealed),
        cmocka_unit_test(the_slowest_partition_holds_the_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
