#include "unit.h"

#include "base/date.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"

#include <time.h>

static void reads_as(const char *text, const char *wanted)
{
    weir_time time;
    weir_error error;
    char got[WEIR_TIME_SIZE];
    if (!weir_time_parse(weir_text_of(text), &time, &error))
        fail_msg("%s", error.message);
    if (strcmp(weir_time_format(time, got), wanted) != 0)
        fail_msg("%s was read as %s", text, got);
}

static void is_refused(const char *text, const char *cause)
{
    weir_time time;
    weir_error error;
    if (weir_time_parse(weir_text_of(text), &time, &error))
        fail_msg("%s was read", text);
    if (!strstr(error.message, cause))
        fail_msg("%s", error.message);
}

static void one_moment_has_many_spellings(void **state)
{
    (void)state;
    char spellings[] =
        "2026-01-31T14:05:00Z|2026-01-31t14:05:00z|2026-01-31 14:05:00|2026-01-31T14:05|"
        "2026-01-31T14:05:00.000000000+00:00|2026-01-31T15:05:00+01:00|2026-01-31T09:05:00-0500|"
        "2026-02-01 01:05:00+11|2026-01-31 14:05:00 UTC|2026-01-31 14:05:00 +0000 UTC|"
        "20260131T140500Z|2026-01-31T14:04:60Z| 2026/01/31 14:05 |1/31/2026 14:05|31/1/2026 14:05|"
        "1/31/26 2:05 PM|1/31/2026, 2:05:00\u202fpm|31.01.2026 14:05|31.01.26 14:05|"
        "31 Jan 2026 14:05|31-JAN-26 14:05|January 31, 2026 4:05 p.m. GMT+2|2026. 01. 31 14:05|"
        "Sat, 31 Jan 2026 14:05:00 GMT|1769868300|1769868300.0|1.7698683e9|1769868300000|"
        "1769868300000000|1769868300000000999";
    for (char *rest = spellings; rest;)
        reads_as(strsep(&rest, "|"), "2026-01-31T14:05:00Z");
}

static void reads_the_edges(void **state)
{
    (void)state;
    reads_as("2024-02-29", "2024-02-29T00:00:00Z");
    reads_as("5/5/2026 12:30 AM", "2026-05-05T00:30:00Z");
    reads_as("5/5/2026 12 PM", "2026-05-05T12:00:00Z");
    reads_as("01.02.2026", "2026-02-01T00:00:00Z");
    reads_as("2026-01-31T24:00:00", "2026-02-01T00:00:00Z");
    reads_as("2026-01-31 14:05:00,25", "2026-01-31T14:05:00.250Z");
    reads_as("1769868300.123456", "2026-01-31T14:05:00.123456Z");
    reads_as("1769868300123456999", "2026-01-31T14:05:00.123456Z");
    reads_as("100", "1970-01-01T00:01:40Z");
    reads_as("-0.5", "1969-12-31T23:59:59.500Z");
}

static void refuses_with_the_cause(void **state)
{
    (void)state;
    is_refused("1/2/2026 14:05", "2026-02-01 or 2026-01-02");
    is_refused("31/01/26", "2026-01-31 or 2031-01-26");
    is_refused("2026-02-29T00:00:00Z", "no day");
    is_refused("1900-02-29", "no day");
    is_refused("01.31.2026", "no day");
    is_refused("2026-01-31T25:00:00Z", "time of day");
    is_refused("2026-01-31 13:05 PM", "time of day");
    is_refused("2026-01-31 14:05 EST", "zone");
    is_refused("2026-01-31T14:05:00+25:00", "zone");
    is_refused("yesterday", "neither a date");
    is_refused("14:05", "neither a date");
    is_refused("", "neither a date");
    is_refused("1e30", "too large");
}

static void agrees_with_the_c_library(void **state)
{
    (void)state;
    static const char *const formats[] = {"%FT%TZ", "%Y/%m/%d %T", "%d.%m.%Y %T", "%b %e, %Y %r"};
    weir_random random = {1};
    for (size_t i = 0; i < 20000; i++) {
        time_t seconds = (time_t)weir_random_below(&random, 280000000000) - 30000000000;
        struct tm parts;
        char text[64];
        strftime(text, sizeof text, formats[i % WEIR_COUNT(formats)], gmtime_r(&seconds, &parts));
        weir_time time;
        weir_error error;
        assert_true(weir_time_parse(weir_text_of(text), &time, &error));
        assert_int_equal(time, seconds * WEIR_SECOND);
    }
}

static void the_quick_path_reads_only_what_the_full_one_does(void **state)
{
    (void)state;
    const char usual[] = "2026-10-12T10:05:09.25+00:00";
    for (size_t at = 0; at < sizeof usual - 1; at++) {
        for (int byte = 0; byte < 256; byte++) {
            char text[sizeof usual];
            memcpy(text, usual, sizeof usual);
            text[at] = (char)byte;
            weir_time quick;
            weir_time full = 0;
            weir_error error;
            if (!weir_date_parse_usual((weir_text){text, sizeof text - 1}, &quick))
                continue;
            assert_true(weir_date_parse((weir_text){text, sizeof text - 1}, &full, &error));
            assert_int_equal(quick, full);
        }
    }
}

static void the_quick_path_reads_epoch_seconds_as_the_full_one_does(void **state)
{
    (void)state;
    const char usual[] = "1769868300.345678";
    for (size_t size = 10; size < sizeof usual; size++) {
        for (size_t change = 0; change < 256 * size; change++) {
            char text[sizeof usual];
            memcpy(text, usual, sizeof usual);
            text[change / 256] = (char)change;
            weir_time quick;
            weir_time full = 0;
            double number = 0;
            weir_error error;
            /* A double holds microseconds only so far. */
            if (!weir_epoch_parse_usual((weir_text){text, size}, &quick) || text[0] > '7')
                continue;
            assert_true(weir_number_parse((weir_text){text, size}, &number));
            assert_true(weir_time_of_number(number, &full, &error));
            assert_int_equal(quick, full);
        }
    }
}

static void spans_need_a_unit(void **state)
{
    (void)state;
    static const char *const good[][2] = {{"90s", "90s"},     {"120m", "2h"},
                                          {"1.5h", "90m"},    {"30 d", "30d"},
                                          {"250ms", "250ms"}, {"5000ev", "5000ev"}};
    weir_span span;
    weir_error error;
    char text[WEIR_TIME_SIZE];
    for (size_t i = 0; i < WEIR_COUNT(good); i++) {
        assert_true(weir_span_parse(weir_text_of(good[i][0]), &span, &error));
        assert_string_equal(weir_span_format(span, text), good[i][1]);
    }
    char bad[] = "|h|0s|-1h|1M|1.5ev|1h30m|1e30d|60";
    for (char *rest = bad; rest;)
        assert_false(weir_span_parse(weir_text_of(strsep(&rest, "|")), &span, &error));
    assert_non_null(strstr(error.message, "needs a unit"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_moment_has_many_spellings),
        cmocka_unit_test(reads_the_edges),
        cmocka_unit_test(refuses_with_the_cause),
        cmocka_unit_test(agrees_with_the_c_library),
        cmocka_unit_test(the_quick_path_reads_only_what_the_full_one_does),
        cmocka_unit_test(the_quick_path_reads_epoch_seconds_as_the_full_one_does),
        cmocka_unit_test(spans_need_a_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
