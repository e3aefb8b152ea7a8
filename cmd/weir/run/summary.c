#include "run/run.h"

#include "base/log.h"

#include <unistd.h>

bool weir_summary_is_wanted(const weir_options *options)
{
    return !options->quiet && isatty(STDERR_FILENO);
}

static void say_decisions(const weir_run *run, weir_time elapsed)
{
    weir_meter meter = weir_watch_pulse(run->watch).meter;
    double flagged = meter.decisions[WEIR_FLAG];
    double events = flagged + meter.decisions[WEIR_PASS] + meter.decisions[WEIR_UNDECIDED];
    weir_buffer line = {0};
    weir_buffer_printf(&line, "%.0f %s in %.2f s: %.0f flagged (%.3g%%), %.0f passed", events,
                       events == 1 ? "event" : "events", (double)elapsed / WEIR_SECOND, flagged,
                       events > 0 ? 100 * flagged / events : 0, meter.decisions[WEIR_PASS]);
    if (meter.decisions[WEIR_UNDECIDED] > 0)
        weir_buffer_printf(&line, ", %.0f undecided", meter.decisions[WEIR_UNDECIDED]);
    if (!run->plan->keeps_ledger && meter.expected_cost[0] > 0)
        weir_buffer_printf(&line, "; expected cost %.2f, unverified", meter.expected_cost[0]);
    weir_log(WEIR_LOG_INFO, "%s", weir_buffer_string(&line));
    weir_buffer_free(&line);
}

static void add_share(weir_buffer *line, const json_t *block, const char *key)
{
    const json_t *share = json_object_get(block, key);
    if (json_is_number(share))
        weir_buffer_printf(line, "%s %.1f%%, ", key, 100 * json_number_value(share));
}

static void say_outcome(const json_t *total)
{
    const json_t *estimated = json_object_get(total, "estimated");
    const json_t *cost = json_object_get(estimated, "cost");
    double sd = json_number_value(json_object_get(estimated, "cost_sd"));
    const char *basis = json_string_value(json_object_get(estimated, "basis"));
    weir_buffer line = {0};
    if (json_is_number(cost))
        weir_buffer_printf(&line, sd > 0 ? "cost %.2f ± %.2f, " : "cost %.2f, ",
                           json_number_value(cost), sd);
    add_share(&line, estimated, "recall");
    add_share(&line, estimated, "precision");
    add_share(&line, estimated, "savings");
    weir_log(WEIR_LOG_INFO, "%s%.1f%% settled%s", weir_buffer_string(&line),
             100 * json_number_value(json_object_get(total, "settled")),
             basis && strcmp(basis, "scores") == 0 ? "; unverified, as it rests on scores" : "");
    weir_buffer_free(&line);
}

static void say_policy(json_t *policy)
{
    json_int_t version = 0;
    const char *state = NULL;
    const char *reason = NULL;
    if (json_unpack(policy, "{s:I, s:s, s:s}", "version", &version, "state", &state, "reason",
                    &reason) == 0 &&
        strcmp(state, "static") != 0)
        weir_log(WEIR_LOG_INFO, "policy %lld, %s: %s", version, state, reason);
}

void weir_run_summarise(const weir_run *run, weir_time elapsed)
{
    say_decisions(run, elapsed);
    json_t *stats = run->plan->keeps_ledger ? run->keeper->calls->stats(run->keeper) : NULL;
    if (!stats)
        return;
    say_outcome(json_object_get(stats, "total"));
    say_policy(json_object_get(stats, "policy"));
    json_decref(stats);
}
