#include "checks.h"

#include "base/log.h"
#include "base/memory.h"
#include "options/table.h"

#include <math.h>

#define REFUSE(error, ...) weir_fail(error, WEIR_BAD_USAGE, __VA_ARGS__)

/* Commands that read history have no need of a rule to start from, nor of the join. */
static bool is_live(const weir_options *options)
{
    return weir_command_takes(&weir_command_table[options->command],
                              &weir_option_table[WEIR_OPTION_threshold]);
}

static bool check_costs(const weir_options *options, weir_error *error)
{
    bool any = options->cost_fp || options->cost_fn || WEIR_GIVEN(options, cost_tp) ||
               WEIR_GIVEN(options, cost_tn);
    if (any && !options->cost_fp)
        return REFUSE(error, "--cost-fp is missing: what does it cost to flag an event that was "
                             "fine? Costs need both --cost-fp and --cost-fn");
    if (any && !options->cost_fn)
        return REFUSE(error, "--cost-fn is missing: what does it cost to pass a positive? Costs "
                             "need both --cost-fp and --cost-fn");
    return true;
}

static bool check_scale(const weir_settings *settings, weir_error *error)
{
    if (settings->class_weight <= 0)
        return REFUSE(error, "--class-weight must be above 0");
    if (settings->score_kind == WEIR_SCORE_RAW && settings->class_weight != 1)
        return REFUSE(error, "--class-weight corrects odds, which raw scores do not have; drop it, "
                             "or give another --score-kind");
    if (settings->score_kind == WEIR_SCORE_PROBABILITY &&
        (settings->threshold < 0 || settings->threshold > 1))
        return REFUSE(error,
                      "--threshold %.15g is not a probability; for scores on another scale, give "
                      "--score-kind raw or logit",
                      settings->threshold);
    return true;
}

static bool check_rule(const weir_lane *lane, weir_error *error)
{
    const weir_settings *settings = &lane->settings;
    if (weir_policy_decides_all(lane->policy, settings))
        return true;
    if (lane->policy->rule_count && settings->by_model)
        return REFUSE(error, "nothing would decide the events of a model that the policy file does "
                             "not know: give a --threshold for them");
    if (settings->score_kind == WEIR_SCORE_RAW)
        return REFUSE(error, "costs cannot decide on raw scores, which are not probabilities: give "
                             "--threshold to start from, or a --policy-file from weir tune");
    return REFUSE(error, "say how to decide: give what mistakes cost (--cost-fp 5 --cost-fn 200), "
                         "or a score to flag from (--threshold 0.8); see weir --help");
}

static bool check_learning(const weir_options *options, const weir_settings *settings,
                           weir_error *error)
{
    const weir_goal *goal = &settings->goal;
    if (settings->label_delay.length &&
        settings->label_delay.in_events != settings->horizon.in_events)
        return REFUSE(error,
                      "--label-delay and --horizon must both be durations, or both counts of "
                      "events");
    if (settings->retune.length && !settings->priced && goal->objective == WEIR_OBJECTIVE_COST &&
        isnan(goal->min_recall) && isnan(goal->min_precision)) {
        if (WEIR_GIVEN(options, objective))
            return REFUSE(error, "--objective cost needs --cost-fp and --cost-fn");
        weir_log(WEIR_LOG_WARNING, "with no costs, --retune aims for balanced accuracy; give "
                                   "--cost-fp and --cost-fn, or an --objective");
    }
    return true;
}

bool weir_check_lane(const weir_options *options, const weir_lane *lane, weir_error *error)
{
    return check_costs(options, error) && check_scale(&lane->settings, error) &&
           (!is_live(options) || check_rule(lane, error)) &&
           check_learning(options, &lane->settings, error);
}

static size_t count_starting(weir_strings names, const char *start, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++)
        count += strncmp(names.items[i], start, size) == 0;
    return count;
}

static bool check_sources(const weir_options *options, weir_error *error)
{
    weir_strings sources = options->operands;
    size_t from_stdin = sources.count ? count_starting(sources, "-", sizeof "-") : 1;
    if (from_stdin + count_starting(options->labels, "-", sizeof "-") > 1)
        return REFUSE(error, "stdin can be read only once; for labels in the same pipe as their "
                             "events, give --horizon and no --labels");
    if (options->only != WEIR_NO_CHOICE && count_starting(sources, "kafka:", strlen("kafka:")) &&
        options->on_error == WEIR_ON_ERROR_MARK && !options->error_to)
        return REFUSE(error, "--only would commit past events that cannot be decided, and leave no "
                             "trace of them: give --error-to, or --on-error flag, pass or stop");
    return true;
}

static bool check_fields(const weir_options *options, const weir_plan *plan, weir_error *error)
{
    const weir_shape *shape = &plan->events.shape;
    if (plan->events.label_slot == plan->lanes[0].score_slot)
        return REFUSE(error, "--label-field and --score-field are both %s", options->score_field);
    for (size_t i = 0; options->only == WEIR_NO_CHOICE && i < shape->fields.count; i++)
        if (weir_text_equal(shape->fields.items[i].steps[0].key,
                            weir_text_of(options->decision_field)))
            return REFUSE(error,
                          "the decision would replace %s, a field that weir reads; give another "
                          "--decision-field",
                          shape->fields.items[i].name);
    for (size_t note = WEIR_NOTE_DECISION + 1; note < WEIR_NOTE_COUNT; note++)
        if (strcmp(options->decision_field, shape->note_keys[note]) == 0)
            return REFUSE(error, "--decision-field cannot be %s, which weir uses itself",
                          options->decision_field);
    return true;
}

static void warn_of_idle_options(const weir_options *options, const weir_plan *plan)
{
    const char *joining = "without --labels, --horizon or --retune";
    bool join = plan->lanes[0].settings.join, labels = options->labels.count, retunes = false;
    for (size_t i = 0; i < plan->lane_count; i++)
        retunes |= plan->lanes[i].settings.retune.length > 0;
    const struct {
        weir_option_id id;
        bool acts;
        const char *when_not;
    } options_that_depend[] = {
        {WEIR_OPTION_labels_format, labels, "without --labels"},
        {WEIR_OPTION_labels_id_field, labels, "without --labels"},
        {WEIR_OPTION_labels_time_field, labels, "without --labels"},
        {WEIR_OPTION_labels_value, labels, "without --labels"},
        {WEIR_OPTION_unlabelled, join, joining},
        {WEIR_OPTION_label_delay, join, joining},
        {WEIR_OPTION_explore_max_cost, options->explore > 0, "without --explore"},
        {WEIR_OPTION_explore_key, options->explore > 0, "without --explore"},
        {WEIR_OPTION_retune_window, join, joining},
        {WEIR_OPTION_tuner, retunes, "without --retune"},
        {WEIR_OPTION_objective, retunes, "without --retune"},
        {WEIR_OPTION_min_recall, retunes, "without --retune"},
        {WEIR_OPTION_min_precision, retunes, "without --retune"},
        {WEIR_OPTION_stats_every, options->stats != NULL, "without --stats"},
        {WEIR_OPTION_windows, plan->keeps_ledger, "without --stats"},
        {WEIR_OPTION_shadows, plan->keeps_ledger, "without --stats"},
    };
    for (size_t i = 0; i < WEIR_COUNT(options_that_depend); i++) {
        const weir_given *given = &options->given[options_that_depend[i].id];
        if (given->words.count && !given->saved && !options_that_depend[i].acts)
            weir_log(WEIR_LOG_WARNING, "--%s has no effect %s",
                     weir_option_table[options_that_depend[i].id].name,
                     options_that_depend[i].when_not);
    }
}

bool weir_check_run(const weir_options *options, const weir_plan *plan, weir_error *error)
{
    if (!is_live(options))
        return true;
    if (!check_sources(options, error) || !check_fields(options, plan, error))
        return false;
    warn_of_idle_options(options, plan);
    return true;
}
