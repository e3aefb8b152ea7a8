#include "history/findings.h"

#include "base/memory.h"
#include "base/number.h"
#include "learner/report.h"

#include <math.h>

static const char *const aim_words[WEIR_MEASURE_COUNT] = {"cost", "recall", "precision",
                                                          "balanced accuracy", "F1"};

static json_t *spread_json(weir_spread spread)
{
    return json_pack("{so so}", "mean", weir_figure(spread.mean), "sd", weir_figure(spread.sd));
}

static json_t *showing_json(const weir_showing *showing)
{
    json_t *json = json_object();
    for (weir_measure measure = 0; measure < WEIR_MEASURE_COUNT; measure++)
        json_object_set_new(json, weir_measure_names[measure],
                            spread_json(showing->measures[measure]));
    json_object_set_new(json, "threshold", spread_json(showing->threshold));
    return json;
}

static weir_spread merit_of(const weir_trial *trial, weir_method method)
{
    return method == WEIR_METHOD_COUNT ? (weir_spread){NAN, NAN}
                                       : trial->methods[method].measures[trial->aim];
}

static bool is_close(const weir_trial *trial, weir_method method)
{
    return method != trial->best && trial->methods[method].eligible &&
           weir_spreads_overlap(merit_of(trial, method), merit_of(trial, trial->best));
}

/* The --class-weight that would make the scores add up to the positives. */
static double class_weight_of(const weir_trial *trial, const weir_examples *examples)
{
    return trial->bias.weight * examples->settings->class_weight;
}

static const char *field_of(const weir_examples *examples)
{
    const weir_plan *plan = examples->history->plan;
    return plan->events.shape.fields.items[plan->lanes[examples->lane].score_slot].name;
}

json_t *weir_findings_json(const weir_trial *trial, const weir_examples *examples)
{
    json_t *methods = json_object(), *close = json_array();
    for (weir_method method = 0; method < WEIR_METHOD_COUNT; method++) {
        if (trial->methods[method].tried)
            json_object_set_new(methods, weir_method_names[method],
                                showing_json(&trial->methods[method]));
        if (is_close(trial, method))
            json_array_append_new(close, json_string(weir_method_names[method]));
    }
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"field", weir_text_json(field_of(examples))},
        {"auc", spread_json(trial->auc)},
        {"average_precision", spread_json(trial->average_precision)},
        {"brier", spread_json(trial->brier)},
        {"class_weight", weir_figure(class_weight_of(trial, examples))},
        {"objective", json_string(weir_measure_names[trial->aim])},
        {"recommended", trial->best == WEIR_METHOD_COUNT
                            ? json_null()
                            : json_string(weir_method_names[trial->best])},
        {"within_noise", close},
        {"best_threshold", weir_figure(trial->cut_score)},
        {"best_threshold_cost",
         weir_figure(weir_outcomes_measure(&trial->cut_outcomes, WEIR_MEASURE_COST,
                                           examples->settings->priced))},
        {"methods", methods},
    };
    json_t *json = json_object();
    for (size_t i = 0; i < WEIR_COUNT(members); i++)
        json_object_set_new(json, members[i].key, members[i].value);
    return json;
}

static void explain_best(weir_history *history, const weir_trial *trial)
{
    const char *name = weir_method_names[trial->best];
    weir_spread best = merit_of(trial, trial->best);
    if (isnan(best.mean)) {
        weir_history_note(history, "Recommended, though nothing could test it: %s.", name);
        return;
    }
    weir_history_note(history, "Recommended: %s, with the best %s (%.*f a fold).", name,
                      aim_words[trial->aim], WEIR_ROUNDED(best.mean));
    weir_buffer close = {0};
    for (weir_method method = 0; method < WEIR_METHOD_COUNT; method++)
        if (is_close(trial, method))
            weir_buffer_printf(&close, "%s%s", close.size ? " or " : "", weir_method_names[method]);
    if (close.size)
        weir_history_note(history,
                          "It differs from %s by less than their spread, which may be noise.",
                          weir_buffer_string(&close));
    weir_buffer_free(&close);
}

static void explain_cut(weir_history *history, const weir_trial *trial,
                        const weir_examples *examples)
{
    const weir_settings *settings = examples->settings;
    weir_buffer cut = {0};
    char score[WEIR_NUMBER_SIZE];
    if (isnan(trial->cut_score)) {
        weir_buffer_printf(&cut, "flags nothing");
    } else {
        weir_number_format(trial->cut_score, score);
        weir_buffer_printf(&cut, "flags from %s %s",
                           isnan(settings->class_weight) ? "probability" : "score", score);
    }
    if (settings->priced)
        weir_buffer_printf(&cut, ", and costs %.*f", WEIR_ROUNDED(trial->cut_outcomes.cost));
    weir_history_note(history, "On all rows, the best single cut %s.", weir_buffer_string(&cut));
    weir_buffer_free(&cut);
    if (!trial->cut.meets)
        weir_history_note(history,
                          "No cut meets --min-recall and --min-precision. The closest has recall "
                          "%.3f and precision %.3f.",
                          trial->cut.recall, trial->cut.precision);
}

/* Only a bias that is both large and beyond chance is worth a sentence. */
static void explain_bias(weir_history *history, const weir_trial *trial,
                         const weir_examples *examples)
{
    weir_bias bias = trial->bias;
    double size = fabs(log(bias.weight));
    if (!(size > log(1.25) && size > 3 / sqrt(bias.seen)))
        return;
    weir_buffer advice = {0};
    if (!isnan(examples->settings->class_weight))
        weir_buffer_printf(&advice, ", as --class-weight %.3g would explain",
                           class_weight_of(trial, examples));
    weir_history_note(history, "%s expects %.0f positives where there are %.0f%s.",
                      field_of(examples), bias.expected, bias.seen, weir_buffer_string(&advice));
    weir_buffer_free(&advice);
}

static void explain_scores(weir_history *history, const weir_examples *examples)
{
    if (examples->count > 1 && examples->items[0].rank == examples->items[examples->count - 1].rank)
        weir_history_note(history,
                          "%s is the same in every row, so a cut can only flag all or none.",
                          field_of(examples));
}

void weir_findings_explain(weir_history *history, const weir_trial *trial,
                           const weir_examples *examples)
{
    if (trial->best == WEIR_METHOD_COUNT)
        weir_history_note(history,
                          "Every label is %s, so there is nothing to learn; see --positive and "
                          "--negative.",
                          examples->items[0].positive ? "positive" : "negative");
    else
        explain_best(history, trial);
    explain_cut(history, trial, examples);
    explain_scores(history, examples);
    if (trial->auc.mean + trial->auc.sd < 0.5)
        weir_history_note(history, "Low scores are the likelier positives, but weir flags high "
                                   "ones: is the score that of the other class?");
    explain_bias(history, trial, examples);
    if (examples->strata.models_overflowed)
        weir_history_note(history, "Only the first %d values of --model-field get a rule.",
                          WEIR_MAX_MODELS);
}

void weir_findings_compare(weir_history *history, const weir_trial *first, const weir_trial *other,
                           const weir_examples *examples)
{
    weir_spread own = merit_of(other, other->best), theirs = merit_of(first, first->best);
    if (!isnan(own.mean) && !isnan(other->auc.mean)) {
        bool ranks_better = other->auc.mean > first->auc.mean;
        bool does_better = (own.mean < theirs.mean) == (first->aim == WEIR_MEASURE_COST);
        weir_history_note(history, "%s ranks %s by ROC-AUC, and its best %s (%.*f) is %s.",
                          field_of(examples),
                          weir_spreads_overlap(other->auc, first->auc) ? "about as well"
                          : ranks_better                               ? "better"
                                                                       : "worse",
                          aim_words[first->aim], WEIR_ROUNDED(own.mean),
                          weir_spreads_overlap(own, theirs) ? "within the spread"
                          : does_better                     ? "better"
                                                            : "worse");
    }
    explain_scores(history, examples);
    explain_bias(history, other, examples);
}
