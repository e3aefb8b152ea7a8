/* The policy's own verdict on an event, in line, for the loops that judge every record. */
#pragma once

#include "policy/decider.h"

#include <math.h>

static inline weir_verdict weir_verdict_of(bool flag, weir_reason reason, double p,
                                           double threshold)
{
    return (weir_verdict){p, threshold, 1, flag ? WEIR_FLAG : WEIR_PASS, (uint8_t)reason};
}

/* Flagging is the cheaper action when p * gain >= (1 - p) * loss. */
static inline weir_verdict weir_judge_costs(const weir_costs *costs, double p)
{
    double gain = costs->fn - costs->tp;
    double loss = costs->fp - costs->tn;
    if (__builtin_expect(!isfinite(gain + loss), false)) {
        gain = costs->fn / 4 - costs->tp / 4;
        loss = costs->fp / 4 - costs->tn / 4;
    }
    double even = loss / (loss + gain);
    if (__builtin_expect(loss > 0, true)) {
        /* Amounts fall on both sides of a review's fee, so a branch would be mispredicted. */
        static const double unless[] = {NAN, 1};
        bool can_pay = gain > 0;
        even *= unless[can_pay];
        return weir_verdict_of(p >= even, can_pay ? WEIR_BY_COST : WEIR_NEVER_PAYS, p, even);
    }
    if (gain <= 0 && loss == 0)
        return weir_verdict_of(false, WEIR_NEVER_PAYS, p, NAN);
    if (gain >= 0)
        return weir_verdict_of(true, WEIR_BY_COST, p, 0);
    /* Both are negative: flags pay on the low probabilities, and no threshold says so. */
    return weir_verdict_of(p <= even, WEIR_BY_COST, p, NAN);
}

static inline double weir_probability_at(const weir_settings *settings, const weir_rule *rule,
                                         double base)
{
    if (rule && rule->curve.count)
        return isnan(base) ? base : weir_curve_at(&rule->curve, base);
    return settings->score_kind == WEIR_SCORE_RAW ? NAN : base;
}

/* --threshold through the starting map, or NaN. */
static inline double weir_threshold_base(const weir_settings *settings)
{
    if (isnan(settings->threshold))
        return NAN;
    return weir_base_of(settings->score_kind, settings->threshold, settings->class_weight);
}

/* weir_judge, given what it would look up. `rule` is NULL for the starting rule. */
__attribute__((always_inline)) static inline weir_verdict
weir_judge_by(const weir_settings *settings, double threshold_base, const weir_rule *rule,
              const weir_event *event)
{
    double p = weir_probability_at(settings, rule, event->base);
    bool given = !isnan(settings->threshold);
    bool learned = rule && !(given && event->base < rule->floor);
    if (learned && !isnan(rule->cut))
        return weir_verdict_of(event->base >= rule->cut, WEIR_BY_THRESHOLD, p,
                               isinf(rule->cut) ? NAN
                                                : weir_probability_at(settings, rule, rule->cut));
    if (settings->priced && !isnan(p) && (!given || (learned && rule->curve.count)))
        return weir_judge_costs(&event->costs, p);
    return weir_verdict_of(event->score >= settings->threshold, WEIR_BY_THRESHOLD, p,
                           weir_probability_at(settings, rule, threshold_base));
}
