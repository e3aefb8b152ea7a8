#include "history/replay.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "history/outcomes.h"
#include "history/train.h"
#include "learner/learner.h"
#include "learner/report.h"
#include "policy/decider.h"

#include <math.h>

#define STEPS 100

/* The lanes come first. */
enum {
    NEVER_RETUNING = WEIR_MAX_LANES,
    HINDSIGHT,
    CONTESTANTS
};

typedef struct {
    const weir_history *history;
    const weir_plan *plan;
    weir_learner *learner;
    weir_post *post;
    weir_decider *deciders[HINDSIGHT];
    const weir_policy *policies[WEIR_MAX_LANES];
    weir_policy *hindsight;
    weir_outcomes outcomes[CONTESTANTS];
    weir_clocks now;
    uint64_t labels;
    weir_event typical; /* by which to draw a policy that no one threshold describes */
    json_t *steps;
} stage;

/* History's own ids may be missing or repeated. */
static uint64_t id_of(size_t row)
{
    return weir_mix(row + 1);
}

static void take_policies(stage *on)
{
    for (size_t lane = 0; lane < on->plan->lane_count; lane++)
        on->policies[lane] = weir_learner_policy(on->learner, lane);
}

static void fold(stage *on, const weir_entry *entry)
{
    if (weir_learner_fold(on->learner, entry))
        take_policies(on);
}

static void deliver_labels(stage *on)
{
    size_t row;
    weir_time time;
    for (; weir_post_take(on->post, on->now, &row, &time); on->labels++)
        fold(on, &(weir_entry){.kind = WEIR_ENTRY_LABEL,
                               .id = id_of(row),
                               .time = time,
                               .label = on->history->rows[row].label});
}

static void price(stage *on, size_t contestant, const weir_event *event, weir_verdict verdict)
{
    const weir_past *row = &on->history->rows[on->now.at[1]];
    weir_outcomes_add(&on->outcomes[contestant], &event->costs, verdict.decision,
                      row->label == WEIR_POSITIVE, on->history->weights[row->side]);
}

static void price_yardsticks(stage *on, const weir_event *event)
{
    const weir_lane *lane = &on->plan->lanes[0];
    price(on, NEVER_RETUNING, event,
          weir_decide(on->deciders[NEVER_RETUNING], lane->policy, event));
    price(on, HINDSIGHT, event, weir_judge(&lane->settings, on->hindsight, event));
    on->typical.model = event->model;
}

static void decide_row(stage *on, size_t row)
{
    weir_verdict acted = {0};
    for (size_t lane = 0; lane < on->plan->lane_count; lane++) {
        weir_event event;
        weir_history_get(on->history, row, lane, &event);
        event.id = id_of(row);
        event.time = on->now.at[0];
        weir_verdict verdict = weir_decide(on->deciders[lane], on->policies[lane], &event);
        price(on, lane, &event, verdict);
        if (lane == 0) {
            acted = verdict;
            price_yardsticks(on, &event);
        }
        fold(on, &(weir_entry){.kind = WEIR_ENTRY_EVENT,
                               .lane = (uint8_t)lane,
                               .id = event.id,
                               .time = event.time,
                               .base = event.base,
                               .costs = event.costs,
                               .segment = event.segment,
                               .model = event.model,
                               .propensity = acted.propensity,
                               .version = on->policies[lane]->version,
                               .decision = verdict.decision,
                               .side = acted.decision});
    }
    weir_post_send(on->post, &on->history->rows[row], acted.decision, on->now);
}

/* Findings */

static bool flags_typical(double score, const void *context)
{
    const stage *on = context;
    const weir_settings *settings = &on->plan->lanes[0].settings;
    weir_event event = on->typical;
    event.score = score;
    event.base = weir_base_of(settings->score_kind, score, settings->class_weight);
    return weir_judge(settings, on->policies[0], &event).decision == WEIR_FLAG;
}

static json_t *outcomes_json(const stage *on, size_t contestant)
{
    size_t lane = contestant < WEIR_MAX_LANES ? contestant : 0;
    return weir_outcomes_json(&on->outcomes[contestant], on->plan->lanes[lane].settings.priced);
}

/* The totals so far. */
static json_t *standings_json(const stage *on)
{
    json_t *json = outcomes_json(on, 0), *shadows = json_object();
    for (size_t lane = 1; lane < on->plan->lane_count; lane++)
        json_object_set_new(shadows, on->plan->lanes[lane].settings.name, outcomes_json(on, lane));
    json_object_set_new(json, "never_retuning", outcomes_json(on, NEVER_RETUNING));
    json_object_set_new(json, "hindsight", outcomes_json(on, HINDSIGHT));
    json_object_set_new(json, "shadows", shadows);
    return json;
}

static void add_step(stage *on, bool timed)
{
    weir_score_kind kind = on->plan->lanes[0].settings.score_kind;
    json_t *step = standings_json(on);
    json_object_update_new(
        step, json_pack("{so sI so}", "time", weir_time_json(timed ? on->now.at[0] : WEIR_NO_TIME),
                        "events", (json_int_t)on->now.at[1] + 1, "threshold",
                        weir_figure(weir_lowest_score(kind, flags_typical, on))));
    json_array_append_new(on->steps, step);
}

static void explain(weir_history *history, const stage *on, const json_t *policy)
{
    const weir_settings *settings = &on->plan->lanes[0].settings;
    double change = on->outcomes[0].cost - on->outcomes[NEVER_RETUNING].cost;
    if (!settings->retune.length) {
        weir_history_note(history, "The policy never changes without --retune.");
    } else {
        if (settings->priced && change != 0)
            weir_history_note(history, "Retuning %s %.*f.", change < 0 ? "saved" : "lost",
                              WEIR_ROUNDED(fabs(change)));
        weir_history_note(history, "At the end, policy %u is %s: %s.", on->policies[0]->version,
                          weir_learner_state(on->learner),
                          json_string_value(json_object_get(policy, "reason")));
    }
    if (settings->priced && on->outcomes[0].cost < on->outcomes[HINDSIGHT].cost)
        weir_history_note(history,
                          "Hindsight is one fixed policy, so it can lose where scores drift.");
    if (settings->budget.share > 0 || settings->budget.period.length)
        weir_history_note(history, "Hindsight is not held to --budget.");
}

static json_t *findings_json(weir_history *history, const stage *on)
{
    json_t *stats = weir_learner_stats(on->learner), *policy = json_object_get(stats, "policy");
    json_t *json = standings_json(on);
    json_object_update_new(
        json,
        json_pack("{sI sO sO}", "labels", (json_int_t)on->labels, "policy", policy, "estimated",
                  json_object_get(json_object_get(stats, "total"), "estimated")));
    explain(history, on, policy);
    json_decref(stats);
    return json;
}

/* The run */

/* It has the mean costs of the positives. */
static weir_event typical_event(const weir_history *history)
{
    weir_event typical = {0}, event;
    double share = 1 / fmax((double)weir_history_positives(history), 1);
    for (size_t i = 0; i < history->count; i++) {
        if (history->rows[i].label != WEIR_POSITIVE)
            continue;
        weir_history_get(history, i, 0, &event);
        typical.costs.fp += share * event.costs.fp;
        typical.costs.fn += share * event.costs.fn;
        typical.costs.tp += share * event.costs.tp;
        typical.costs.tn += share * event.costs.tn;
    }
    return typical;
}

static void set_up(stage *on, weir_world world)
{
    const weir_plan *plan = on->plan;
    weir_examples *examples = weir_examples_new(on->history, 0);
    on->hindsight = weir_train_hindsight(examples);
    weir_examples_free(examples);

    weir_lane_start lanes[WEIR_MAX_LANES];
    weir_plan_starts(plan, lanes);
    on->learner = weir_learner_new(lanes, plan->lane_count, (weir_join_limits){0});
    take_policies(on);
    for (size_t lane = 0; lane < plan->lane_count; lane++)
        on->deciders[lane] = weir_decider_new(&plan->lanes[lane].settings);
    on->deciders[NEVER_RETUNING] = weir_decider_new(&plan->lanes[0].settings);
    on->post = weir_post_new(world);
    on->typical = typical_event(on->history);
}

static void play(stage *on)
{
    const weir_history *history = on->history;
    size_t first_timed = 0;
    while (first_timed < history->count && history->rows[first_timed].time == WEIR_NO_TIME)
        first_timed++;
    bool timed = first_timed < history->count;
    for (size_t row = 0; row < history->count; row++) {
        weir_time time = timed ? history->rows[row > first_timed ? row : first_timed].time : 0;
        on->now = (weir_clocks){{time, (int64_t)row}};
        deliver_labels(on);
        decide_row(on, row);
        if (row && (row + 1) * STEPS / history->count == row * STEPS / history->count)
            continue;
        add_step(on, timed);
        history->progress("replaying", (double)row / (double)history->count);
    }
}

json_t *weir_replay(weir_history *history, weir_world world, json_t *steps)
{
    stage on = {.history = history, .plan = history->plan, .steps = steps};
    set_up(&on, world);
    weir_log_mute(true);
    play(&on);
    weir_log_mute(false);
    json_t *findings = findings_json(history, &on);

    for (size_t i = 0; i < WEIR_COUNT(on.deciders); i++)
        weir_decider_free(on.deciders[i]);
    weir_policy_free(on.hindsight);
    weir_post_free(on.post);
    weir_learner_free(on.learner);
    return findings;
}
