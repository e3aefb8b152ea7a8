/* weir tune: cross-validates the ways of deciding on labelled history, and saves the best. */
#include "base/memory.h"
#include "base/number.h"
#include "commands.h"
#include "history/findings.h"
#include "history/page.h"
#include "history/plots.h"
#include "logger.h"
#include "policy_file.h"

#include <math.h>

static bool check_options(const weir_options *options, weir_error *error)
{
    if (options->fold_field && (options->by_time || WEIR_GIVEN(options, folds)))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "--fold-field makes the folds, so it cannot go with --folds or --by-time");
    if (WEIR_GIVEN(options, objective) && options->objective == WEIR_OBJECTIVE_COST &&
        !options->cost_fp)
        return weir_fail(error, WEIR_BAD_USAGE, "--objective cost needs --cost-fp and --cost-fn");
    return true;
}

static weir_folds split(const weir_study *study)
{
    const weir_options *options = study->options;
    if (options->fold_field)
        return weir_folds_as_read(study->history);
    return (options->by_time ? weir_folds_by_time : weir_folds_stratify)(study->history,
                                                                         (size_t)options->folds);
}

/* Saving */

static bool save(const weir_study *study, const weir_trial *trial, const weir_examples *examples,
                 weir_error *error)
{
    weir_options options = *study->options;
    weir_method method = trial->best;
    if (method == WEIR_METHOD_COUNT)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "there is no policy to save, as history has labels of only one class");
    if (WEIR_GIVEN(&options, tuner))
        method =
            options.tuner == WEIR_TUNER_THRESHOLD ? WEIR_METHOD_THRESHOLD : WEIR_METHOD_CALIBRATE;
    char cut[WEIR_NUMBER_SIZE], *words[] = {cut};
    if (method == WEIR_METHOD_DEFAULT) {
        weir_number_format(weir_method_settings(method, examples->settings).threshold, cut);
        options.given[WEIR_OPTION_threshold].words = (weir_strings){words, 1};
    }

    weir_policy *policy = weir_method_policy(method, examples);
    policy->evidence = weir_study_findings(study);
    json_object_set_new(policy->evidence, "method", json_string(weir_method_names[method]));
    bool good = weir_policy_file_save(options.save, &options, policy, error);
    weir_policy_free(policy);
    if (good)
        weir_history_note(study->history, "Saved %s, fitted on all rows, in %s.",
                          weir_method_names[method], options.save);
    return good;
}

/* Printing */

static const json_t *figure_of(const json_t *model, weir_method method, const char *key)
{
    const json_t *methods = json_object_get(model, "methods");
    return json_object_get(json_object_get(methods, weir_method_names[method]), key);
}

/* Enough for four figures of the least in a column. */
static int decimals_of(const json_t *model, const char *key)
{
    double least = NAN;
    for (weir_method method = 0; method < WEIR_METHOD_COUNT; method++) {
        double mean = json_number_value(json_object_get(figure_of(model, method, key), "mean"));
        least = fmin(least, mean == 0 ? NAN : fabs(mean));
    }
    return isnan(least) ? 0 : weir_decimals(least);
}

static bool print_methods(const json_t *model, const weir_settings *settings, weir_error *error)
{
    const struct {
        const char *key, *heading;
        int decimals;
        bool shown;
    } columns[] = {
        {"cost", "cost", decimals_of(model, "cost"), settings->priced},
        {"recall", "recall", 3, true},
        {"precision", "precision", 3, true},
        {"balanced_accuracy", "balanced acc.", 3, true},
        {"f1", "F1", 3, settings->goal.objective == WEIR_OBJECTIVE_F1},
        {"threshold", "threshold", (int)fmax(decimals_of(model, "threshold") - 1, 0), true},
    };
    char alignment[WEIR_COUNT(columns) + 2] = "l";
    weir_report table = {.alignment = alignment};
    weir_report_cell(&table, "method");
    for (size_t i = 0; i < WEIR_COUNT(columns); i++)
        if (columns[i].shown) {
            alignment[strlen(alignment)] = 'r';
            weir_report_cell(&table, "%s", columns[i].heading);
        }
    for (weir_method method = 0; method < WEIR_METHOD_COUNT; method++) {
        if (!figure_of(model, method, "recall"))
            continue;
        weir_report_cell(&table, "%s", weir_method_names[method]);
        for (size_t i = 0; i < WEIR_COUNT(columns); i++)
            if (columns[i].shown)
                weir_study_cell(&table, figure_of(model, method, columns[i].key),
                                columns[i].decimals);
    }
    return weir_report_print(&table, error);
}

static bool print_title(const char *field, weir_error *error)
{
    weir_report lines = {.alignment = "l"};
    weir_report_cell(&lines, "%s", "");
    weir_report_cell(&lines, "With %s:", field);
    return weir_report_print(&lines, error);
}

static void add_scores(weir_report *table, const json_t *model)
{
    weir_report_cell(table, "%s", json_string_value(json_object_get(model, "field")));
    weir_study_cell(table, json_object_get(model, "auc"), 4);
    weir_study_cell(table, json_object_get(model, "average_precision"), 4);
    weir_study_cell(table, json_object_get(model, "brier"), 5);
}

static bool print_models(const weir_study *study, json_t *findings, weir_error *error)
{
    const weir_settings *settings = &study->plan->lanes[0].settings;
    json_t *others = json_object_get(findings, "compare"), *other;
    const char *field;
    bool good = weir_study_print(error, "\n") && print_methods(findings, settings, error);
    json_object_foreach(others, field, other)
    {
        good = good && print_title(field, error) && print_methods(other, settings, error);
    }
    if (!good || !weir_study_print(error, "\n"))
        return false;

    static const char *const headings[] = {"scores", "ROC-AUC", "avg. precision", "Brier"};
    weir_report table = {.alignment = "lrrr"};
    for (size_t i = 0; i < WEIR_COUNT(headings); i++)
        weir_report_cell(&table, "%s", headings[i]);
    add_scores(&table, findings);
    json_object_foreach(others, field, other)
    {
        add_scores(&table, other);
    }
    return weir_report_print(&table, error);
}

static bool print(const weir_study *study, json_t *findings, weir_error *error)
{
    weir_logger_progress(NULL, 0);
    if (study->options->json)
        return weir_report_json(json_incref(findings), error);
    json_int_t folds = json_integer_value(json_object_get(findings, "folds"));
    return weir_study_print(error, "%zu rows, %zu positive", study->history->count,
                            weir_history_positives(study->history)) &&
           (folds ? weir_study_print(error, "; mean ± sd over %lld folds\n", folds) &&
                        print_models(study, findings, error)
                  : weir_study_print(error, "\n")) &&
           weir_study_print_notes(study, error);
}

/* The work */

static json_t *compare(const weir_study *study, weir_folds folds, const weir_trial *first)
{
    json_t *others = json_object();
    for (size_t lane = 1; lane < study->plan->lane_count; lane++) {
        weir_examples *examples = weir_examples_new(study->history, lane);
        weir_trial trial = weir_trial_run(examples, folds);
        json_t *other = weir_findings_json(&trial, examples);
        json_object_set_new(others, json_string_value(json_object_get(other, "field")), other);
        weir_findings_compare(study->history, first, &trial, examples);
        weir_examples_free(examples);
    }
    return others;
}

static bool tune(const weir_study *study, weir_error *error)
{
    weir_folds folds = split(study);
    weir_examples *examples = weir_examples_new(study->history, 0);
    weir_trial trial = weir_trial_run(examples, folds);
    weir_findings_explain(study->history, &trial, examples);

    json_t *findings = weir_study_findings(study);
    json_object_set_new(findings, "folds", json_integer((json_int_t)folds.count - folds.forwards));
    json_object_update_new(findings, weir_findings_json(&trial, examples));
    json_object_set_new(findings, "compare", compare(study, folds, &trial));
    json_object_set(findings, "notes", study->history->notes);

    const weir_options *options = study->options;
    bool good =
        (!options->save || save(study, &trial, examples, error)) &&
        (!options->report ||
         weir_write_page(study, findings, weir_plots_json(examples, trial.cut.base), error)) &&
        print(study, findings, error);
    json_decref(findings);
    weir_examples_free(examples);
    return good;
}

bool weir_tune_command(const weir_options *options, weir_error *error)
{
    weir_study study = {0};
    bool good = check_options(options, error) && weir_study_open(&study, options, error) &&
                tune(&study, error) && weir_study_verdict(&study, error);
    weir_study_close(&study);
    return good;
}
