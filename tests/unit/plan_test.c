/* From a command line to a plan, and what the real binary cannot show: saving and reloading. */
#include "unit.h"

#include "files.h"
#include "options/values.h"
#include "plan.h"
#include "policy_file.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define COSTS "--cost-fp", "1", "--cost-fn", "20"
#define PARSE(...) parse((char *[]){__VA_ARGS__, NULL})
#define PLAN(...) plan_of(PARSE(__VA_ARGS__))

static char path[] = "/tmp/weir-plan-test-XXXXXX";

/* The last of each, which the next call or the end of the tests frees. */
static weir_options *options;
static weir_plan *plan;

static weir_options *parse(char **arguments)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    weir_error error;
    weir_options_free(options);
    if (!(options = weir_options_parse(arguments, count, &error)))
        fail_msg("%s", error.message);
    return options;
}

static const weir_plan *plan_of(const weir_options *parsed)
{
    weir_error error;
    weir_plan_free(plan);
    if (!(plan = weir_plan_compile(parsed, &error)))
        fail_msg("%s", error.message);
    return plan;
}

static void write_file(const char *text)
{
    weir_error error;
    assert_true(weir_replace_file(path, weir_text_of(text), &error));
}

static void reads_only_the_fields_that_the_run_needs(void **state)
{
    (void)state;
    assert_int_equal(PLAN(COSTS)->events.shape.fields.count, 1);
    assert_false(plan->keeps_ledger);
    assert_int_not_equal(PLAN(COSTS, "--budget", "9/1h")->events.time_slot, WEIR_NO_SLOT);
    assert_int_equal(plan->events.shape.fields.count, 2);
    assert_int_not_equal(PLAN(COSTS, "--explore", "1%")->events.id_slot, WEIR_NO_SLOT);
    assert_int_equal(plan->events.shape.notes,
                     1U << WEIR_NOTE_DECISION | 1U << WEIR_NOTE_PROPENSITY);
    assert_int_equal(PLAN(COSTS, "--stats", "-")->events.id_slot, WEIR_NO_SLOT);
    assert_true(plan->keeps_ledger && plan->events.label_slot != WEIR_NO_SLOT);
    assert_int_equal(PLAN(COSTS, "--horizon", "30d")->events.shape.fields.count, 4);
    assert_true(plan->lanes[0].settings.join && plan->keeps_ledger);
}

static void windows_follow_the_horizon(void **state)
{
    (void)state;
    const weir_settings *settings = &PLAN(COSTS, "--horizon", "90d")->lanes[0].settings;
    assert_int_equal(settings->window_count, 4);
    assert_string_equal(settings->windows[3].name, "180d");
    assert_int_equal(settings->retune_window.length, 90 * WEIR_DAY);
    settings = &PLAN(COSTS, "--horizon", "12h")->lanes[0].settings;
    assert_int_equal(settings->window_count, 3);
    assert_int_equal(settings->retune_window.length, 30 * WEIR_DAY);
    settings = &PLAN(COSTS, "--window", "60s, 5ev", "--window", "60s")->lanes[0].settings;
    assert_int_equal(settings->window_count, 2);
    assert_string_equal(settings->windows[0].name, "60s");
}

static void a_shadow_with_its_own_rule_inherits_only_costs_and_fields(void **state)
{
    (void)state;
    PLAN(COSTS, "--threshold", "0.3", "--retune", "1h", "--budget", "1%", "--explore", "1%",
         "--class-weight", "9", "--shadow", "fixed:--threshold 0.5", "--shadow",
         "priced:--cost-fn '2 * 25'", "--shadow", "cut:--tuner threshold", "--shadow",
         "free:--budget none");
    const weir_settings *fixed = &plan->lanes[1].settings, *priced = &plan->lanes[2].settings,
                        *cut = &plan->lanes[3].settings, *unlimited = &plan->lanes[4].settings;
    assert_string_equal(fixed->name, "fixed");
    assert_true(fixed->threshold == 0.5 && fixed->costs.fn == 20 && fixed->class_weight == 9);
    assert_true(fixed->join && !fixed->retune.length && fixed->budget.share == 0);
    assert_true(isnan(priced->threshold) && priced->costs.fp == 1 && priced->costs.fn == 50);
    assert_true(cut->threshold == 0.3 && cut->retune.length && cut->budget.share == 0.01);
    assert_true(cut->tuner == WEIR_TUNER_THRESHOLD && cut->explore == 0);
    assert_true(unlimited->retune.length && unlimited->budget.share == 0);

    assert_true(PLAN(COSTS, "--shadow", "a:--retune 1h")->lanes[0].settings.join);
}

static void a_saved_policy_runs_with_no_other_option(void **state)
{
    (void)state;
    write_file("{cost-fp: 5, cost-fn: 'rate[currency]', class-weight: 9, score-field: p,"
               " output: out.jsonl, horizon: 1d, tables: {rate: {EUR: 0.1}}}");
    weir_policy *policy = weir_policy_new();
    weir_policy_add(policy, (weir_rule){.cut = 0.1 + 0.2, .floor = -INFINITY});
    weir_error error;
    assert_true(weir_policy_file_save(path, PARSE("--config", path), policy, &error));
    weir_policy_free(policy);

    const weir_lane *lane = &PLAN("--policy-file", path)->lanes[0];
    assert_true(lane->policy->rules[0].cut == 0.1 + 0.2);
    assert_true(lane->settings.class_weight == 9 && !lane->settings.join);
    assert_string_equal(plan->events.shape.fields.items[lane->score_slot].name, "p");
    assert_string_equal(options->output, "-");

    /* A curve passes to a variation of the run, but not to other scores. */
    PLAN("--policy-file", path, "--shadow", "a:--budget 1%", "--shadow", "b:--score-field q");
    assert_int_equal(plan->lanes[1].policy->rule_count, 1);
    assert_int_equal(plan->lanes[2].policy->rule_count, 0);
}

static void a_reload_takes_new_costs_and_names_what_needs_a_restart(void **state)
{
    (void)state;
    weir_error error;
    write_file("{cost-fp: 5, cost-fn: 9, horizon: 1d}");
    PARSE("--config", path, "--cost-fp", "2");
    write_file("{cost-fp: 6, cost-fn: 10, horizon: 1d, budget: 1%}");
    weir_options *fresh = weir_options_reload(options, &error);
    assert_non_null(fresh);
    assert_string_equal(fresh->cost_fp, "2");
    assert_string_equal(fresh->cost_fn, "10");
    weir_options_free(fresh);

    write_file("{cost-fp: 6, cost-fn: 10, horizon: 2d, sources: [a.csv]}");
    assert_null(weir_options_reload(options, &error));
    assert_string_equal(error.message, "only a restart can change --horizon, the sources");
}

static void kafka_properties_add_to_those_of_the_config(void **state)
{
    (void)state;
    write_file("kafka-property: {a: 1, b: 'x=y'}\nbrokers: [one:1, two:2]\nlabels: [old]");
    PARSE("-c", path, "-eXa=2", "--labels", "new", "--max-memory", "1.5GiB");
    assert_int_equal(options->kafka_properties.count, 3);
    assert_string_equal(options->kafka_properties.items[1], "b=x=y");
    assert_string_equal(options->kafka_properties.items[2], "a=2");
    assert_string_equal(options->brokers, "one:1,two:2");
    assert_int_equal(options->labels.count, 1);
    assert_true(options->stop_at_end && options->max_memory == (size_t)3 << 29);
}

static void every_default_is_valid_and_every_name_unique(void **state)
{
    (void)state;
    weir_error error;
    WEIR_EACH_OPTION (option) {
        assert_ptr_equal(weir_option_named(weir_text_of(option->name)), option);
        assert_true(!option->letter || weir_option_lettered(option->letter) == option);
        assert_true(!option->fallback || weir_option_check(option, option->fallback, &error));
    }
}

static int make_file(void **state)
{
    (void)state;
    return close(mkstemp(path));
}

static int clean_up(void **state)
{
    (void)state;
    weir_plan_free(plan);
    weir_options_free(options);
    return unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_only_the_fields_that_the_run_needs),
        cmocka_unit_test(windows_follow_the_horizon),
        cmocka_unit_test(a_shadow_with_its_own_rule_inherits_only_costs_and_fields),
        cmocka_unit_test(a_saved_policy_runs_with_no_other_option),
        cmocka_unit_test(a_reload_takes_new_costs_and_names_what_needs_a_restart),
        cmocka_unit_test(kafka_properties_add_to_those_of_the_config),
        cmocka_unit_test(every_default_is_valid_and_every_name_unique),
    };
    return cmocka_run_group_tests(tests, make_file, clean_up);
}
