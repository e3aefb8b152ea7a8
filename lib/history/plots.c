#include "history/plots.h"

#include "history/outcomes.h"
#include "history/trial.h"
#include "learner/report.h"

#include <math.h>

#define RECALL_STEPS 200
#define MOST_GROUPS 40
#define LEAST_POSITIVES 8 /* of a group, or its rate says little */
#define MOST_DOTS 500     /* of each class */

static weir_event event_of(const weir_examples *examples, const weir_example *item)
{
    weir_event event;
    weir_history_get(examples->history, item->row, examples->lane, &event);
    return event;
}

static weir_outcomes pass_all(const weir_examples *examples)
{
    const weir_history *history = examples->history;
    weir_outcomes outcomes = {0};
    for (size_t i = 0; i < history->count; i++) {
        weir_event event;
        weir_history_get(history, i, examples->lane, &event);
        weir_outcomes_add(&outcomes, &event.costs, WEIR_PASS,
                          history->rows[i].label == WEIR_POSITIVE,
                          history->weights[history->rows[i].side]);
    }
    return outcomes;
}

static json_t *cut_json(const weir_examples *examples, const weir_example *item,
                        const weir_outcomes *outcomes, const weir_rule *rule)
{
    bool raw = examples->settings->score_kind == WEIR_SCORE_RAW;
    json_t *json = weir_outcomes_json(outcomes, examples->settings->priced);
    json_object_update_new(
        json, json_pack("{sf so so}", "score", weir_example_score(examples, item), "base",
                        weir_figure(raw ? NAN : item->base), "probability",
                        weir_figure(rule ? weir_curve_at(&rule->curve, item->base) : NAN)));
    return json;
}

/* It only rises as the cut falls: with the recall, the logit of the share flagged and the score's.
 */
static unsigned stage_of(const weir_examples *examples, size_t lowest,
                         const weir_outcomes *outcomes)
{
    double recall = weir_outcomes_measure(outcomes, WEIR_MEASURE_RECALL, false);
    double flagged = 1 - (double)lowest / (double)examples->count;
    unsigned stage = (unsigned)(fmax(recall, 0) * RECALL_STEPS) + weir_probability_bin(flagged) / 4;
    if (examples->settings->score_kind != WEIR_SCORE_RAW)
        stage += (WEIR_BINS - weir_probability_bin(examples->items[lowest].base)) / 4;
    return stage;
}

static json_t *cuts_json(const weir_examples *examples, double best_cut)
{
    weir_policy *policy = weir_method_policy(WEIR_METHOD_CALIBRATE, examples);
    const weir_rule *rule = examples->strata.model_count == 1
                                ? weir_policy_rule(policy, examples->strata.models[0].id, 0)
                                : NULL;
    weir_outcomes outcomes = pass_all(examples);
    json_t *cuts = json_array();
    unsigned drawn = 0;
    for (size_t i = examples->count; i-- > 0;) {
        const weir_example *item = &examples->items[i];
        double weight = weir_example_weight(examples, item);
        outcomes.counts[WEIR_PASS][item->positive] -= weight;
        outcomes.counts[WEIR_FLAG][item->positive] += weight;
        outcomes.cost -= weight * item->saving;
        if (i && item[-1].base == item->base)
            continue;
        unsigned stage = stage_of(examples, i, &outcomes);
        if (stage > drawn || i == 0 || item->base == best_cut)
            json_array_append_new(cuts, cut_json(examples, item, &outcomes, rule));
        drawn = stage > drawn ? stage : drawn;
    }
    weir_policy_free(policy);
    return cuts;
}

static json_t *reliability_json(const weir_examples *examples)
{
    double enough =
        fmax((double)weir_history_positives(examples->history) / MOST_GROUPS, LEAST_POSITIVES);
    double score = 0, events = 0, positives = 0;
    json_t *groups = json_array();
    for (size_t i = 0; i < examples->count; i++) {
        const weir_example *item = &examples->items[i];
        double weight = weir_example_weight(examples, item);
        events += weight;
        positives += weight * item->positive;
        score += (weir_example_score(examples, item) - score) * (weight / events);
        if (i + 1 < examples->count && (positives < enough || item[1].rank == item->rank))
            continue;
        json_array_append_new(groups, json_pack("{so sf sf}", "score", weir_figure(score), "events",
                                                events, "positives", positives));
        score = events = positives = 0;
    }
    return groups;
}

static bool only_misses_vary(const weir_lane *lane)
{
    for (size_t cell = 0; cell < WEIR_COST_COUNT; cell++)
        if (cell != WEIR_COST_FN && !weir_expr_constant(lane->costs[cell], &(double){0}))
            return false;
    return true;
}

static json_t *dots_json(const weir_examples *examples, bool positive, bool alone)
{
    size_t positives = weir_history_positives(examples->history), nth = 0;
    size_t stride = (positive ? positives : examples->count - positives) / MOST_DOTS + 1;
    json_t *dots = json_array();
    for (const weir_example *item = examples->items; item < examples->items + examples->count;
         item++) {
        if (item->positive != positive || nth++ % stride != stride / 2)
            continue;
        weir_costs costs = event_of(examples, item).costs;
        double stake = alone ? costs.fn : (costs.fn - costs.tp) / (costs.fp - costs.tn);
        json_array_append_new(
            dots, json_pack("[fo]", weir_example_score(examples, item), weir_figure(stake)));
    }
    return dots;
}

static json_t *stakes_json(const weir_examples *examples)
{
    const weir_settings *settings = examples->settings;
    if (!settings->priced || settings->constant_costs)
        return json_null();
    bool alone = only_misses_vary(&examples->history->plan->lanes[examples->lane]);
    return json_pack(
        "{sb so so so so}", "alone", alone, "fee", weir_figure(alone ? settings->costs.tp : 0),
        "loss", weir_figure(alone ? settings->costs.fp - settings->costs.tn : 1), "positives",
        dots_json(examples, true, alone), "negatives", dots_json(examples, false, alone));
}

json_t *weir_plots_json(const weir_examples *examples, double best_cut)
{
    examples->history->progress("drawing", NAN);
    return json_pack("{so so so}", "cuts", cuts_json(examples, best_cut), "reliability",
                     reliability_json(examples), "stakes", stakes_json(examples));
}
