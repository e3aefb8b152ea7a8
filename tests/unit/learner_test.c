/* The fold: windows against a plain list of events, odd clocks, and snapshots. */
#include "world.h"

#include "base/buffer.h"

static void fold_event(weir_learner *learner, uint64_t id, weir_time time, double miss,
                       weir_label label)
{
    weir_learner_fold(learner, &(weir_entry){.id = id,
                                             .time = time,
                                             .base = 0.25,
                                             .costs = {.fp = 1, .fn = miss},
                                             .propensity = 1,
                                             .label = (uint8_t)label});
}

static void fold_label(weir_learner *learner, uint64_t id, weir_label label)
{
    weir_learner_fold(learner, &(weir_entry){.kind = WEIR_ENTRY_LABEL,
                                             .id = id,
                                             .time = WEIR_NO_TIME,
                                             .label = (uint8_t)label});
}

static weir_settings window_settings(bool join)
{
    weir_settings settings = usual_settings();
    const weir_window_setting windows[] = {{{WEIR_HOUR, false}, "1h"},
                                           {{61 * WEIR_HOUR / 60, false}, "61m"},
                                           {{WEIR_DAY, false}, "1d"},
                                           {{7, true}, "7ev"},
                                           {{777, true}, "777ev"}};
    memcpy(settings.windows, windows, sizeof windows);
    settings.window_count = WEIR_COUNT(windows);
    settings.retune = (weir_span){0};
    settings.unlabelled = WEIR_SILENCE_UNKNOWN;
    settings.join = join;
    return settings;
}

typedef struct {
    weir_time time;
    double miss;
    weir_label label;
} fact;

/* A window holds the newest events: none from beyond its length, and all but 1% of that. */
static void check_window(json_t *block, weir_span span, const fact *facts, int64_t count)
{
    int64_t events = (int64_t)number_at(block, "events"), first = count - events;
    double cost = 0;
    for (int64_t i = first; i < count; i++)
        cost += facts[i].label == WEIR_POSITIVE ? facts[i].miss : 0;
    assert_between(number_at(block, "known.cost"), cost, cost);
    int64_t oldest = span.in_events ? events - 1 : facts[count - 1].time - facts[first].time;
    assert_true(oldest < span.length);
    if (first > 0)
        assert_true((span.in_events ? events : facts[count - 1].time - facts[first - 1].time) >=
                    span.length - span.length / 100);
}

static void windows_agree_with_a_list_of_events(void **state)
{
    (void)state;
    enum {
        COUNT = 6000
    };
    static fact facts[COUNT];
    weir_settings settings = window_settings(true);
    weir_learner *learner = learner_for(&settings);
    weir_random random = {1};
    weir_time now = -WEIR_DAY;
    for (int64_t i = 0; i < COUNT; i++) {
        now += (weir_time)weir_random_below(&random, i % 1000 ? 60 * WEIR_SECOND : WEIR_DAY);
        facts[i] = (fact){now, (double)weir_random_below(&random, 1000), WEIR_NO_LABEL};
        fold_event(learner, (uint64_t)i + 1, now, facts[i].miss, WEIR_NO_LABEL);
        int64_t labelled = i - (int64_t)weir_random_below(&random, i < 900 ? (uint64_t)i + 1 : 900);
        facts[labelled].label = weir_random_below(&random, 2) ? WEIR_POSITIVE : WEIR_NEGATIVE;
        fold_label(learner, (uint64_t)labelled + 1, facts[labelled].label);
        if (i % 37)
            continue;
        json_t *stats = weir_learner_stats(learner);
        for (size_t j = 0; j < settings.window_count; j++)
            check_window(json_at(json_at(stats, "windows"), settings.windows[j].name),
                         settings.windows[j].span, facts, i + 1);
        check_window(json_at(stats, "total"), (weir_span){COUNT, true}, facts, i + 1);
        json_decref(stats);
    }
    weir_learner_free(learner);
}

static void what_has_left_leaves_no_residue(void **state)
{
    (void)state;
    weir_settings settings = window_settings(false);
    weir_learner *learner = learner_for(&settings);
    fold_event(learner, 0, WORLD_START, 1e18, WEIR_POSITIVE);
    fold_event(learner, 0, WORLD_START + WEIR_HOUR / 2, 0.1, WEIR_POSITIVE);
    fold_event(learner, 0, WORLD_START + WEIR_HOUR + WEIR_SECOND, 0.2, WEIR_NEGATIVE);
    assert_between(stat_of(learner, "windows.1h.known.cost"), 0.1, 0.1);
    assert_between(stat_of(learner, "windows.1h.estimated.cost"), 0.1, 0.1);
    assert_between(stat_of(learner, "windows.1h.estimated.cost_sd"), 0, 0);
    weir_learner_free(learner);
}

static void odd_clocks_lose_no_event(void **state)
{
    (void)state;
    const weir_time start = WORLD_START, far = start + 36500 * WEIR_DAY, none = WEIR_NO_TIME;
    const struct {
        weir_time times[5];
        double in_window;
    } clocks[] = {
        {{none, none, none, none, none}, 5},
        {{none, none, start, start, start}, 5},
        {{far, start, start + 1, start + 2, start + 3}, 5},
        {{start, start, far, start, start}, 5},
        {{start, start, far, far + 1, far + 2}, 3},
    };
    for (size_t i = 0; i < 2 * WEIR_COUNT(clocks); i++) {
        weir_settings settings = window_settings(i % 2);
        weir_learner *learner = learner_for(&settings);
        for (uint64_t j = 0; j < 5; j++)
            fold_event(learner, j + 1, clocks[i / 2].times[j], 3, WEIR_POSITIVE);
        double expected = clocks[i / 2].in_window;
        assert_between(stat_of(learner, "windows.1h.events"), expected, expected);
        assert_between(stat_of(learner, "windows.1h.known.cost"), 3 * expected, 3 * expected);
        assert_between(stat_of(learner, "windows.7ev.known.fn"), 5, 5);
        assert_between(stat_of(learner, "total.estimated.cost"), 15, 15);
        weir_learner_free(learner);
    }
}

static void silence_becomes_known_at_the_horizon(void **state)
{
    (void)state;
    weir_settings settings = usual_settings();
    settings.label_delay = (weir_span){2 * WEIR_DAY, false};
    weir_learner *learner = learner_for(&settings);
    fold_event(learner, 1, WORLD_START, 70, WEIR_NO_LABEL);
    weir_entry tick = {.kind = WEIR_ENTRY_TICK, .time = WORLD_START + 2 * WEIR_DAY};
    weir_learner_fold(learner, &tick);
    /* Half of the positives are in, so a quarter becomes a seventh. */
    assert_between(stat_of(learner, "total.estimated.cost"), 9.98, 10.02);
    assert_between(stat_of(learner, "total.known.tn"), 0, 0);
    tick.time = WORLD_START + 10 * WEIR_DAY + 1;
    weir_learner_fold(learner, &tick);
    assert_between(stat_of(learner, "total.estimated.cost"), 0, 0);
    assert_between(stat_of(learner, "total.known.tn"), 1, 1);
    weir_learner_free(learner);
}

typedef struct {
    weir_writer writer;
    weir_buffer bytes;
} tape;

typedef struct {
    weir_reader reader;
    weir_text rest;
} playback;

static void record(weir_writer *writer, const void *bytes, size_t size)
{
    weir_buffer_add(&((tape *)writer)->bytes, (weir_text){bytes, size});
}

static bool play(weir_reader *reader, void *bytes, size_t size)
{
    weir_text *rest = &((playback *)reader)->rest;
    if (size > rest->size)
        return false;
    memcpy(bytes, rest->data, size);
    *rest = (weir_text){rest->data + size, rest->size - size};
    return true;
}

/* Replaces the learner by one that has loaded this share of its snapshot, if that works. */
static bool restart(world *in, const weir_settings *settings, double share, weir_error *error)
{
    tape saved = {.writer = {.put = record}};
    weir_learner_save(in->learner, &saved.writer);
    playback from = {{play}, {saved.bytes.data, (size_t)(share * (double)saved.bytes.size)}};
    weir_learner *fresh = learner_for(settings);
    bool loaded = weir_learner_load(fresh, &from.reader, error);
    weir_learner_free(loaded ? in->learner : fresh);
    in->learner = loaded ? fresh : in->learner;
    weir_buffer_free(&saved.bytes);
    return loaded;
}

static void restarts_change_nothing(void **state)
{
    (void)state;
    for (int raw = 0; raw < 2; raw++) {
        weir_settings settings = usual_settings();
        settings.segmented = true;
        settings.windows[settings.window_count++] = (weir_window_setting){{500, true}, "500ev"};
        settings.score_kind = raw ? WEIR_SCORE_RAW : WEIR_SCORE_PROBABILITY;
        settings.threshold = raw ? -2 : NAN;
        json_t *stats[2];
        for (int disturbed = 0; disturbed < 2; disturbed++) {
            world in = world_start(settings, REVIEWS_AND_CHARGEBACKS, 5);
            in.raw_scale = raw;
            in.split = 3;
            weir_error error;
            for (int step = 0; step < 9; step++) {
                if (disturbed) {
                    json_decref(weir_learner_stats(in.learner));
                    assert_true(restart(&in, &settings, 1, &error));
                }
                in.delivered = step != 5;
                world_run(&in, 0.3 + 2 * step);
            }
            stats[disturbed] = weir_learner_stats(in.learner);
            world_end(&in);
        }
        assert_true(json_equal(stats[0], stats[1]));
        json_decref(stats[0]);
        json_decref(stats[1]);
    }
}

static void a_snapshot_survives_new_windows_but_not_a_new_meaning(void **state)
{
    (void)state;
    world in = world_start(usual_settings(), ALL_LABELLED, 6);
    world_run(&in, 15);
    double cost = in.cost;
    weir_error error;
    for (int tenth = 0; tenth < 10; tenth++)
        assert_false(restart(&in, &in.settings, tenth / 10.0, &error));

    weir_settings settings = window_settings(true);
    settings.segmented = true;
    assert_false(restart(&in, &settings, 1, &error));
    assert_non_null(strstr(error.message, "--segment"));

    settings.segmented = false;
    assert_true(restart(&in, &settings, 1, &error));
    assert_between(stat_of(in.learner, "windows.777ev.events"), 740, 800);
    in.now += 10 * WEIR_DAY;
    deliver(&in);
    assert_between(stat_of(in.learner, "total.settled"), 1, 1);
    assert_between(stat_of(in.learner, "total.known.cost") / cost, 1 - 1e-9, 1 + 1e-9);
    assert_between(stat_of(in.learner, "total.estimated.cost") / cost, 1 - 1e-9, 1 + 1e-9);
    world_end(&in);
}

static void a_reload_keeps_shadows_by_name(void **state)
{
    (void)state;
    weir_settings acting = usual_settings(), kept = acting, dropped = acting, added = acting;
    kept.name[0] = 'k';
    dropped.name[0] = 'd';
    added.name[0] = 'a';
    weir_policy *policy = weir_policy_new();
    const weir_lane_start before[] = {{&acting, policy}, {&dropped, policy}, {&kept, policy}};
    const weir_lane_start after[] = {{&acting, policy}, {&kept, policy}, {&added, policy}};
    weir_learner *learner = weir_learner_new(before, 3, (weir_join_limits){0});
    for (uint64_t id = 1; id <= 2; id++) {
        for (uint8_t lane = 0; lane < 3; lane++)
            weir_learner_fold(learner, &(weir_entry){.id = id, .time = WORLD_START, .lane = lane});
        acting.threshold = 0.75;
        weir_learner_reload(learner, after, 3);
    }
    fold_label(learner, 1, WEIR_POSITIVE);
    json_t *stats = weir_learner_stats(learner);
    assert_between(number_at(stats, "policy.threshold"), 0.75, 0.75);
    assert_int_equal(json_object_size(json_at(stats, "shadows")), 2);
    assert_between(number_at(stats, "shadows.k.known.fn"), 1, 1);
    assert_between(number_at(stats, "shadows.k.events"), 2, 2);
    assert_between(number_at(stats, "shadows.a.events"), 1, 1);
    json_decref(stats);
    weir_learner_free(learner);
    weir_policy_free(policy);
}

static void details_cover_the_stream(void **state)
{
    (void)state;
    world in = world_start(usual_settings(), BLOCKED, 7);
    json_t *details = weir_learner_details(in.learner), *step;
    assert_int_equal(json_array_size(json_at(details, "series.2d")), 0);
    json_decref(details);
    world_run(&in, 18);
    details = weir_learner_details(in.learner);
    double events = 0;
    size_t i;
    json_array_foreach(json_at(details, "series.2d"), i, step) events += number_at(step, "events");
    double in_window = stat_of(in.learner, "windows.2d.events");
    assert_between(events, in_window, in_window);
    assert_in_range(i, 30, 60);
    json_t *curve = json_array_get(json_at(details, "curves"), 0);
    assert_in_range(json_array_size(json_at(curve, "bins")), 20, 40);
    assert_string_equal(json_string_value(json_at(details, "sides.flagged.silence")), "blind");
    assert_int_equal(json_array_size(json_at(details, "history")),
                     weir_learner_policy(in.learner, 0)->version + 1);
    json_decref(details);
    world_end(&in);
}

static double extreme(weir_random *random, const double *choices, size_t count)
{
    size_t pick = weir_random_below(random, 40 * count);
    return pick < count ? choices[pick] : weir_random_unit(random);
}

static weir_span any_span(weir_random *random)
{
    const weir_span spans[] = {
        {1, true},          {50, true},        {3000, true},           {1, false},
        {WEIR_HOUR, false}, {WEIR_DAY, false}, {INT64_MAX / 2, false}, {INT64_MAX / 2, true}};
    return spans[weir_random_below(random, WEIR_COUNT(spans))];
}

static weir_settings any_settings(weir_random *random)
{
    weir_settings settings = usual_settings();
    settings.horizon = any_span(random);
    settings.retune_window = any_span(random);
    settings.windows[0].span = any_span(random);
    settings.retune = (weir_span){300, true};
    settings.join = weir_random_below(random, 4);
    settings.segmented = weir_random_below(random, 2);
    settings.score_kind = (weir_score_kind)weir_random_below(random, 3);
    settings.unlabelled = (weir_silence)weir_random_below(random, 4);
    settings.tuner = (weir_tuner)weir_random_below(random, 2);
    return settings;
}

static weir_entry any_entry(weir_random *random, bool raw, uint64_t count, weir_time *now)
{
    static const double scores[] = {0, 1, 5e-324, 0.5, -1.7e308, 1.7e308};
    static const double costs[] = {0, -5, 1e300};
    *now += (weir_time)weir_random_below(random, count % 500 ? WEIR_HOUR / 50 : 90 * WEIR_DAY);
    uint8_t decision = (uint8_t)weir_random_below(random, 2);
    weir_entry entry = {.id = count,
                        .time = *now - (weir_time)weir_random_below(random, WEIR_HOUR),
                        .base = extreme(random, scores, raw ? 6 : 4),
                        .costs = {.fp = extreme(random, costs, 3), .fn = extreme(random, costs, 3)},
                        .segment = 1 + weir_random_below(random, 5),
                        .model = count % 50 ? 0 : count,
                        .propensity = count % 90 ? 1 : 0.001F,
                        .decision = decision,
                        .side = decision,
                        .label = (uint8_t)(1 + weir_random_below(random, 2))};
    if (weir_random_below(random, 4) == 0) {
        entry.kind = WEIR_ENTRY_LABEL;
        entry.id -= weir_random_below(random, count);
    }
    return entry;
}

static void extreme_settings_and_values_give_sound_policies(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 120; seed++) {
        weir_random random = {seed};
        world in = world_start(any_settings(&random), ALL_LABELLED, seed);
        double events = 0;
        for (uint64_t count = 1; count < 1500; count++) {
            bool raw = in.settings.score_kind == WEIR_SCORE_RAW;
            weir_entry entry = any_entry(&random, raw, count, &in.now);
            events += entry.kind == WEIR_ENTRY_EVENT;
            weir_learner_fold(in.learner, &entry);
        }
        /* Loading refuses a curve that falls, or that is not finite. */
        weir_error error;
        assert_true(restart(&in, &in.settings, 1, &error));
        assert_between(stat_of(in.learner, "total.events"), events, events);
        json_t *details = weir_learner_details(in.learner);
        assert_non_null(details);
        json_decref(details);
        world_end(&in);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_agree_with_a_list_of_events),
        cmocka_unit_test(what_has_left_leaves_no_residue),
        cmocka_unit_test(odd_clocks_lose_no_event),
        cmocka_unit_test(silence_becomes_known_at_the_horizon),
        cmocka_unit_test(restarts_change_nothing),
        cmocka_unit_test(a_reload_keeps_shadows_by_name),
        cmocka_unit_test(details_cover_the_stream),
        cmocka_unit_test(extreme_settings_and_values_give_sound_policies),
        cmocka_unit_test(a_snapshot_survives_new_windows_but_not_a_new_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
