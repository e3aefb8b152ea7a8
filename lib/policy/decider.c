#include "policy/decider.h"

#include "policy/budget.h"
#include "policy/explorer.h"
#include "policy/judge.h"
#include "policy/saved.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define FORMAT 1
#define EXPLORING_PART 0.1 /* the most of a budget that exploration may expect to take */

struct weir_decider {
    weir_settings settings;
    double threshold_base; /* --threshold through the starting map */
    weir_budget *budget;   /* or NULL */
    bool bids_savings;     /* raw scores bid as they are until a curve gives them a probability */
    weir_explorer explorers[2]; /* by weir_decision */
};

weir_verdict weir_judge(const weir_settings *settings, const weir_policy *policy,
                        const weir_event *event)
{
    return weir_judge_by(settings, weir_threshold_base(settings),
                         weir_policy_rule(policy, event->model, event->segment), event);
}

/* What a flag is worth: its expected saving, or without one, the score. */
static double bid_of(weir_decider *decider, const weir_event *event, double p)
{
    if (!decider->settings.priced || isnan(p))
        return event->base;
    if (!decider->bids_savings)
        weir_budget_forget_bids(decider->budget);
    decider->bids_savings = true;
    double saving = weir_expected_cost(&event->costs, WEIR_PASS, p) -
                    weir_expected_cost(&event->costs, WEIR_FLAG, p);
    return isfinite(saving) ? saving : copysign(DBL_MAX, saving);
}

static void explore(weir_decider *decider, const weir_event *event, weir_verdict *verdict)
{
    weir_decision side = verdict->decision;
    weir_explorer *explorer = &decider->explorers[side];
    double chance =
        weir_explorer_chance(explorer, &decider->settings, event, side, verdict->probability);
    if (side == WEIR_PASS && decider->budget)
        chance = weir_budget_has_room(decider->budget)
                     ? fmin(chance, EXPLORING_PART * weir_budget_share(decider->budget))
                     : 0;
    bool chosen = weir_explorer_draw(explorer, &decider->settings, event) < chance;
    verdict->propensity = (float)(chosen ? chance : 1 - chance);
    if (chosen) {
        verdict->decision = side == WEIR_FLAG ? WEIR_PASS : WEIR_FLAG;
        verdict->reason = WEIR_BY_EXPLORING;
    }
}

/* Apart from weir_decide, whose plain case then needs no stack frame. */
__attribute__((noinline)) static weir_verdict
decide_fully(weir_decider *decider, const weir_policy *policy, const weir_event *event)
{
    const weir_settings *settings = &decider->settings;
    const weir_rule *rule = weir_policy_rule(policy, event->model, event->segment);
    weir_verdict verdict = weir_judge_by(settings, decider->threshold_base, rule, event);
    weir_budget *budget = decider->budget;
    if (budget) {
        weir_budget_see(budget, event->time);
        if (verdict.decision == WEIR_FLAG &&
            !weir_budget_bid(budget, bid_of(decider, event, verdict.probability)))
            verdict =
                weir_verdict_of(false, WEIR_BY_BUDGET, verdict.probability, verdict.threshold);
    }
    if (settings->explore > 0 && policy->blind[verdict.decision] &&
        verdict.reason != WEIR_NEVER_PAYS)
        explore(decider, event, &verdict);
    if (budget && verdict.decision == WEIR_FLAG)
        weir_budget_spend(budget);
    return verdict;
}

weir_verdict weir_decide(weir_decider *decider, const weir_policy *policy, const weir_event *event)
{
    if (policy->rule_count || decider->budget || decider->settings.explore > 0)
        return decide_fully(decider, policy, event);
    return weir_judge_by(&decider->settings, decider->threshold_base, NULL, event);
}

bool weir_decider_spend(weir_decider *decider, weir_time time)
{
    if (!decider->budget)
        return true;
    weir_budget_see(decider->budget, time);
    if (!weir_budget_has_room(decider->budget))
        return false;
    weir_budget_spend(decider->budget);
    return true;
}

void weir_decider_set_spent(weir_decider *decider, weir_time time, int64_t spent)
{
    if (decider->budget)
        weir_budget_set_spent(decider->budget, time, spent);
}

weir_decider *weir_decider_new(const weir_settings *settings)
{
    weir_decider *decider = weir_alloc(1, sizeof *decider);
    weir_decider_reload(decider, settings);
    return decider;
}

void weir_decider_free(weir_decider *decider)
{
    if (decider)
        weir_budget_free(decider->budget);
    free(decider);
}

void weir_decider_reload(weir_decider *decider, const weir_settings *settings)
{
    decider->settings = *settings;
    decider->threshold_base = weir_threshold_base(settings);
    if (!weir_allowance_caps(&settings->budget)) {
        weir_budget_free(decider->budget);
        decider->budget = NULL;
    } else if (decider->budget) {
        weir_budget_change(decider->budget, &settings->budget);
    } else {
        decider->budget = weir_budget_new(&settings->budget);
        decider->bids_savings = settings->priced && settings->score_kind != WEIR_SCORE_RAW;
    }
}

const char *weir_reason_name(weir_reason reason)
{
    static const char *const names[] = {
        [WEIR_BY_COST] = "cost",          [WEIR_BY_THRESHOLD] = "threshold",
        [WEIR_NEVER_PAYS] = "never-pays", [WEIR_BY_BUDGET] = "budget",
        [WEIR_BY_EXPLORING] = "explore",
    };
    return names[reason];
}

static json_t *save_explorer(const weir_explorer *explorer)
{
    return weir_numbers_save(explorer->sums, WEIR_COUNT(explorer->sums));
}

static bool load_explorer(weir_explorer *explorer, const json_t *saved)
{
    return weir_numbers_load(saved, 0, explorer->sums, WEIR_COUNT(explorer->sums)) &&
           explorer->seen < 0x1p63;
}

json_t *weir_decider_save(const weir_decider *decider)
{
    return weir_must(json_pack("{si so? sb s[oo]}", "format", FORMAT, "budget",
                               decider->budget ? weir_budget_save(decider->budget) : NULL,
                               "bids_savings", decider->bids_savings, "explorers",
                               save_explorer(&decider->explorers[WEIR_PASS]),
                               save_explorer(&decider->explorers[WEIR_FLAG])));
}

bool weir_decider_load(weir_decider *decider, const json_t *saved, weir_error *error)
{
    json_int_t format = json_integer_value(json_object_get(saved, "format"));
    if (format > FORMAT)
        return weir_fail(error, WEIR_IO_FAILED,
                         "the saved budget has format %lld, from a newer weir; this one reads %d",
                         format, FORMAT);
    json_t *budget;
    json_t *sides[2];
    int bids_savings;
    weir_explorer explorers[2];
    if (format != FORMAT ||
        json_unpack((json_t *)saved, "{so sb s[oo!]}", "budget", &budget, "bids_savings",
                    &bids_savings, "explorers", &sides[0], &sides[1]) ||
        !load_explorer(&explorers[0], sides[0]) || !load_explorer(&explorers[1], sides[1]) ||
        (decider->budget && !json_is_null(budget) && !weir_budget_load(decider->budget, budget)))
        return weir_fail(error, WEIR_IO_FAILED, "the saved budget and exploration are damaged");
    if (!json_is_null(budget))
        decider->bids_savings = bids_savings;
    memcpy(decider->explorers, explorers, sizeof explorers);
    return true;
}

json_t *weir_decider_budget(const weir_decider *decider)
{
    return decider->budget ? weir_budget_describe(decider->budget) : NULL;
}
