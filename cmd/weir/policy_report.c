#include "policy_report.h"

#include "base/memory.h"
#include "files.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define SHOWN_KNOTS 12 /* of each curve in a table; --json has them all */

static json_int_t sum_over_fits(const weir_policy *policy, const char *key)
{
    const json_t *fits = json_object_get(policy->evidence, "fits");
    json_int_t sum = 0;
    for (size_t i = 0; i < json_array_size(fits); i++)
        sum += json_integer_value(json_object_get(json_array_get(fits, i), key));
    return sum;
}

json_t *weir_policy_summary(const weir_policy *policy, const json_t *current)
{
    const json_t *version = json_object_get(current, "version");
    bool in_force = version && json_integer_value(version) == policy->version;
    char time[WEIR_TIME_SIZE];
    return weir_must(json_pack(
        "{sI ss? sb sO? sI sI sO?}", "version", (json_int_t)policy->version, "time",
        policy->time == WEIR_NO_TIME ? NULL : weir_time_format(policy->time, time), "in_force",
        in_force, "threshold", json_object_get(in_force ? current : policy->evidence, "threshold"),
        "positives", sum_over_fits(policy, "positives"), "negatives",
        sum_over_fits(policy, "negatives"), "evidence", policy->evidence));
}

static void add_value(weir_report *report, const json_t *value)
{
    if (json_is_string(value)) {
        weir_report_cell(report, "%s", json_string_value(value));
    } else if (json_is_real(value)) {
        weir_report_cell(report, "%.4g", json_real_value(value));
    } else if (!value || json_is_null(value)) {
        weir_report_cell(report, "-");
    } else {
        char *text = weir_must(json_dumps(value, JSON_ENCODE_ANY));
        weir_report_cell(report, "%s", text);
        free(text);
    }
}

/* Prints a row for each of these keys that has a value. */
static bool print_facts(const json_t *object, const char *const *keys, size_t count,
                        weir_error *error)
{
    weir_report report = {.alignment = "ll"};
    for (size_t i = 0; i < count; i++) {
        const json_t *value = json_object_get(object, keys[i]);
        if (value && !json_is_null(value)) {
            weir_report_cell(&report, "%s", keys[i]);
            add_value(&report, value);
        }
    }
    return weir_report_print(&report, error);
}

static bool print_current(const json_t *status, weir_error *error)
{
    static const char *const keys[] = {"version", "state", "reason", "threshold"};
    return print_facts(json_object_get(status, "policy"), keys, WEIR_COUNT(keys), error);
}

bool weir_print_history(json_t *status, bool as_json, weir_error *error)
{
    if (as_json)
        return weir_report_json(json_incref(status), error);
    static const char *const keys[] = {"version", "time", "threshold", "positives", "negatives"};
    weir_report report = {.alignment = "lrlrrr"};
    weir_report_cell(&report, " ");
    for (size_t i = 0; i < WEIR_COUNT(keys); i++)
        weir_report_cell(&report, "%s", keys[i]);
    const json_t *versions = json_object_get(status, "versions");
    for (size_t row = 0; row < json_array_size(versions); row++) {
        const json_t *summary = json_array_get(versions, row);
        weir_report_cell(&report, "%s",
                         json_is_true(json_object_get(summary, "in_force")) ? "*" : " ");
        for (size_t i = 0; i < WEIR_COUNT(keys); i++)
            add_value(&report, json_object_get(summary, keys[i]));
    }
    bool waiting = json_integer_value(json_object_get(status, "waiting")) > 0;
    return weir_report_print(&report, error) && weir_print(WEIR_TEXT("\n"), error) &&
           print_current(status, error) &&
           (!waiting ||
            weir_print(WEIR_TEXT("A command waits for weir to run on this folder.\n"), error));
}

static void add_rule_row(weir_report *report, const weir_rule *rule, double base)
{
    const uint64_t hashes[] = {rule->model, rule->segment};
    for (size_t i = 0; i < WEIR_COUNT(hashes); i++)
        weir_report_cell(report, hashes[i] ? "%" PRIx64 : "all", hashes[i]);
    weir_report_cell(report, "%.4g", base);
}

static bool print_rules(const weir_policy *policy, weir_error *error)
{
    if (!policy->rule_count)
        return weir_print(
            WEIR_TEXT("It decides by --threshold, or else by the costs at each score.\n"), error);
    static const char *const titles[] = {"model", "segment", "starting probability", "learned"};
    weir_report report = {.alignment = "llrr"};
    for (size_t i = 0; i < WEIR_COUNT(titles); i++)
        weir_report_cell(&report, "%s", titles[i]);
    for (const weir_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
        size_t count = rule->curve.count;
        size_t shown = count < SHOWN_KNOTS ? count : SHOWN_KNOTS;
        for (size_t i = 0; i < shown; i++) {
            weir_knot knot = rule->curve.knots[i ? i * (count - 1) / (shown - 1) : 0];
            add_rule_row(&report, rule, knot.base);
            weir_report_cell(&report, "%.4g", knot.probability);
        }
        if (!isnan(rule->cut)) {
            add_rule_row(&report, rule, rule->cut);
            weir_report_cell(&report, "flag from here");
        }
    }
    return weir_report_print(&report, error);
}

bool weir_print_policy(const weir_policy *policy, const json_t *current, bool as_json,
                       weir_error *error)
{
    json_t *summary = weir_policy_summary(policy, current);
    if (as_json) {
        json_t *whole = weir_policy_to_json(policy);
        json_object_update_missing(summary, whole);
        json_decref(whole);
        return weir_report_json(summary, error);
    }
    static const char *const keys[] = {"version", "time", "in_force", "threshold", "evidence"};
    bool printed = print_facts(summary, keys, WEIR_COUNT(keys), error) &&
                   weir_print(WEIR_TEXT("\n"), error) && print_rules(policy, error);
    json_decref(summary);
    return printed;
}

bool weir_print_outcome(const json_t *status, bool obeyed, bool as_json, weir_error *error)
{
    if (as_json)
        return weir_report_json(
            json_pack("{sb sO}", "obeyed", obeyed, "policy", json_object_get(status, "policy")),
            error);
    if (obeyed)
        return print_current(status, error);
    return weir_print(
        WEIR_TEXT("The command is stored, and takes effect as soon as a weir reads it.\n"), error);
}
