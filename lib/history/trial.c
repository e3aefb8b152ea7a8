#include "history/trial.h"

#include "base/memory.h"
#include "policy/decider.h"

#include <math.h>
#include <stdlib.h>

const char *const weir_method_names[WEIR_METHOD_COUNT] = {"default", "cost", "threshold",
                                                          "calibrate"};

/* What was fitted without a fold, and how it did on that fold. */
typedef struct {
    weir_policy *policies[WEIR_METHOD_COUNT];
    weir_outcomes outcomes[WEIR_METHOD_COUNT];
} round_of;

typedef struct {
    const weir_examples *examples;
    weir_settings settings[WEIR_METHOD_COUNT];
    round_of rounds[WEIR_MAX_FOLDS + 1];
    size_t first, end; /* the folds that are scored */
} court;

weir_settings weir_method_settings(weir_method method, const weir_settings *settings)
{
    weir_settings own = *settings;
    if (method == WEIR_METHOD_DEFAULT)
        own.threshold = settings->score_kind == WEIR_SCORE_LOGIT ? 0 : 0.5;
    return own;
}

static void train_all(weir_lesson lesson, weir_policy *policies[WEIR_METHOD_COUNT])
{
    weir_policy *tuned[2];
    weir_train(lesson, tuned);
    policies[WEIR_METHOD_DEFAULT] = weir_policy_new();
    policies[WEIR_METHOD_COST] = weir_policy_new();
    policies[WEIR_METHOD_THRESHOLD] = tuned[WEIR_TUNER_THRESHOLD];
    policies[WEIR_METHOD_CALIBRATE] = tuned[WEIR_TUNER_CALIBRATE];
}

weir_policy *weir_method_policy(weir_method method, const weir_examples *examples)
{
    weir_policy *policies[WEIR_METHOD_COUNT];
    train_all((weir_lesson){.examples = examples, .held_out = WEIR_NO_FOLD}, policies);
    for (weir_method other = 0; other < WEIR_METHOD_COUNT; other++)
        if (other != method)
            weir_policy_free(policies[other]);
    return policies[method];
}

static void score_folds(court *all)
{
    const weir_history *history = all->examples->history;
    for (size_t i = 0; i < history->count; i++) {
        const weir_past *row = &history->rows[i];
        if (row->fold < all->first)
            continue;
        round_of *round = &all->rounds[row->fold];
        weir_event event;
        weir_history_get(history, i, all->examples->lane, &event);
        for (weir_method method = 0; method < WEIR_METHOD_COUNT; method++) {
            weir_verdict verdict =
                weir_judge(&all->settings[method], round->policies[method], &event);
            weir_outcomes_add(&round->outcomes[method], &event.costs, verdict.decision,
                              row->label == WEIR_POSITIVE, history->weights[row->side]);
        }
    }
}

static weir_spread spread_of(const court *all, const double *by_fold)
{
    double sum = 0, squares = 0, count = 0;
    for (size_t fold = all->first; fold < all->end; fold++)
        if (!isnan(by_fold[fold])) {
            sum += by_fold[fold];
            count++;
        }
    if (count == 0)
        return (weir_spread){NAN, NAN};
    for (size_t fold = all->first; fold < all->end; fold++)
        if (!isnan(by_fold[fold]))
            squares += pow(by_fold[fold] - sum / count, 2);
    return (weir_spread){sum / count, sqrt(squares / count)};
}

static weir_showing showing_of(const court *all, weir_method method)
{
    const weir_settings *settings = &all->settings[method];
    weir_showing showing = {.tried = method >= WEIR_METHOD_THRESHOLD ||
                                     (settings->score_kind != WEIR_SCORE_RAW &&
                                      (settings->priced || method == WEIR_METHOD_DEFAULT))};
    bool constrained = !isnan(settings->goal.min_recall) || !isnan(settings->goal.min_precision);
    showing.eligible = showing.tried && (method >= WEIR_METHOD_THRESHOLD || !constrained);
    double by_fold[WEIR_MAX_FOLDS + 1];
    for (weir_measure measure = 0; measure < WEIR_MEASURE_COUNT; measure++) {
        for (size_t fold = all->first; fold < all->end; fold++)
            by_fold[fold] = weir_outcomes_measure(&all->rounds[fold].outcomes[method], measure,
                                                  settings->priced);
        showing.measures[measure] = spread_of(all, by_fold);
    }
    for (size_t fold = all->first; fold < all->end; fold++)
        by_fold[fold] = weir_policy_threshold(all->rounds[fold].policies[method], settings);
    showing.threshold = spread_of(all, by_fold);
    return showing;
}

static void rate_scores(const court *all, weir_trial *trial)
{
    weir_quality folds[WEIR_MAX_FOLDS + 1];
    double auc[WEIR_MAX_FOLDS + 1], precision[WEIR_MAX_FOLDS + 1], brier[WEIR_MAX_FOLDS + 1];
    weir_quality_by_fold(all->examples, folds);
    for (size_t fold = all->first; fold < all->end; fold++) {
        auc[fold] = folds[fold].auc;
        precision[fold] = folds[fold].average_precision;
        brier[fold] = folds[fold].brier;
    }
    trial->auc = spread_of(all, auc);
    trial->average_precision = spread_of(all, precision);
    trial->brier = spread_of(all, brier);
    trial->bias = weir_quality_bias(all->examples);
}

static void cut_all_rows(const weir_examples *examples, weir_trial *trial)
{
    const weir_history *history = examples->history;
    trial->cut = weir_train_cut(examples);
    size_t lowest = examples->count;
    while (lowest && examples->items[lowest - 1].base >= trial->cut.base)
        lowest--;
    trial->cut_score =
        lowest < examples->count ? weir_example_score(examples, &examples->items[lowest]) : NAN;
    for (size_t i = 0; i < history->count; i++) {
        const weir_past *row = &history->rows[i];
        weir_event event;
        weir_history_get(history, i, examples->lane, &event);
        weir_outcomes_add(&trial->cut_outcomes, &event.costs, event.base >= trial->cut.base,
                          row->label == WEIR_POSITIVE, history->weights[row->side]);
    }
}

/* As weir_best_cut reads a goal. */
static weir_measure aim_of(weir_goal goal, bool priced)
{
    if (goal.objective != WEIR_OBJECTIVE_COST)
        return goal.objective == WEIR_OBJECTIVE_F1 ? WEIR_MEASURE_F1
                                                   : WEIR_MEASURE_BALANCED_ACCURACY;
    if (priced)
        return WEIR_MEASURE_COST;
    if (!isnan(goal.min_recall))
        return WEIR_MEASURE_PRECISION;
    return isnan(goal.min_precision) ? WEIR_MEASURE_BALANCED_ACCURACY : WEIR_MEASURE_RECALL;
}

/* Of equals, and where nothing could be measured, the one that comes first here. */
static weir_method best_of(const weir_trial *trial, const weir_settings *settings)
{
    static const weir_method by_costs[] = {WEIR_METHOD_COST, WEIR_METHOD_CALIBRATE,
                                           WEIR_METHOD_THRESHOLD, WEIR_METHOD_DEFAULT};
    static const weir_method by_cut[] = {WEIR_METHOD_THRESHOLD, WEIR_METHOD_CALIBRATE,
                                         WEIR_METHOD_COST, WEIR_METHOD_DEFAULT};
    const weir_method *order =
        weir_goal_needs_cut(settings->goal, settings->priced) ? by_cut : by_costs;
    double sign = trial->aim == WEIR_MEASURE_COST ? -1 : 1, most = NAN;
    weir_method best = WEIR_METHOD_COUNT;
    for (size_t i = 0; i < WEIR_METHOD_COUNT; i++) {
        const weir_showing *showing = &trial->methods[order[i]];
        double merit = sign * showing->measures[trial->aim].mean;
        if (showing->eligible && (best == WEIR_METHOD_COUNT || merit > most)) {
            best = order[i];
            most = merit;
        }
    }
    return best;
}

weir_trial weir_trial_run(const weir_examples *examples, weir_folds folds)
{
    const weir_history *history = examples->history;
    const weir_settings *settings = examples->settings;
    court *all = weir_alloc(1, sizeof *all);
    all->examples = examples;
    all->first = folds.forwards;
    all->end = folds.count;
    for (weir_method method = 0; method < WEIR_METHOD_COUNT; method++)
        all->settings[method] = weir_method_settings(method, settings);
    for (size_t fold = all->first; fold < all->end; fold++) {
        history->progress("fitting", (double)fold / (double)all->end);
        train_all((weir_lesson){examples, folds, (unsigned)fold}, all->rounds[fold].policies);
    }
    history->progress("scoring", NAN);
    if (folds.count)
        score_folds(all);

    weir_trial trial = {.aim = aim_of(settings->goal, settings->priced)};
    for (weir_method method = 0; method < WEIR_METHOD_COUNT; method++) {
        trial.methods[method] = showing_of(all, method);
        for (size_t fold = all->first; fold < all->end; fold++)
            weir_policy_free(all->rounds[fold].policies[method]);
    }
    rate_scores(all, &trial);
    free(all);
    cut_all_rows(examples, &trial);
    size_t positives = weir_history_positives(history);
    trial.best =
        positives && positives < history->count ? best_of(&trial, settings) : WEIR_METHOD_COUNT;
    return trial;
}

bool weir_spreads_overlap(weir_spread a, weir_spread b)
{
    return a.mean == b.mean || fabs(a.mean - b.mean) < fmax(a.sd, b.sd);
}
