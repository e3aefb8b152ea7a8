/* weir replay: what the live loop would have cost on labelled history. */
#include "history/replay.h"
#include "base/log.h"
#include "base/memory.h"
#include "commands.h"
#include "history/page.h"
#include "logger.h"

static weir_world world_of(const weir_options *options, bool timed)
{
    weir_world world = {.feedback = (weir_feedback)options->feedback,
                        .delay = options->feedback_delay,
                        .as_recorded = timed && !options->feedback_delay.length,
                        .review = options->review_delay,
                        .horizon = options->horizon};
    if (!world.delay.length)
        world.delay = options->label_delay;
    if (!world.delay.length)
        world.delay = (weir_span){options->horizon.length / 3, options->horizon.in_events};
    if (!world.review.length && world.feedback == WEIR_FEEDBACK_CHARGEBACKS)
        world.review = timed ? (weir_span){WEIR_HOUR, false} : (weir_span){1, true};
    return world;
}

/* Without times, no duration ever passes. */
static bool check_untimed(const weir_plan *plan, weir_world world, weir_error *error)
{
    for (size_t lane = 0; lane < plan->lane_count; lane++) {
        const weir_settings *settings = &plan->lanes[lane].settings;
        const weir_span spans[] = {settings->horizon, settings->retune, settings->budget.period,
                                   world.delay, world.review};
        for (size_t i = 0; i < WEIR_COUNT(spans); i++)
            if (spans[i].length && !spans[i].in_events)
                return weir_fail(
                    error, WEIR_BAD_USAGE,
                    "events have no times; name their field with --time-field, or give "
                    "--horizon and every other span in events, as in 5000ev");
    }
    return true;
}

/* The delays are assumed unless history has them, so the user is told. */
static void note_delays(weir_history *history, weir_world world)
{
    size_t recorded = 0;
    for (size_t i = 0; world.as_recorded && i < history->count; i++)
        recorded += history->rows[i].labelled_at != WEIR_NO_TIME;
    char delay[WEIR_TIME_SIZE];
    weir_span_format(world.delay, delay);
    if (recorded)
        weir_history_note(history, "Labels came when history says they did.");
    else if (world.feedback == WEIR_FEEDBACK_ALL)
        weir_history_note(history, "Each label took %s (--feedback-delay).", delay);
    else
        weir_history_note(history, "Reports of passed positives took about %s (--feedback-delay).",
                          delay);
}

static void add_row(weir_report *table, const json_t *outcomes, int decimals)
{
    weir_study_cell(table, json_object_get(outcomes, "cost"), decimals);
    weir_study_cell(table, json_object_get(outcomes, "flagged"), 0);
    weir_study_cell(table, json_object_get(outcomes, "recall"), 3);
    weir_study_cell(table, json_object_get(outcomes, "precision"), 3);
    weir_study_cell(table, json_object_get(outcomes, "balanced_accuracy"), 3);
}

static bool print_table(json_t *findings, weir_error *error)
{
    static const char *const headings[] = {"policy", "true cost", "flagged",
                                           "recall", "precision", "balanced acc."};
    int decimals = weir_decimals(json_number_value(json_object_get(findings, "cost")));
    weir_report table = {.alignment = "lrrrrr"};
    for (size_t i = 0; i < WEIR_COUNT(headings); i++)
        weir_report_cell(&table, "%s", headings[i]);
    weir_report_cell(&table, "as replayed");
    add_row(&table, findings, decimals);
    weir_report_cell(&table, "never retuning");
    add_row(&table, json_object_get(findings, "never_retuning"), decimals);
    weir_report_cell(&table, "best in hindsight");
    add_row(&table, json_object_get(findings, "hindsight"), decimals);
    const char *name;
    json_t *shadow;
    json_object_foreach(json_object_get(findings, "shadows"), name, shadow)
    {
        weir_report_cell(&table, "shadow %s", name);
        add_row(&table, shadow, decimals);
    }
    return weir_report_print(&table, error);
}

static bool print(const weir_study *study, json_t *findings, weir_error *error)
{
    if (study->options->json)
        return weir_report_json(json_incref(findings), error);
    return weir_study_print(error, "%zu rows, %zu positive; %lld labels came back\n\n",
                            study->history->count, weir_history_positives(study->history),
                            json_integer_value(json_object_get(findings, "labels"))) &&
           print_table(findings, error) && weir_study_print_notes(study, error);
}

static bool replay(const weir_study *study, weir_error *error)
{
    weir_history *history = study->history;
    bool timed = weir_history_end(history) != WEIR_NO_TIME;
    weir_world world = world_of(study->options, timed);
    if (!timed && !check_untimed(study->plan, world, error))
        return false;
    weir_history_sort(history);
    note_delays(history, world);

    json_t *findings = weir_study_findings(study), *steps = json_array();
    json_object_update_new(findings, weir_replay(history, world, steps));
    json_object_set(findings, "notes", history->notes);
    weir_logger_progress(NULL, 0);
    bool good =
        (!study->options->report || weir_write_page(study, findings, json_incref(steps), error)) &&
        print(study, findings, error);
    json_decref(steps);
    json_decref(findings);
    return good;
}

bool weir_replay_command(const weir_options *options, weir_error *error)
{
    if (options->review_delay.length && options->feedback == WEIR_FEEDBACK_BLOCKED)
        weir_log(WEIR_LOG_WARNING, "--review-delay has no effect with --feedback blocked");
    weir_study study;
    bool good = weir_study_open(&study, options, error) && replay(&study, error) &&
                weir_study_verdict(&study, error);
    weir_study_close(&study);
    return good;
}
