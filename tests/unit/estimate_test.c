/* Estimates, against the known truth of seeded streams. */
#include "world.h"

typedef struct {
    int streams, cost, recall;
} coverage;

static bool covers(json_t *block, const char *figure, const char *sd, double truth)
{
    return fabs(number_at(block, figure) - truth) <= 2 * number_at(block, sd);
}

static void try_stream(coverage *within, weir_settings settings, feedback feedback,
                       double delivered, uint64_t seed)
{
    world in = world_start(settings, feedback, seed);
    in.overstated = pow(5, (double)(seed % 3) - 1);
    in.per_day = 400;
    in.delivered = delivered;
    world_run(&in, 16);
    world_run(&in, 2);
    json_t *stats = weir_learner_stats(in.learner), *young = json_at(stats, "windows.2d.estimated");
    within->streams++;
    within->cost += covers(young, "cost", "cost_sd", in.cost);
    within->recall += covers(young, "recall", "recall_sd", in.caught / in.positives);
    json_decref(stats);
    world_end(&in);
}

static void two_sds_cover_the_truth_of_a_young_window(void **state)
{
    (void)state;
    static const struct {
        weir_silence silence;
        feedback feedback;
        double delivered;
    } worlds[] = {
        {WEIR_SILENCE_PASSED_NEGATIVE, REVIEWS_AND_CHARGEBACKS, 1},
        {WEIR_SILENCE_NEGATIVE, CHARGEBACKS, 1},
        {WEIR_SILENCE_UNKNOWN, ALL_LABELLED, 1},
        {WEIR_SILENCE_RANDOM, ALL_LABELLED, 0.3},
    };
    coverage within = {0};
    for (uint64_t seed = 0; seed < 240; seed++) {
        weir_settings settings = usual_settings();
        settings.retune = (weir_span){seed % 5 ? 0 : 4 * WEIR_DAY, false};
        settings.unlabelled = worlds[seed % 4].silence;
        try_stream(&within, settings, worlds[seed % 4].feedback, worlds[seed % 4].delivered, seed);
    }
    print_message("of %d streams, %d costs and %d recalls lie within two sds\n", within.streams,
                  within.cost, within.recall);
    assert_between((double)within.cost / within.streams, 0.90, 0.99);
    assert_between((double)within.recall / within.streams, 0.90, 0.99);
}

static void scores_stand_in_until_there_are_labels(void **state)
{
    (void)state;
    world in = world_start(usual_settings(), ALL_LABELLED, 1);
    in.delivered = 0;
    world_run(&in, 5);
    json_t *stats = weir_learner_stats(in.learner), *total = json_at(stats, "total.estimated");
    assert_string_equal(json_string_value(json_at(total, "basis")), "scores");
    assert_true(isnan(number_at(total, "cost_sd")) && isnan(number_at(total, "recall_sd")));
    assert_between(number_at(total, "cost") / in.cost, 0.9, 1.1);
    json_decref(stats);
    world_end(&in);
}

static void a_reported_positive_does_not_count_twice(void **state)
{
    (void)state;
    for (int told = 0; told < 2; told++) {
        weir_settings settings = usual_settings();
        settings.retune = (weir_span){0};
        settings.label_delay = (weir_span){told * 3 * WEIR_DAY, false};
        world in = world_start(settings, REVIEWS_AND_CHARGEBACKS, 2);
        in.per_day = 5000;
        world_run(&in, 8);
        assert_between(stat_of(in.learner, "total.estimated.cost") / in.cost, 0.9, 1.1);
        assert_between(stat_of(in.learner, "total.known.cost") / in.cost, 0.5, 0.85);
        world_end(&in);
    }
}

static void the_share_that_no_label_can_check_is_told(void **state)
{
    (void)state;
    world blocked = world_start(usual_settings(), BLOCKED, 3);
    world_run(&blocked, 30);
    assert_between(stat_of(blocked.learner, "total.estimated.blind"),
                   0.9 * 5 * blocked.flagged / blocked.cost,
                   1.1 * 5 * blocked.flagged / blocked.cost);
    world_end(&blocked);

    world reviewed = world_start(usual_settings(), REVIEWS_AND_CHARGEBACKS, 3);
    world_run(&reviewed, 30);
    assert_between(stat_of(reviewed.learner, "total.estimated.blind"), 0, 0);
    world_end(&reviewed);
}

static void segments_that_are_decided_apart_do_not_bias_a_window(void **state)
{
    (void)state;
    weir_settings settings = usual_settings();
    settings.segmented = true;
    settings.retune.length = 3 * WEIR_DAY;
    double errors = 0;
    for (uint64_t seed = 0; seed < 16; seed++) {
        /* Where silence is unknown, only the flagged side can be learned from. */
        settings.unlabelled = seed % 2 ? WEIR_SILENCE_UNKNOWN : WEIR_SILENCE_PASSED_NEGATIVE;
        world in = world_start(settings, REVIEWS_AND_CHARGEBACKS, seed);
        in.split = 4;
        world_run(&in, 20);
        world_run(&in, 2);
        errors += (stat_of(in.learner, "windows.2d.estimated.cost") - in.cost) /
                  stat_of(in.learner, "windows.2d.estimated.cost_sd");
        world_end(&in);
    }
    assert_between(errors / 16, -0.75, 0.75);
}

static void a_dead_feed_lowers_no_estimate(void **state)
{
    (void)state;
    world in = world_start(usual_settings(), BLOCKED, 1);
    world_run(&in, 25);
    double cost = in.cost;
    in.delivered = 0;
    world_run(&in, 12);
    cost += in.cost;
    world_run(&in, 40);
    assert_between(stat_of(in.learner, "total.estimated.cost") / (cost + in.cost), 0.9, 1.1);
    world_end(&in);
}

static void totals_outlive_every_window(void **state)
{
    (void)state;
    weir_settings settings = usual_settings();
    settings.unlabelled = WEIR_SILENCE_RANDOM;
    settings.segmented = true;
    world in = world_start(settings, ALL_LABELLED, 4);
    in.delivered = 0.3;
    in.overstated = 5;
    world_run(&in, 150);
    json_t *stats = weir_learner_stats(in.learner), *segment;
    assert_between(number_at(stats, "total.events"), 150000, 150000);
    assert_between(number_at(stats, "total.estimated.cost") / in.cost, 0.96, 1.04);
    double sum = 0;
    const char *name;
    json_object_foreach(json_at(stats, "segments"), name, segment) sum +=
        number_at(segment, "estimated.cost");
    assert_between(sum / in.cost, 0.96, 1.04);
    json_decref(stats);
    world_end(&in);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_sds_cover_the_truth_of_a_young_window),
        cmocka_unit_test(scores_stand_in_until_there_are_labels),
        cmocka_unit_test(a_reported_positive_does_not_count_twice),
        cmocka_unit_test(the_share_that_no_label_can_check_is_told),
        cmocka_unit_test(segments_that_are_decided_apart_do_not_bias_a_window),
        cmocka_unit_test(a_dead_feed_lowers_no_estimate),
        cmocka_unit_test(totals_outlive_every_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
