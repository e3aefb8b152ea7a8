/* The budget and exploration, through the decider. */
#include "unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "policy/decider.h"
#include "policy/spending.h"
#include "record/value.h"

#include <math.h>
#include <stdlib.h>

#define EVENTS 120000
#define HOURS(count) ((weir_span){(count) * WEIR_HOUR, false})

typedef enum {
    STEADY = 0,
    CYCLES = 1, /* twelve times the traffic at noon as at midnight */
    BURSTS = 2,
    DRIFT = 4,
    TIES = 8,
    DISORDER = 16, /* late and wild times */
    DATES = 32,    /* times are bare dates */
} trait;

static weir_event events[EVENTS];
static weir_verdict verdicts[EVENTS];
static const weir_policy starting = {0};
static const weir_policy blind = {.blind = {true, true}};

static double normal(weir_random *random)
{
    return sqrt(-2 * log(1 - weir_random_unit(random))) * cos(2 * M_PI * weir_random_unit(random));
}

/* About six days of events. */
static void generate(unsigned traits)
{
    weir_random random = {traits};
    double day = 100;
    for (size_t i = 0; i < EVENTS; i++) {
        double rate = 20000 * (traits & CYCLES ? 1 - 0.85 * cos(2 * M_PI * day) : 1);
        rate *= traits & BURSTS && fmod(day, 0.37) < 0.01 ? 5 : 1;
        day -= log(1 - weir_random_unit(&random)) / rate;
        double logit = 1.5 * normal(&random) - 3.5 + (traits & DRIFT ? (day - 103) / 4 : 0);
        double p = 1 / (1 + exp(-logit));
        double amount = traits & TIES ? 100 : exp(4 + normal(&random));
        p = traits & TIES ? round(10 * p) / 10 : p;
        double off = 0;
        if (traits & DISORDER)
            off =
                i % 50 == 7 ? 90 * (weir_random_unit(&random) - 0.5) : -fabs(normal(&random)) / 2e3;
        double shown = traits & DATES ? floor(day) : day + off;
        events[i] = (weir_event){.id = i + 1,
                                 .time = (weir_time)(shown * (double)WEIR_DAY),
                                 .score = p,
                                 .base = p,
                                 .costs = {.fp = 5, .fn = amount, .tp = 5}};
    }
}

static weir_settings capped(weir_allowance budget)
{
    return (weir_settings){.class_weight = 1,
                           .priced = true,
                           .threshold = NAN,
                           .budget = budget,
                           .explore_max_cost = NAN};
}

/* A new decider that has loaded, from text, what the old one saved. */
static weir_decider *restart(weir_decider *old, const weir_settings *settings)
{
    json_t *saved = weir_decider_save(old);
    char *text = json_dumps(saved, 0);
    json_t *read = json_loads(text, 0, NULL);
    weir_decider *decider = weir_decider_new(settings);
    weir_error error;
    assert_true(weir_decider_load(decider, read, &error));
    json_decref(saved);
    json_decref(read);
    free(text);
    weir_decider_free(old);
    return decider;
}

/* Fills `verdicts`, and returns the number of flags. */
static int decide_all(const weir_settings *settings, const weir_policy *policy)
{
    weir_decider *decider = weir_decider_new(settings);
    int flags = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        verdicts[i] = weir_decide(decider, policy, &events[i]);
        flags += verdicts[i].decision == WEIR_FLAG;
    }
    weir_decider_free(decider);
    return flags;
}

typedef struct {
    int64_t period;
    double saving;
    bool flagged;
} outcome;

static int by_period_then_saving(const void *left, const void *right)
{
    const outcome *a = left;
    const outcome *b = right;
    if (a->period != b->period)
        return a->period < b->period ? -1 : 1;
    return (a->saving < b->saving) - (a->saving > b->saving);
}

/* Checks the cap in every period, and returns the savings over the best in hindsight. */
static double savings_won(int64_t count, weir_span period)
{
    static outcome outcomes[EVENTS];
    size_t size = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        outcome o = {(period.in_events ? (int64_t)i : events[i].time) / period.length,
                     events[i].score * events[i].costs.fn - 5, verdicts[i].decision == WEIR_FLAG};
        if (o.saving > 0 || o.flagged)
            outcomes[size++] = o;
    }
    qsort(outcomes, size, sizeof *outcomes, by_period_then_saving);
    double won = 0;
    double best = 0;
    int64_t rank = 0;
    int64_t spent = 0;
    for (size_t i = 0; i < size; i++) {
        if (i && outcomes[i].period != outcomes[i - 1].period)
            rank = spent = 0;
        best += rank++ < count ? fmax(outcomes[i].saving, 0) : 0;
        won += outcomes[i].flagged ? outcomes[i].saving : 0;
        spent += outcomes[i].flagged;
        assert_true(spent <= count);
    }
    return won / best;
}

static void a_count_wins_nearly_all_that_hindsight_would(void **state)
{
    (void)state;
    const unsigned streams[] = {STEADY, CYCLES, BURSTS, DRIFT, TIES, DISORDER};
    const weir_allowance budgets[] = {{.count = 50, .period = HOURS(1)},
                                      {.count = 300, .period = HOURS(24)},
                                      {.count = 100, .period = {10000, true}}};
    for (size_t i = 0; i < WEIR_COUNT(streams); i++) {
        generate(streams[i]);
        for (size_t j = 0; j < WEIR_COUNT(budgets); j++) {
            weir_settings settings = capped(budgets[j]);
            decide_all(&settings, &starting);
            double won = savings_won(budgets[j].count, budgets[j].period);
            if (won < 0.95)
                fail_msg("budget %zu won %.3f on stream %u", j, won, streams[i]);
        }
    }
}

static void bare_dates_pace_a_count_too(void **state)
{
    (void)state;
    generate(DATES | DRIFT);
    weir_settings settings = capped((weir_allowance){.count = 300, .period = HOURS(24)});
    decide_all(&settings, &starting);
    assert_true(savings_won(300, HOURS(24)) > 0.9);
    /* Of a first date, nothing says how many events it will bring. */
    for (size_t i = 0; i < EVENTS; i++)
        events[i].time = 100 * WEIR_DAY;
    settings.budget.count = 1000;
    assert_true(decide_all(&settings, &starting) > 600);
    assert_true(savings_won(1000, HOURS(24)) > 0.4);
}

static void a_share_holds_at_every_moment(void **state)
{
    (void)state;
    generate(CYCLES);
    weir_settings settings = capped((weir_allowance){.share = 0.01});
    decide_all(&settings, &starting);
    size_t flags = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        flags += verdicts[i].decision == WEIR_FLAG;
        assert_true(flags * 100 <= i + 1);
    }
    assert_true(savings_won(EVENTS / 100, (weir_span){EVENTS, true}) > 0.95);
}

static void an_ample_budget_changes_nothing(void **state)
{
    (void)state;
    generate(CYCLES);
    weir_settings settings = capped((weir_allowance){.share = 1});
    settings.threshold = 0;
    assert_int_equal(decide_all(&settings, &starting), EVENTS);
    settings.budget = (weir_allowance){.count = 5000, .period = HOURS(1)};
    assert_int_equal(decide_all(&settings, &starting), EVENTS);
}

static void without_costs_the_highest_scores_win(void **state)
{
    (void)state;
    generate(STEADY);
    for (size_t i = 0; i < EVENTS; i++) /* a narrow band of a raw scale */
        events[i] = (weir_event){.score = 1e6 + events[i].score, .base = 1e6 + events[i].score};
    weir_settings settings = {.score_kind = WEIR_SCORE_RAW,
                              .budget = {.count = 200, .period = {20000, true}}};
    assert_in_range(decide_all(&settings, &starting), 1190, 1200);
    for (size_t i = 0; i < EVENTS; i++)
        events[i] = (weir_event){.score = events[i].score - 1e6, .costs.fn = 100};
    assert_true(savings_won(200, settings.budget.period) > 0.95);
}

static void the_count_outranks_exploration_in_any_order_of_times(void **state)
{
    (void)state;
    generate(STEADY);
    weir_random random = {1};
    for (size_t i = 0; i < EVENTS; i++)
        events[i].time = (weir_time)weir_random_below(&random, 2000) * WEIR_HOUR;
    events[5].time = WEIR_END_OF_TIME;
    weir_settings settings = capped((weir_allowance){.count = 3, .period = HOURS(1)});
    settings.explore = 0.5;
    assert_true(decide_all(&settings, &blind) > 500);
    savings_won(3, HOURS(1));
}

static void a_restart_changes_no_decision(void **state)
{
    (void)state;
    const weir_allowance budgets[] = {
        {.count = 20, .period = HOURS(1)}, {.share = 0.02}, {.count = 200, .period = HOURS(24)}};
    for (size_t j = 0; j < WEIR_COUNT(budgets); j++) {
        generate(j < 2 ? CYCLES | DISORDER : DATES);
        weir_settings settings = capped(budgets[j]);
        settings.explore = 0.01;
        decide_all(&settings, &blind);
        weir_decider *decider = weir_decider_new(&settings);
        for (size_t i = 0; i < EVENTS; i++) {
            if (i < 30 || i % 4999 == 0)
                decider = restart(decider, &settings);
            weir_verdict verdict = weir_decide(decider, &blind, &events[i]);
            assert_int_equal(verdict.decision, verdicts[i].decision);
            assert_true(verdict.propensity == verdicts[i].propensity);
        }
        weir_decider_free(decider);
    }
}

static int spend_all(weir_decider *decider, weir_time time)
{
    int flags = 0;
    while (weir_decider_spend(decider, time))
        flags++;
    return flags;
}

static void what_was_spent_counts_against_a_new_allowance(void **state)
{
    (void)state;
    weir_settings settings = capped((weir_allowance){.count = 3, .period = HOURS(1)});
    weir_decider *decider = weir_decider_new(&settings);
    assert_int_equal(spend_all(decider, -1), 3);
    assert_int_equal(spend_all(decider, 0), 3);
    assert_int_equal(spend_all(decider, WEIR_NO_TIME), 0);
    weir_decider_set_spent(decider, WEIR_HOUR, 2);
    assert_int_equal(spend_all(decider, WEIR_HOUR), 1);

    settings.budget.count = 5;
    weir_decider_reload(decider, &settings);
    assert_int_equal(spend_all(decider, WEIR_HOUR), 2);
    settings.budget = (weir_allowance){.count = 10, .period = HOURS(24)};
    decider = restart(decider, &settings);
    assert_int_equal(spend_all(decider, 2 * WEIR_HOUR), 2);
    weir_decider_free(decider);
}

static void damaged_state_is_refused(void **state)
{
    (void)state;
    weir_settings settings = capped((weir_allowance){.count = 3, .period = HOURS(1)});
    weir_decider *decider = weir_decider_new(&settings);
    static const char *const keys[] = {"period", "position", "sums",    "ranking",
                                       "pace",   "stamps",   "spending"};
    for (size_t i = 0; i < WEIR_COUNT(keys); i++) {
        json_t *saved = weir_decider_save(decider);
        json_object_set_new(json_object_get(saved, "budget"), keys[i], json_pack("[[ii]]", 1, 1));
        weir_error error;
        assert_false(weir_decider_load(decider, saved, &error));
        json_decref(saved);
    }
    weir_decider_free(decider);
}

static void a_full_table_does_not_close_the_future(void **state)
{
    (void)state;
    static weir_spending spending;
    weir_spending_set(&spending, 5000, 100); /* a batch with a wrong date */
    for (int64_t period = 0; period < 3000; period++) {
        assert_int_equal(weir_spending_in(&spending, period), 0);
        weir_spending_set(&spending, period, 90 + period % 11);
        if (period % 40 == 0)
            weir_spending_set(&spending, 1000000 + period * period, 1);
    }
    for (int64_t period = 0; period < 3000; period++)
        assert_true(weir_spending_in(&spending, period) >= 90 + period % 11);
    assert_int_equal(weir_spending_in(&spending, 5001), 0);
}

static void exploration_samples_the_blind_side_by_stake(void **state)
{
    (void)state;
    generate(STEADY);
    weir_settings settings = capped((weir_allowance){0});
    int side = decide_all(&settings, &blind);
    settings.explore = 0.05;
    settings.explore_max_cost = 400;
    decide_all(&settings, &(weir_policy){.blind[WEIR_FLAG] = true});

    double eligible[2] = {0}; /* by whether much is at stake */
    double explored[2] = {0};
    double weighted = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        bool chosen = verdicts[i].reason == WEIR_BY_EXPLORING;
        bool open = (chosen || verdicts[i].decision == WEIR_FLAG) && events[i].costs.fn <= 400;
        assert_true(open || (!chosen && verdicts[i].propensity == 1));
        bool much = events[i].score * events[i].costs.fn > 15;
        eligible[much] += open;
        explored[much] += chosen;
        weighted += chosen ? 1 / verdicts[i].propensity : 0;
    }
    double all = eligible[0] + eligible[1];
    assert_true(all < side);
    assert_true(fabs((explored[0] + explored[1]) / all - 0.05) < 0.005);
    assert_true(explored[0] / eligible[0] > 2 * explored[1] / eligible[1]);
    assert_true(fabs(weighted / all - 1) < 0.12);
}

static void the_id_and_the_key_choose_who_is_explored(void **state)
{
    (void)state;
    weir_settings settings = {.threshold = 0.5, .explore = 0.5, .explore_max_cost = NAN};
    for (size_t i = 0; i < EVENTS; i++)
        events[i] = (weir_event){.id = i < 1000 ? i % 500 + 1 : WEIR_NO_ID};
    assert_in_range(decide_all(&settings, &blind), EVENTS * 49 / 100, EVENTS * 51 / 100);
    settings.explore_key = 1;
    weir_decider *keyed = weir_decider_new(&settings);
    int same = 0;
    for (size_t i = 0; i < 500; i++) {
        assert_int_equal(verdicts[i].decision, verdicts[i + 500].decision);
        same += weir_decide(keyed, &blind, &events[i]).decision == verdicts[i].decision;
    }
    assert_in_range(same, 200, 300);
    weir_decider_free(keyed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_wins_nearly_all_that_hindsight_would),
        cmocka_unit_test(bare_dates_pace_a_count_too),
        cmocka_unit_test(a_share_holds_at_every_moment),
        cmocka_unit_test(an_ample_budget_changes_nothing),
        cmocka_unit_test(without_costs_the_highest_scores_win),
        cmocka_unit_test(the_count_outranks_exploration_in_any_order_of_times),
        cmocka_unit_test(a_restart_changes_no_decision),
        cmocka_unit_test(what_was_spent_counts_against_a_new_allowance),
        cmocka_unit_test(damaged_state_is_refused),
        cmocka_unit_test(a_full_table_does_not_close_the_future),
        cmocka_unit_test(exploration_samples_the_blind_side_by_stake),
        cmocka_unit_test(the_id_and_the_key_choose_who_is_explored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
