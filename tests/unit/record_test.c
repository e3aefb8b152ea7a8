#include "unit.h"

#include "record/fields.h"
#include "record/label.h"

#include <math.h>
#include <stdio.h>

#define STRING(literal) (&(weir_value){.type = WEIR_STRING, .text = WEIR_TEXT(literal)})
#define WRITTEN(literal) (&(weir_value){.type = WEIR_NUMBER, .text = WEIR_TEXT(literal)})
#define BINARY(exact) (&(weir_value){.type = WEIR_NUMBER, .number = (exact)})
#define BARE(kind) (&(weir_value){.type = (kind)})

static weir_error error;

static uint64_t id(const weir_value *value)
{
    uint64_t hash = 0;
    assert_true(weir_value_id(value, &hash, &error));
    return hash;
}

static void an_id_is_one_however_it_is_written(void **state)
{
    (void)state;
    const weir_value *same[] = {STRING("41"),     STRING("41.0"),    WRITTEN("41.00"),   BINARY(41),
                                WRITTEN("4.1e1"), WRITTEN("410E-1"), WRITTEN("0.41e+2"), NULL};
    for (size_t i = 0; same[i]; i++)
        assert_int_equal(id(same[i]), id(WRITTEN("41")));
    assert_int_equal(id(BINARY(0x1p60)), id(WRITTEN("1152921504606846976")));
    assert_int_equal(id(BINARY(-7)), id(WRITTEN("-7.0")));
    assert_int_equal(id(BINARY(0.5)), id(WRITTEN("0.5")));
    assert_int_equal(id(WRITTEN("1e+21")), id(STRING("1000000000000000000000")));
}

static void ids_that_differ_stay_apart(void **state)
{
    (void)state;
    assert_int_not_equal(id(STRING("007")), id(WRITTEN("7")));
    assert_int_not_equal(id(WRITTEN("9007199254740992")), id(WRITTEN("9007199254740993")));
    assert_int_not_equal(id(WRITTEN("9007199254740992.0")), id(WRITTEN("9007199254740993.0")));
    assert_int_not_equal(id(STRING("12e3")), id(STRING("12000")));
    assert_int_not_equal(id(STRING("1.10")), id(STRING("1.1")));
    assert_int_not_equal(id(STRING("10.0.0.0")), id(STRING("10.0.0")));
    assert_int_not_equal(id(WRITTEN("410")), id(WRITTEN("41")));
}

/* Stored state holds these hashes. The number is XXH3 of "41", as libxxhash gives it. */
static void the_hash_of_an_id_is_fixed(void **state)
{
    (void)state;
    assert_int_equal(id(STRING("41")), UINT64_C(0xf4b353b74eae75cb));
}

static void blanks_are_no_id_and_no_time(void **state)
{
    (void)state;
    const weir_value *blanks[] = {BARE(WEIR_ABSENT), BARE(WEIR_NULL), STRING(""),
                                  WRITTEN("NaN"),    BINARY(NAN),     NULL};
    for (size_t i = 0; blanks[i]; i++) {
        weir_time time;
        assert_int_equal(id(blanks[i]), WEIR_NO_ID);
        assert_true(weir_value_time(blanks[i], &time, &error));
        assert_int_equal(time, WEIR_NO_TIME);
    }
    uint64_t hash;
    assert_false(weir_value_id(BARE(WEIR_NESTED), &hash, &error));
}

static void times_may_be_quoted_or_binary(void **state)
{
    (void)state;
    const weir_value *same[] = {STRING("100.5"), WRITTEN("100.5"), BINARY(100.5), NULL};
    weir_time time;
    for (size_t i = 0; same[i]; i++) {
        assert_true(weir_value_time(same[i], &time, &error));
        assert_int_equal(time, 100500000);
    }
    assert_false(weir_value_time(BARE(WEIR_TRUE), &time, &error));
    assert_string_equal(error.message, "is true, not a time");
}

static void is_no_number(const weir_value *value, const char *message)
{
    double number;
    assert_false(weir_value_number(value, &number, &error));
    assert_string_equal(error.message, message);
}

static void numbers_are_finite(void **state)
{
    (void)state;
    double number;
    assert_true(weir_value_number(STRING(" 0.25 "), &number, &error));
    assert_true(number == 0.25);
    is_no_number(BARE(WEIR_ABSENT), "is missing");
    is_no_number(BARE(WEIR_TRUE), "is true, not a number");
    is_no_number(STRING("abc"), "is \"abc\", not a number");
    is_no_number(STRING("1e999"), "is \"1e999\", not a finite number");
    is_no_number(BINARY(NAN), "is NaN, not a finite number");
}

static void labels_match_by_word_or_number(void **state)
{
    (void)state;
    weir_label_words *words = weir_label_words_new("1, true,Fraud", "0,-1,false,legit", &error);
    const weir_value *positive[] = {STRING(" FRAUD "), WRITTEN("1.0"), BINARY(1), BARE(WEIR_TRUE)};
    const weir_value *negative[] = {STRING("0"), STRING("-1.0"), BINARY(-1), BARE(WEIR_FALSE)};
    const weir_value *unknown[] = {STRING("pending"), WRITTEN("2"), BINARY(0.5), BARE(WEIR_NESTED)};
    const weir_value *none[] = {STRING(" "), BARE(WEIR_NULL), BARE(WEIR_ABSENT), WRITTEN("NaN")};
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(weir_label_of(words, positive[i]), WEIR_POSITIVE);
        assert_int_equal(weir_label_of(words, negative[i]), WEIR_NEGATIVE);
        assert_int_equal(weir_label_of(words, unknown[i]), WEIR_UNKNOWN_LABEL);
        assert_int_equal(weir_label_of(words, none[i]), WEIR_NO_LABEL);
    }
    weir_label_words_free(words);
    assert_null(weir_label_words_new("1.0", "0,1", &error));
    assert_non_null(strstr(error.message, "both"));
}

static void has_steps(const char *path, const char *wanted)
{
    weir_fields fields = {0};
    int slot;
    assert_true(weir_fields_add(&fields, weir_text_of(path), false, &slot, &error));
    char steps[100];
    char *at = steps;
    for (size_t i = 0; i < fields.items[slot].depth; i++) {
        weir_step step = fields.items[slot].steps[i];
        at += step.key.data ? sprintf(at, "<%.*s>", WEIR_TEXT_ARGS(step.key))
                            : sprintf(at, "%zu", step.index);
    }
    assert_string_equal(steps, wanted);
    weir_fields_free(&fields);
}

static void paths_name_any_key(void **state)
{
    (void)state;
    has_steps("model.proba[10].p", "<model><proba>10<p>");
    has_steps("risk score", "<risk score>");
    has_steps("model.`v1.2`[0]", "<model><v1.2>0");
    has_steps("``", "<>");
    has_steps("Amount [EUR]", "<Amount [EUR]>");
    has_steps(".pred_1", "<.pred_1>");
    has_steps("a.b.", "<a.b.>");
    has_steps("a.b..", "<a.b..>");
    has_steps("a[", "<a[>");
}

static void a_field_has_one_slot(void **state)
{
    (void)state;
    weir_fields fields = {0};
    int slot;
    assert_false(weir_fields_add(&fields, WEIR_TEXT("`open"), false, &slot, &error));
    assert_false(weir_fields_add(&fields, WEIR_TEXT(""), false, &slot, &error));
    for (int i = 0; i <= WEIR_MAX_FIELDS; i++) {
        char path[20];
        (void)snprintf(path, sizeof path, "a[%d]", i);
        assert_int_equal(weir_fields_add(&fields, weir_text_of(path), false, &slot, &error),
                         i < WEIR_MAX_FIELDS);
    }
    assert_true(weir_fields_add(&fields, WEIR_TEXT("`a`[3]"), true, &slot, &error));
    assert_int_equal(slot, 3);
    assert_true(fields.items[slot].numeric);
    weir_fields_free(&fields);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_is_one_however_it_is_written),
        cmocka_unit_test(ids_that_differ_stay_apart),
        cmocka_unit_test(the_hash_of_an_id_is_fixed),
        cmocka_unit_test(blanks_are_no_id_and_no_time),
        cmocka_unit_test(times_may_be_quoted_or_binary),
        cmocka_unit_test(numbers_are_finite),
        cmocka_unit_test(labels_match_by_word_or_number),
        cmocka_unit_test(paths_name_any_key),
        cmocka_unit_test(a_field_has_one_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
