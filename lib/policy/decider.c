#include "policy/decider.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

struct weir_decider {
    weir_settings settings;
    double threshold_base; /* --threshold through the starting map */
};

static inline weir_verdict verdict_of(bool flag, weir_reason reason, double p, double threshold)
{
    return (weir_verdict){p, threshold, 1, flag ? WEIR_FLAG : WEIR_PASS, (uint8_t)reason};
}

/* Flagging is the cheaper action when p * gain >= (1 - p) * loss. */
static inline weir_verdict by_cost(const weir_costs *costs, double p)
{
    double gain = costs->fn - costs->tp;
    double loss = costs->fp - costs->tn;
    if (!isfinite(gain + loss)) {
        gain = costs->fn / 4 - costs->tp / 4;
        loss = costs->fp / 4 - costs->tn / 4;
    }
    if (gain <= 0 && loss >= 0)
        return verdict_of(false, WEIR_NEVER_PAYS, p, NAN);
    if (gain >= 0 && loss <= 0)
        return verdict_of(true, WEIR_BY_COST, p, 0);
    double even = loss / (loss + gain);
    if (gain > 0)
        return verdict_of(p >= even, WEIR_BY_COST, p, even);
    /* Both are negative: flags pay on the low probabilities, and no threshold says so. */
    return verdict_of(p <= even, WEIR_BY_COST, p, NAN);
}

static inline double probability_at(const weir_settings *settings, const weir_rule *rule,
                                    double base)
{
    if (rule && rule->curve.count)
        return isnan(base) ? base : weir_curve_at(&rule->curve, base);
    return settings->score_kind == WEIR_SCORE_RAW ? NAN : base;
}

static inline weir_verdict judge(const weir_settings *settings, double threshold_base,
                                 const weir_rule *rule, const weir_event *event)
{
    double p = probability_at(settings, rule, event->base);
    bool given = !isnan(settings->threshold);
    bool learned = rule && !(given && event->base < rule->floor);
    if (learned && !isnan(rule->cut))
        return verdict_of(event->base >= rule->cut, WEIR_BY_THRESHOLD, p,
                          isinf(rule->cut) ? NAN : probability_at(settings, rule, rule->cut));
    if (settings->priced && !isnan(p) && (!given || (learned && rule->curve.count)))
        return by_cost(&event->costs, p);
    return verdict_of(event->score >= settings->threshold, WEIR_BY_THRESHOLD, p,
                      probability_at(settings, rule, threshold_base));
}

static double base_of_threshold(const weir_settings *settings)
{
    if (isnan(settings->threshold))
        return NAN;
    return weir_base_of(settings->score_kind, settings->threshold, settings->class_weight);
}

weir_verdict weir_judge(const weir_settings *settings, const weir_policy *policy,
                        const weir_event *event)
{
    return judge(settings, base_of_threshold(settings),
                 weir_policy_rule(policy, event->model, event->segment), event);
}

weir_verdict weir_decide(weir_decider *decider, const weir_policy *policy, const weir_event *event)
{
    if (policy->rule_count == 0)
        return judge(&decider->settings, decider->threshold_base, NULL, event);
    return judge(&decider->settings, decider->threshold_base,
                 weir_policy_rule(policy, event->model, event->segment), event);
}

bool weir_decider_spend(weir_decider *decider, weir_time time)
{
    (void)decider;
    (void)time;
    return true;
}

weir_decider *weir_decider_new(const weir_settings *settings)
{
    weir_decider *decider = weir_alloc(1, sizeof *decider);
    weir_decider_reload(decider, settings);
    return decider;
}

void weir_decider_free(weir_decider *decider)
{
    free(decider);
}

void weir_decider_reload(weir_decider *decider, const weir_settings *settings)
{
    decider->settings = *settings;
    decider->threshold_base = base_of_threshold(settings);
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

json_t *weir_decider_save(const weir_decider *decider)
{
    (void)decider;
    return weir_must(json_object());
}

bool weir_decider_load(weir_decider *decider, const json_t *saved, weir_error *error)
{
    (void)decider;
    return json_is_object(saved) || weir_fail(error, WEIR_IO_FAILED, "the decider is damaged");
}

json_t *weir_decider_budget(const weir_decider *decider)
{
    (void)decider;
    return NULL;
}
