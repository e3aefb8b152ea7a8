/* Retuning in a closed loop: what is learned, and when nothing should be. */
#include "world.h"

static void expect_state(const world *in, const char *state, const char *words)
{
    json_t *stats = weir_learner_stats(in->learner);
    const char *reason = json_string_value(json_at(stats, "policy.reason"));
    if (strcmp(weir_learner_state(in->learner), state) != 0 || !strstr(reason, words))
        fail_msg("on day %g it is %s: %s", (double)(in->now - WORLD_START) / (double)WEIR_DAY,
                 weir_learner_state(in->learner), reason);
    json_decref(stats);
}

static uint32_t version_of(const world *in)
{
    return weir_learner_policy(in->learner, 0)->version;
}

/* The cost of 30 days after 30 of learning, over that of true scores. Ends the world. */
static double regret(world *in)
{
    weir_settings still = usual_settings();
    still.retune = (weir_span){0};
    world ideal = world_start(still, in->feedback, in->random.state);
    ideal.per_day = in->per_day;
    world_run(in, 30);
    world_run(&ideal, 30);
    world_run(in, 30);
    world_run(&ideal, 30);
    double ratio = in->cost / ideal.cost;
    world_end(in);
    world_end(&ideal);
    return ratio;
}

static void each_meaning_of_silence_undoes_miscalibration(void **state)
{
    (void)state;
    static const struct {
        weir_silence silence;
        feedback feedback;
        double delivered, overstated;
    } worlds[] = {
        {WEIR_SILENCE_UNKNOWN, ALL_LABELLED, 1, 10},
        {WEIR_SILENCE_UNKNOWN, ALL_LABELLED, 0.97, 0.1},
        {WEIR_SILENCE_NEGATIVE, CHARGEBACKS, 1, 10},
        {WEIR_SILENCE_PASSED_NEGATIVE, REVIEWS_AND_CHARGEBACKS, 1, 0.1},
        {WEIR_SILENCE_PASSED_NEGATIVE, BLOCKED, 1, 0.1},
        {WEIR_SILENCE_RANDOM, ALL_LABELLED, 0.2, 10},
    };
    for (size_t i = 0; i < WEIR_COUNT(worlds); i++) {
        weir_settings settings = usual_settings();
        settings.unlabelled = worlds[i].silence;
        world in = world_start(settings, worlds[i].feedback, i);
        in.delivered = worlds[i].delivered;
        in.overstated = worlds[i].overstated;
        assert_between(regret(&in), 0.98, 1.03);
    }
}

static void spans_may_be_in_events(void **state)
{
    (void)state;
    for (int units = 1; units < 4; units++) {
        weir_settings settings = usual_settings();
        settings.retune = (weir_span){1000, true};
        settings.horizon = units & 1 ? (weir_span){10000, true} : settings.horizon;
        settings.retune_window = units & 2 ? (weir_span){20000, true} : settings.retune_window;
        world in = world_start(settings, REVIEWS_AND_CHARGEBACKS, 7);
        in.overstated = 0.1;
        assert_between(regret(&in), 0.98, 1.03);
    }
}

static void raw_scores_are_learned_by_both_tuners(void **state)
{
    (void)state;
    for (int tuner = 0; tuner < 2; tuner++) {
        weir_settings settings = usual_settings();
        settings.score_kind = WEIR_SCORE_RAW;
        settings.threshold = 0;
        settings.tuner = (weir_tuner)tuner;
        world in = world_start(settings, REVIEWS_AND_CHARGEBACKS, 8);
        in.raw_scale = 1e6;
        assert_between(regret(&in), 0.98, tuner ? 1.08 : 1.03);
    }
}

static void a_constraint_is_met_from_partial_labels(void **state)
{
    (void)state;
    weir_settings settings = usual_settings();
    settings.goal.min_recall = 0.9;
    world in = world_start(settings, REVIEWS_AND_CHARGEBACKS, 9);
    world_run(&in, 25);
    world_run(&in, 30);
    assert_between(in.caught / in.positives, 0.87, 0.93);
    world_end(&in);
}

static void evident_drift_is_followed_within_days(void **state)
{
    (void)state;
    world in = world_start(usual_settings(), REVIEWS_AND_CHARGEBACKS, 10);
    world_run(&in, 30);
    double usual = in.flagged / in.events;
    in.overstated = 10;
    world_run(&in, 3);
    world_run(&in, 3);
    assert_between(in.flagged / in.events, 0.7 * usual, 1.3 * usual);
    world_end(&in);
}

static void chargebacks_alone_teach_nothing(void **state)
{
    (void)state;
    for (feedback kind = CHARGEBACKS; kind <= BLOCKED; kind++) {
        weir_settings settings = usual_settings();
        settings.unlabelled = WEIR_SILENCE_UNKNOWN;
        world in = world_start(settings, kind, 11);
        for (int step = 0; step < 8; step++) {
            world_run(&in, 5);
            expect_state(&in, "holding", "--unlabelled");
        }
        assert_int_equal(version_of(&in), 0);
        world_end(&in);
    }
}

static void a_healthy_feed_is_never_doubted(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        world in =
            world_start(usual_settings(), seed % 2 ? REVIEWS_AND_CHARGEBACKS : BLOCKED, seed);
        in.batch = seed % 3 ? 0 : WEIR_DAY + 5 * WEIR_HOUR;
        in.overstated = seed % 4 < 2 ? 0.05 : 1;
        world_run(&in, 15);
        for (int day = 0; day < 30; day++) {
            in.per_day = day / 10 == 1 ? 250 : 1000;
            world_run(&in, 1);
            expect_state(&in, "learning", "fitted on");
        }
        world_end(&in);
    }
}

static void a_failing_feed_holds_the_policy_until_it_mends(void **state)
{
    (void)state;
    static const struct {
        feedback feedback;
        double days_before, delivered;
        const char *words;
    } failures[] = {
        {REVIEWS_AND_CHARGEBACKS, 25, 0, "stopped"},
        {REVIEWS_AND_CHARGEBACKS, 25, 0.05, "label feed"},
        {REVIEWS_AND_CHARGEBACKS, 7, 0, "stopped"},
        {BLOCKED, 25, 0, "stopped"},
        {ALL_LABELLED, 25, 0.1, "thinned"},
    };
    for (size_t i = 0; i < WEIR_COUNT(failures); i++) {
        world in = world_start(usual_settings(), failures[i].feedback, 20 + i);
        world_run(&in, failures[i].days_before);
        double usual = in.flagged / in.events;
        expect_state(&in, "learning", "");
        in.delivered = failures[i].delivered;
        world_run(&in, 3);
        uint32_t version = version_of(&in);
        for (int step = 0; step < 6; step++) {
            expect_state(&in, "holding", failures[i].words);
            world_run(&in, 10);
            assert_between(in.flagged / in.events, 0.7 * usual, 1.3 * usual);
        }
        assert_int_equal(version_of(&in), version);
        in.delivered = 1;
        world_run(&in, 12);
        expect_state(&in, "learning", "");
        world_run(&in, 10);
        assert_between(in.flagged / in.events, 0.65 * usual, 1.35 * usual);
        world_end(&in);
    }
}

static void a_source_that_is_catching_up_is_not_dead(void **state)
{
    (void)state;
    world in = world_start(usual_settings(), REVIEWS_AND_CHARGEBACKS, 30);
    world_run(&in, 25);
    weir_learner_fold(in.learner, &(weir_entry){.kind = WEIR_ENTRY_WATERMARK, .time = in.now});
    weir_time behind = in.now;
    for (int i = 0; i < 12000; i++) {
        in.now += WEIR_DAY / 1000;
        happen(&in);
    }
    expect_state(&in, "learning", "");
    for (weir_time end = in.now; (in.now = behind += WEIR_HOUR) <= end;) {
        deliver(&in);
        weir_learner_fold(in.learner, &(weir_entry){.kind = WEIR_ENTRY_WATERMARK, .time = in.now});
    }
    weir_learner_fold(in.learner,
                      &(weir_entry){.kind = WEIR_ENTRY_WATERMARK, .time = WEIR_END_OF_TIME});
    world_run(&in, 2);
    expect_state(&in, "learning", "");
    assert_between(stat_of(in.learner, "labels.orphan"), 0, 0);
    world_end(&in);
}

static void orphans_hold_the_policy_while_they_last(void **state)
{
    (void)state;
    world in = world_start(usual_settings(), REVIEWS_AND_CHARGEBACKS, 31);
    world_run(&in, 15.5);
    for (uint64_t id = 1U << 30; id < (1U << 30) + 1000; id++)
        weir_learner_fold(in.learner, &(weir_entry){.kind = WEIR_ENTRY_LABEL,
                                                    .id = id,
                                                    .time = in.now,
                                                    .label = WEIR_POSITIVE});
    world_run(&in, 1);
    expect_state(&in, "holding", "--labels-id-field");
    world_run(&in, 1);
    expect_state(&in, "learning", "");
    world_end(&in);
}

static void exploring_samples_the_blind_side(void **state)
{
    (void)state;
    weir_settings settings = usual_settings();
    world plain = world_start(settings, BLOCKED, 32);
    world_run(&plain, 25);
    expect_state(&plain, "learning", "--explore");
    world_end(&plain);

    settings.explore = 0.05;
    world in = world_start(settings, BLOCKED, 32);
    in.overstated = 10;
    in.per_day = 2000;
    world_run(&in, 12);
    const weir_policy *policy = weir_learner_policy(in.learner, 0);
    assert_true(policy->blind[WEIR_FLAG] && !policy->blind[WEIR_PASS]);
    assert_between(regret(&in), 0.98, 1.08);
}

static double cost_of_segments(bool segmented, double split, int tuner)
{
    weir_settings settings = usual_settings();
    settings.segmented = segmented;
    settings.tuner = (weir_tuner)tuner;
    world in = world_start(settings, ALL_LABELLED, 40);
    in.split = split;
    world_run(&in, 50);
    world_end(&in);
    return in.cost;
}

static void segments_pay_where_they_differ_and_cost_nothing_elsewhere(void **state)
{
    (void)state;
    for (int tuner = 0; tuner < 2; tuner++) {
        assert_between(cost_of_segments(true, 4, tuner) / cost_of_segments(false, 4, tuner), 0.8,
                       0.95);
        assert_between(cost_of_segments(true, 1, tuner) / cost_of_segments(false, 1, tuner), 0.99,
                       1.01);
    }
}

static void new_models_start_afresh_for_ever(void **state)
{
    (void)state;
    weir_settings settings = usual_settings();
    settings.by_model = true;
    world in = world_start(settings, REVIEWS_AND_CHARGEBACKS, 41);
    for (in.model = 1; in.model <= 40; in.model++) {
        in.overstated = in.model % 2 ? 8 : 1;
        world_run(&in, 0.01);
        assert_null(weir_policy_rule(weir_learner_policy(in.learner, 0), in.model, 0));
        world_run(&in, 2.99);
        const weir_rule *rule = weir_policy_rule(weir_learner_policy(in.learner, 0), in.model, 0);
        assert_non_null(rule);
        double truth = in.overstated == 1 ? 0.3 : 0.05;
        assert_between(weir_curve_at(&rule->curve, 0.3), truth / 2, truth * 2);
    }
    assert_in_range(weir_learner_policy(in.learner, 0)->rule_count, 1, 32);
    assert_between(stat_of(in.learner, "total.events"), 120000, 120040);
    world_end(&in);
}

static bool command(const world *in, weir_command what, uint32_t version)
{
    return weir_learner_fold(in->learner, &(weir_entry){.kind = WEIR_ENTRY_COMMAND,
                                                        .time = WEIR_NO_TIME,
                                                        .command = (uint8_t)what,
                                                        .version = version});
}

static void an_operator_can_freeze_pin_and_resume(void **state)
{
    (void)state;
    world in = world_start(usual_settings(), REVIEWS_AND_CHARGEBACKS, 42);
    world_run(&in, 10);
    uint32_t last = version_of(&in);
    assert_false(command(&in, WEIR_PIN, 999));
    expect_state(&in, "learning", "");
    command(&in, WEIR_FREEZE, 0);
    world_run(&in, 3);
    expect_state(&in, "frozen", "resume");
    assert_int_equal(version_of(&in), last);
    for (uint32_t version = 0; version < 3; version++) {
        assert_true(command(&in, WEIR_PIN, version));
        world_run(&in, 1);
        assert_int_equal(version_of(&in), version);
    }
    command(&in, WEIR_RESUME, 0);
    world_run(&in, 1);
    expect_state(&in, "learning", "");
    assert_int_equal(version_of(&in), last + 1);
    world_end(&in);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_meaning_of_silence_undoes_miscalibration),
        cmocka_unit_test(spans_may_be_in_events),
        cmocka_unit_test(raw_scores_are_learned_by_both_tuners),
        cmocka_unit_test(a_constraint_is_met_from_partial_labels),
        cmocka_unit_test(evident_drift_is_followed_within_days),
        cmocka_unit_test(chargebacks_alone_teach_nothing),
        cmocka_unit_test(a_healthy_feed_is_never_doubted),
        cmocka_unit_test(a_failing_feed_holds_the_policy_until_it_mends),
        cmocka_unit_test(a_source_that_is_catching_up_is_not_dead),
        cmocka_unit_test(orphans_hold_the_policy_while_they_last),
        cmocka_unit_test(exploring_samples_the_blind_side),
        cmocka_unit_test(segments_pay_where_they_differ_and_cost_nothing_elsewhere),
        cmocka_unit_test(new_models_start_afresh_for_ever),
        cmocka_unit_test(an_operator_can_freeze_pin_and_resume),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
