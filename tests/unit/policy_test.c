#include "unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "policy/decider.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static weir_settings priced(weir_costs costs)
{
    return (weir_settings){.class_weight = 1,
                           .priced = true,
                           .constant_costs = true,
                           .costs = costs,
                           .threshold = NAN};
}

/* Also checks that the decider and the judge agree. */
static weir_verdict verdict_at(const weir_settings *settings, const weir_policy *policy,
                               double score)
{
    weir_event event = {.score = score,
                        .base = weir_base_of(settings->score_kind, score, settings->class_weight),
                        .costs = settings->costs};
    weir_decider *decider = weir_decider_new(settings);
    weir_verdict verdict = weir_decide(decider, policy, &event);
    weir_decider_free(decider);
    assert_int_equal(verdict.decision, weir_judge(settings, policy, &event).decision);
    return verdict;
}

static const weir_policy starting = {0};

static bool flags(const weir_settings *settings, const weir_policy *policy, double score)
{
    return verdict_at(settings, policy, score).decision == WEIR_FLAG;
}

/* Four knots that rise by chance, over bases from 0 to `scale`. */
static weir_rule random_rule(weir_random *random, double scale)
{
    weir_rule rule = {
        .curve = {weir_alloc(4, sizeof(weir_knot)), 4}, .cut = NAN, .floor = -INFINITY};
    for (int i = 0; i < 4; i++)
        rule.curve.knots[i] = (weir_knot){scale * (i + weir_random_unit(random)) / 4,
                                          (i + weir_random_unit(random)) / 4};
    return rule;
}

static void takes_the_cheaper_action_under_every_sign(void **state)
{
    (void)state;
    for (int signs = 0; signs < 81; signs++) {
        int cost[] = {signs % 3, signs / 3 % 3, signs / 9 % 3, signs / 27};
        weir_costs costs = {cost[0] * 2 - 2, cost[1] * 3 - 3, cost[2] - 1, cost[3] * 2 - 2};
        weir_settings settings = priced(costs);
        bool never = costs.fn <= costs.tp && costs.fp >= costs.tn;
        for (int sixteenths = 0; sixteenths <= 16; sixteenths++) {
            double p = sixteenths / 16.0;
            bool cheaper = weir_expected_cost(&costs, WEIR_FLAG, p) <=
                           weir_expected_cost(&costs, WEIR_PASS, p);
            weir_verdict verdict = verdict_at(&settings, &starting, p);
            assert_int_equal(verdict.decision, cheaper && !never);
            assert_int_equal(verdict.reason, never ? WEIR_NEVER_PAYS : WEIR_BY_COST);
        }
    }
}

static void huge_costs_do_not_overflow(void **state)
{
    (void)state;
    weir_settings settings = priced((weir_costs){DBL_MAX, DBL_MAX, -DBL_MAX, -DBL_MAX});
    assert_true(weir_policy_threshold(&starting, &settings) == 0.5);
}

static void knows_the_textbook_thresholds(void **state)
{
    (void)state;
    weir_settings settings = priced((weir_costs){.fp = 5, .fn = 200});
    assert_true(weir_policy_threshold(&starting, &settings) == 5.0 / 205);
    settings.class_weight = 99;
    assert_true(fabs(weir_policy_threshold(&starting, &settings) - 0.7122) < 1e-4);
    settings.score_kind = WEIR_SCORE_LOGIT;
    assert_true(fabs(weir_policy_threshold(&starting, &settings) - log(99.0 / 40)) < 1e-6);
    settings.constant_costs = false;
    assert_true(isnan(weir_policy_threshold(&starting, &settings)));
}

static void a_given_threshold_outranks_the_costs(void **state)
{
    (void)state;
    weir_settings settings = priced((weir_costs){.fp = 5, .fn = -20});
    assert_true(isnan(weir_policy_threshold(&starting, &settings)));
    settings.threshold = 0.5;
    settings.class_weight = 3;
    assert_true(flags(&settings, &starting, 0.5));
    assert_false(flags(&settings, &starting, nextafter(0.5, 0)));
    assert_true(verdict_at(&settings, &starting, 0.9).threshold == 0.25);
    assert_true(weir_policy_threshold(&starting, &settings) == 0.5);
}

static void a_printed_threshold_is_the_lowest_score_that_flags(void **state)
{
    (void)state;
    weir_random random = {1};
    int checked = 0;
    for (int i = 0; i < 3000; i++) {
        weir_settings settings = priced(
            (weir_costs){.fp = 1 + weir_random_unit(&random), .fn = 4 * weir_random_unit(&random)});
        settings.score_kind = (weir_score_kind)(i % 3);
        settings.class_weight = exp(6 * weir_random_unit(&random) - 2);
        double scale = settings.score_kind == WEIR_SCORE_RAW ? 999 : 1;
        weir_policy *policy = weir_policy_new();
        if (i % 4) {
            weir_rule rule = random_rule(&random, scale);
            rule.cut = i % 4 == 1 ? scale * weir_random_unit(&random) : NAN;
            rule.floor = i % 4 == 2 ? scale * weir_random_unit(&random) : -INFINITY;
            weir_policy_add(policy, rule);
        }
        settings.threshold = i % 5 ? NAN : scale * weir_random_unit(&random);
        double threshold = weir_policy_threshold(policy, &settings);
        if (!isnan(threshold) && threshold != 0) {
            assert_true(flags(&settings, policy, threshold));
            assert_false(flags(&settings, policy, nextafter(threshold, -INFINITY)));
            assert_true(flags(&settings, policy, settings.score_kind ? 999 : 1));
            checked++;
        }
        weir_policy_free(policy);
    }
    assert_true(checked > 2000);
}

static void raw_scores_have_no_probability_until_a_curve(void **state)
{
    (void)state;
    weir_settings settings = priced((weir_costs){.fp = 1, .fn = 1});
    settings.score_kind = WEIR_SCORE_RAW;
    settings.threshold = 300;
    assert_true(isnan(verdict_at(&settings, &starting, 700).probability));

    weir_knot knots[] = {{500, 0}, {900, 1}};
    weir_rule rule = {.curve = {knots, 2}, .cut = NAN, .floor = 500};
    weir_policy policy = {.rules = &rule, .rule_count = 1};
    assert_true(verdict_at(&settings, &policy, 600).probability == 0.25);
    assert_true(flags(&settings, &policy, 700));
    assert_false(flags(&settings, &policy, 600));
    assert_true(flags(&settings, &policy, 400)); /* under the floor, by --threshold */
    assert_true(isnan(weir_policy_threshold(&policy, &settings)));
}

static void a_curve_is_level_beyond_its_knots_and_may_step(void **state)
{
    (void)state;
    weir_knot knots[] = {{1, 0.125}, {2, 0.25}, {2, 0.5}, {4, 1}};
    const double wanted[] = {0.125, 0.125, 0.5, 0.75, 1, 1};
    for (int base = 0; base < 6; base++)
        assert_true(weir_curve_at(&(weir_curve){knots, 4}, base) == wanted[base]);
}

static weir_policy *segmented_policy(uint64_t segments)
{
    weir_random random = {2};
    weir_policy *policy = weir_policy_new();
    for (uint64_t segment = 0; segment < segments; segment++) {
        weir_rule rule = random_rule(&random, 1);
        rule.model = UINT64_MAX;
        rule.segment = weir_mix(segment);
        rule.cut = (double[]){NAN, INFINITY, -INFINITY, 0.1 + 0.2}[segment % 4];
        rule.floor = segment % 3 ? -INFINITY : 1e-300;
        weir_policy_add(policy, rule);
    }
    return policy;
}

static void segments_fall_back_but_models_do_not(void **state)
{
    (void)state;
    for (uint64_t segments = 1; segments < 2000; segments *= 4) {
        weir_policy *policy = segmented_policy(segments);
        for (uint64_t i = 0; i <= segments; i++)
            assert_ptr_equal(weir_policy_rule(policy, UINT64_MAX, weir_mix(i)),
                             &policy->rules[i % segments]);
        assert_null(weir_policy_rule(policy, 7, weir_mix(1)));
        weir_policy_free(policy);
    }
}

static void a_stored_policy_comes_back_bit_for_bit(void **state)
{
    (void)state;
    weir_policy *policy = segmented_policy(20);
    policy->version = UINT32_MAX;
    policy->blind[WEIR_FLAG] = true;
    policy->evidence = json_pack("{si}", "positives", 31);
    weir_policy *copy = weir_policy_copy(policy);
    json_t *saved = weir_policy_to_json(copy);
    char *text = json_dumps(saved, 0);
    json_t *read = json_loads(text, 0, NULL);
    weir_error error;
    weir_policy *back = weir_policy_from_json(read, &error);

    assert_true(back->version == UINT32_MAX && back->time == WEIR_NO_TIME && !back->delays);
    assert_true(back->blind[WEIR_FLAG] && !back->blind[WEIR_PASS]);
    assert_true(json_equal(back->evidence, policy->evidence));
    assert_int_equal(back->rule_count, 20);
    for (size_t i = 0; i < 20; i++) {
        weir_rule rule = back->rules[i];
        assert_memory_equal(rule.curve.knots, policy->rules[i].curve.knots, 4 * sizeof(weir_knot));
        rule.curve.knots = policy->rules[i].curve.knots;
        assert_memory_equal(&rule, &policy->rules[i], sizeof rule);
    }
    free(text);
    json_decref(saved);
    json_decref(read);
    weir_policy_free(policy);
    weir_policy_free(copy);
    weir_policy_free(back);
}

static void damage_is_named(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"format", "2", "newer weir"},
        {"version", "-1", "version"},
        {"blind", "{}", "pass"},
        {"rules", "3", "rules"},
        {"segment", "\"0\"", "rule 2: an earlier rule"},
        {"model", "\"-1\"", "hexadecimal"},
        {"cut", "\"some\"", "cut"},
        {"curve", "[[0, 0.5], [1, 0.4]]", "point 2 of its curve is below"},
        {"curve", "[[0, 1.5]]", "outside 0 to 1"},
        {"curve", "[[0]]", "pair"},
    };
    weir_policy *policy = segmented_policy(2);
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        json_t *json = weir_policy_to_json(policy);
        json_t *rule = json_array_get(json_object_get(json, "rules"), 1);
        json_object_set_new(json_object_get(rule, cases[i][0]) ? rule : json, cases[i][0],
                            json_loads(cases[i][1], JSON_DECODE_ANY, NULL));
        weir_error error;
        assert_null(weir_policy_from_json(json, &error));
        if (!strstr(error.message, cases[i][2]))
            fail_msg("%s", error.message);
        json_decref(json);
    }
    weir_policy_free(policy);
}

static void a_fixed_fee_is_expected_exactly(void **state)
{
    (void)state;
    for (int i = 0; i <= 1000; i++)
        assert_true(weir_expected_cost(&(weir_costs){.fp = 5, .tp = 5}, WEIR_FLAG, i / 1e3) == 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_the_cheaper_action_under_every_sign),
        cmocka_unit_test(huge_costs_do_not_overflow),
        cmocka_unit_test(knows_the_textbook_thresholds),
        cmocka_unit_test(a_given_threshold_outranks_the_costs),
        cmocka_unit_test(a_printed_threshold_is_the_lowest_score_that_flags),
        cmocka_unit_test(raw_scores_have_no_probability_until_a_curve),
        cmocka_unit_test(a_curve_is_level_beyond_its_knots_and_may_step),
        cmocka_unit_test(segments_fall_back_but_models_do_not),
        cmocka_unit_test(a_stored_policy_comes_back_bit_for_bit),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(a_fixed_fee_is_expected_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
