#include "unit.h"

#include "base/number.h"
#include "base/random.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 50000

static void agrees_with_strtod(const char *text)
{
    double got = NAN;
    double wanted = strtod(text, NULL);
    if (!weir_number_parse(weir_text_of(text), &got) || got != wanted ||
        !signbit(got) != !signbit(wanted))
        fail_msg("%s was read as %a, not %a", text, got, wanted);
}

static double any_finite(weir_random *random)
{
    double number = NAN;
    while (!isfinite(number)) {
        uint64_t bits = weir_random_next(random);
        memcpy(&number, &bits, sizeof number);
    }
    return number;
}

static void reads_the_hard_cases(void **state)
{
    (void)state;
    char cases[] = "0 -0 +.5 5. 010 1E3 1e23 8.5e22 9007199254740993 9007199254740993.0 "
                   "9007199254740993.00000000000000000001 9007199254740995.0 4.9e-324 "
                   "2.4703282292062327e-324 2.4703282292062328e-324 2.2250738585072011e-308 "
                   "1.7976931348623158e308 1.7976931348623159e308 1e999 -1e999 1e-999 0e999 "
                   "1e99999999999999999999999 0.000000000000000000000000000001e30 "
                   "18446744073709551616 0.30000000000000004";
    char *rest = cases;
    while (rest)
        agrees_with_strtod(strsep(&rest, " "));

    char long_one[2000];
    (void)snprintf(long_one, sizeof long_one, "9007199254740993.%01500d", 1);
    agrees_with_strtod(long_one);
}

static void refuses_what_is_no_decimal(void **state)
{
    (void)state;
    char cases[] = "|-|.|e5|1e|1e+|1.2.3|0x10|NaN|inf|1 | 1|1,5|--1|1e1.5";
    double number;
    for (char *rest = cases; rest;)
        assert_false(weir_number_parse(weir_text_of(strsep(&rest, "|")), &number));
}

static void reads_as_strtod_does(void **state)
{
    (void)state;
    weir_random random = {1};
    char text[128];
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t digits = weir_random_next(&random) >> weir_random_below(&random, 64);
        int exponent = (int)weir_random_below(&random, 700) - 360;
        (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, i % 2 ? exponent : i % 50 - 25);
        agrees_with_strtod(text);

        double below = i % 2 ? any_finite(&random) : weir_random_unit(&random) * 0x1p60;
        long double tie = ((long double)below + nextafter(below, 0)) / 2;
        (void)snprintf(text, sizeof text, "%.*Le", 15 + i % 11, tie);
        agrees_with_strtod(text);
    }
}

static int significant_digits(const char *text)
{
    int count = 0;
    int zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        if (*text != '.')
            zeros = *text == '0' ? zeros + 1 : 0;
    }
    return count - zeros;
}

static void is_written_shortest(double number)
{
    char text[WEIR_NUMBER_SIZE];
    size_t size = weir_number_format(number, text);
    assert_int_equal(size, strlen(text));
    if (strtod(text, NULL) != number)
        fail_msg("%a was written as %s", number, text);
    char shorter[64];
    (void)snprintf(shorter, sizeof shorter, "%.*e", significant_digits(text) - 2, number);
    if (significant_digits(text) > 1 && strtod(shorter, NULL) == number)
        fail_msg("%s could have been %s", text, shorter);
}

static void writes_the_shortest_that_reads_back(void **state)
{
    (void)state;
    weir_random random = {2};
    for (int i = 0; i < ROUNDS; i++) {
        is_written_shortest(any_finite(&random));
        is_written_shortest(weir_random_unit(&random) * pow(10, i % 34 - 10));
        is_written_shortest((double)weir_random_below(&random, 1000000) / 1000);
    }
    for (int twos = -1074; twos < 1024; twos++) {
        is_written_shortest(ldexp(1, twos));
        is_written_shortest(nextafter(ldexp(1, twos), 0));
    }
}

static void lays_numbers_out_as_json(void **state)
{
    (void)state;
    char cases[] = "0 -0 5 -19.9 0.1 0.30000000000000004 0.000001 1e-7 -1.5e-7 100000000 1e21 "
                   "100000000000000000000 1e23 5e-324 -1.7976931348623157e308 123456.789 "
                   "-0.0000012345678901234567 -2.2250738585072014e-308";
    char text[WEIR_NUMBER_SIZE];
    for (char *rest = cases; rest;) {
        const char *wanted = strsep(&rest, " ");
        weir_number_format(strtod(wanted, NULL), text);
        assert_string_equal(text, wanted);
    }
    weir_number_format_whole(UINT64_MAX, text);
    assert_string_equal(text, "18446744073709551615");
    uint64_t power = 1;
    for (size_t digits = 1; digits < 20; digits++) {
        power *= 10;
        assert_int_equal(weir_number_format_whole(power - 1, text), digits);
        assert_int_equal(weir_number_format_whole(power, text), digits + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_hard_cases),
        cmocka_unit_test(refuses_what_is_no_decimal),
        cmocka_unit_test(reads_as_strtod_does),
        cmocka_unit_test(writes_the_shortest_that_reads_back),
        cmocka_unit_test(lays_numbers_out_as_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
