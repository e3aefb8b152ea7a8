/* Bins, curves, cuts, delays and changes, each by itself. */
#include "world.h"

#include "tune/bins.h"
#include "tune/change.h"
#include "tune/cut.h"
#include "tune/delay.h"
#include "tune/fit.h"
#include "tune/isotonic.h"

static void a_bin_starts_exactly_at_its_edge(void **state)
{
    (void)state;
    weir_random random = {1};
    for (int i = 0; i < 20000; i++) {
        double p = 1 / (1 + exp(8 * normal(&random)));
        unsigned bin = weir_probability_bin(p);
        double edge = weir_probability_edge(bin);
        if (fmin(p, 1 - p) < 1e-12)
            continue;
        assert_true(edge <= p && p < weir_probability_edge(bin + 1));
        assert_int_equal(weir_probability_bin(edge), bin);
        assert_int_equal(weir_probability_bin(nextafter(edge, 0)), bin - 1);
    }
    assert_true(weir_probability_bin(0) < weir_probability_bin(1e-15));
    assert_in_range(weir_probability_bin(1), weir_probability_bin(1 - 1e-15), WEIR_BINS - 1);
}

static void raw_bins_never_split_ties(void **state)
{
    (void)state;
    double sample[] = {7, -1e300, 7, 1e300, 7, 0x1.c000000000001p2};
    weir_scale scale;
    weir_scale_fit(&scale, sample, WEIR_COUNT(sample));
    const unsigned bins[] = {0, 1, 1, 1, 2, 3};
    for (size_t i = 0; i < WEIR_COUNT(sample); i++)
        assert_int_equal(weir_scale_bin(&scale, sample[i]), bins[i]);
}

static void violators_are_pooled_by_weight(void **state)
{
    (void)state;
    double values[] = {1, 4, 0, 5};
    weir_isotonic(values, (const double[]){1, 3, 1, 1}, 4);
    assert_memory_equal(values, ((const double[]){1, 3, 3, 5}), sizeof values);
}

static double bent(double p)
{
    return 0.01 + 0.6 * p * p;
}

static double cliff(double p)
{
    return p > 0.3;
}

static double falling(double p)
{
    return 1 - p;
}

static weir_curve curve_of(double (*truth)(double), bool raw)
{
    weir_bin bins[101];
    for (size_t i = 0; i < WEIR_COUNT(bins); i++) {
        double base = (double)i / 100;
        bins[i] = (weir_bin){base, 2000, 2000, round(2000 * truth(base))};
    }
    weir_fit *fit = weir_fit_new(bins, WEIR_COUNT(bins), raw);
    weir_curve curve = weir_fit_curve(fit);
    weir_fit_free(fit);
    for (size_t i = 1; i < curve.count; i++)
        assert_true(curve.knots[i].base > curve.knots[i - 1].base &&
                    curve.knots[i].probability >= curve.knots[i - 1].probability);
    return curve;
}

static void a_curve_follows_bends_and_cliffs_but_never_falls(void **state)
{
    (void)state;
    for (int raw = 0; raw < 2; raw++) {
        weir_curve curves[] = {curve_of(bent, raw), curve_of(cliff, raw), curve_of(falling, raw)};
        for (int tenth = 0; tenth <= 10; tenth++)
            assert_between(weir_curve_at(&curves[0], tenth / 10.0) - bent(tenth / 10.0), -0.01,
                           0.01);
        assert_between(weir_curve_at(&curves[1], 0.29), 0, 0.01);
        assert_between(weir_curve_at(&curves[1], 0.32), 0.99, 1);
        assert_between(weir_curve_at(&curves[2], 0.2), 0.49, 0.51);
        for (size_t i = 0; i < WEIR_COUNT(curves); i++)
            free(curves[i].knots);
    }
}

static void the_doubt_in_one_bin_is_binomial(void **state)
{
    (void)state;
    weir_fit *fit = weir_fit_new(&(weir_bin){0.5, 10000, 10000, 2000}, 1, false);
    double slopes[2] = {1};
    weir_fit_doubt(fit, slopes);
    assert_between(weir_fit_rate(fit, 0), 0.199, 0.201);
    assert_between(hypot(slopes[0], slopes[1]) * sqrt(10000 * 0.2 * 0.8), 0.99, 1.01);
    weir_fit_free(fit);
}

static void each_goal_finds_its_cut(void **state)
{
    (void)state;
    /* A false flag costs 1 and a miss 3. */
    const weir_band bands[] = {
        {0.1, 80, 1, -77}, {0.4, 14, 3, -5}, {0.6, 5, 2, 1}, {0.9, 1, 4, 11}};
    const struct {
        weir_goal goal;
        double cut;
        bool priced, meets;
    } cases[] = {
        {{WEIR_OBJECTIVE_COST, NAN, NAN}, 0.6, true, true},
        {{WEIR_OBJECTIVE_F1, NAN, NAN}, 0.6, false, true},
        {{WEIR_OBJECTIVE_BALANCED_ACCURACY, NAN, NAN}, 0.4, false, true},
        {{WEIR_OBJECTIVE_COST, 0.9, NAN}, 0.4, true, true},
        {{WEIR_OBJECTIVE_COST, 1, NAN}, -INFINITY, false, true},
        {{WEIR_OBJECTIVE_COST, NAN, 0.7}, 0.9, false, true},
        {{WEIR_OBJECTIVE_COST, NAN, 0.9}, INFINITY, true, true},
        {{WEIR_OBJECTIVE_COST, 0.9, 0.4}, 0.4, true, false},
    };
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        weir_cutoff cut = weir_best_cut(bands, WEIR_COUNT(bands), cases[i].goal, cases[i].priced);
        assert_between(cut.base, cases[i].cut, cases[i].cut);
        assert_int_equal(cut.meets, cases[i].meets);
    }
}

static void delays_carry_over_to_another_horizon(void **state)
{
    (void)state;
    weir_delays delays = {0};
    for (int i = 0; i < 1000; i++)
        weir_delays_add(&delays, (i + 0.5) / 2000);
    weir_delay_curve curve = weir_delay_curve_of(&delays), loaded;
    assert_between(weir_delay_share(&curve, 0.2), 0.399, 0.401);
    json_t *json = weir_delay_curve_to_json(&curve, (weir_span){10 * WEIR_DAY, false});
    assert_true(weir_delay_curve_from_json(&loaded, json, (weir_span){20 * WEIR_DAY, false}));
    assert_between(weir_delay_share(&loaded, 0.1), 0.39, 0.41);
    assert_between(weir_delay_share(&loaded, 0.3), 1, 1);
    json_array_append_new(json, json_pack("[ii]", 1, 0));
    assert_false(weir_delay_curve_from_json(&loaded, json, (weir_span){WEIR_DAY, false}));
    json_decref(json);
}

static void a_step_is_a_change_and_a_wave_is_not(void **state)
{
    (void)state;
    weir_surprise step[120], wave[120];
    for (int i = 0; i < 120; i++) {
        step[i] = (weir_surprise){i < 100 ? -16 : 80, 100, 100};
        wave[i] = (weir_surprise){i / 10 % 2 ? 80 : -80, 100, 100};
    }
    weir_change change;
    assert_true(weir_find_change(step, 120, &change));
    assert_int_equal(change.first, 100);
    assert_false(weir_find_change(wave, 120, &change));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bin_starts_exactly_at_its_edge),
        cmocka_unit_test(raw_bins_never_split_ties),
        cmocka_unit_test(violators_are_pooled_by_weight),
        cmocka_unit_test(a_curve_follows_bends_and_cliffs_but_never_falls),
        cmocka_unit_test(the_doubt_in_one_bin_is_binomial),
        cmocka_unit_test(each_goal_finds_its_cut),
        cmocka_unit_test(delays_carry_over_to_another_horizon),
        cmocka_unit_test(a_step_is_a_change_and_a_wave_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
