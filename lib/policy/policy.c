#include "policy/policy.h"

#include "base/memory.h"
#include "base/random.h"
#include "policy/decider.h"

#include <math.h>
#include <stdlib.h>

#define FEW_RULES 4 /* up to which a scan beats the index */

weir_policy *weir_policy_new(void)
{
    weir_policy *policy = weir_alloc(1, sizeof *policy);
    policy->time = WEIR_NO_TIME;
    return policy;
}

static json_t *copy_json(const json_t *json)
{
    return json ? weir_must(json_deep_copy(json)) : NULL;
}

weir_policy *weir_policy_copy(const weir_policy *policy)
{
    weir_policy *copy = weir_alloc(1, sizeof *copy);
    *copy = (weir_policy){.version = policy->version,
                          .time = policy->time,
                          .blind = {policy->blind[0], policy->blind[1]},
                          .delays = copy_json(policy->delays),
                          .evidence = copy_json(policy->evidence)};
    for (size_t i = 0; i < policy->rule_count; i++) {
        weir_rule rule = policy->rules[i];
        size_t size = rule.curve.count * sizeof(weir_knot);
        rule.curve.knots = size ? memcpy(weir_alloc(1, size), rule.curve.knots, size) : NULL;
        weir_policy_add(copy, rule);
    }
    return copy;
}

void weir_policy_free(weir_policy *policy)
{
    if (!policy)
        return;
    for (size_t i = 0; i < policy->rule_count; i++)
        free(policy->rules[i].curve.knots);
    free(policy->rules);
    free(policy->index);
    json_decref(policy->delays);
    json_decref(policy->evidence);
    free(policy);
}

static bool serves(const weir_rule *rule, uint64_t model, uint64_t segment)
{
    return rule->model == model && rule->segment == segment;
}

/* The index's entry for a rule, or the empty one where it belongs. */
static uint32_t *entry_of(const weir_policy *policy, uint64_t model, uint64_t segment)
{
    for (uint64_t at = weir_mix(3 * model + segment);; at++) {
        uint32_t *entry = &policy->index[at & (policy->index_size - 1)];
        if (!*entry || serves(&policy->rules[*entry - 1], model, segment))
            return entry;
    }
}

/* The rules have room for a quarter of the index, which keeps probes short. */
static void grow(weir_policy *policy)
{
    policy->index_size = policy->index_size ? 2 * policy->index_size : 4;
    policy->rules = weir_resize(policy->rules, policy->index_size / 4, sizeof *policy->rules);
    free(policy->index);
    policy->index = weir_alloc(policy->index_size, sizeof *policy->index);
    for (uint32_t i = 0; i < policy->rule_count; i++)
        *entry_of(policy, policy->rules[i].model, policy->rules[i].segment) = i + 1;
}

void weir_policy_add(weir_policy *policy, weir_rule rule)
{
    if (policy->rule_count == policy->index_size / 4)
        grow(policy);
    uint32_t *entry = entry_of(policy, rule.model, rule.segment);
    if (*entry)
        free(policy->rules[*entry - 1].curve.knots);
    else
        *entry = (uint32_t)++policy->rule_count;
    policy->rules[*entry - 1] = rule;
}

static const weir_rule *find(const weir_policy *policy, uint64_t model, uint64_t segment)
{
    if (policy->rule_count > FEW_RULES) {
        uint32_t place = *entry_of(policy, model, segment);
        return place ? &policy->rules[place - 1] : NULL;
    }
    for (size_t i = 0; i < policy->rule_count; i++)
        if (serves(&policy->rules[i], model, segment))
            return &policy->rules[i];
    return NULL;
}

const weir_rule *weir_policy_rule(const weir_policy *policy, uint64_t model, uint64_t segment)
{
    const weir_rule *rule = find(policy, model, segment);
    return rule || !segment ? rule : find(policy, model, 0);
}

bool weir_policy_decides_all(const weir_policy *policy, const weir_settings *settings)
{
    if (!isnan(settings->threshold) || (settings->priced && settings->score_kind != WEIR_SCORE_RAW))
        return true;
    const weir_rule *rule = settings->by_model ? NULL : find(policy, 0, 0);
    return rule && (!isnan(rule->cut) || (settings->priced && rule->curve.count));
}

static uint64_t stir(uint64_t hash, double number)
{
    uint64_t bits = UINT64_MAX;
    if (!isnan(number))
        memcpy(&bits, &number, sizeof bits);
    return weir_mix(hash + 1) ^ bits;
}

uint64_t weir_start_hash(const weir_policy *start, double threshold)
{
    uint64_t hash = stir(0, threshold);
    for (size_t i = 0; i < start->rule_count; i++) {
        const weir_rule *rule = &start->rules[i];
        hash = stir(stir(hash, rule->cut) + rule->model, rule->floor) + rule->segment;
        for (size_t j = 0; j < rule->curve.count; j++)
            hash = stir(stir(hash, rule->curve.knots[j].base), rule->curve.knots[j].probability);
    }
    return hash;
}

typedef struct {
    const weir_policy *policy;
    const weir_settings *settings;
} court;

static weir_verdict judge_score(const court *by, double score)
{
    const weir_settings *settings = by->settings;
    weir_event event = {.score = score,
                        .base = weir_base_of(settings->score_kind, score, settings->class_weight),
                        .costs = settings->costs};
    return weir_judge(settings, by->policy, &event);
}

static bool flags_score(double score, const void *context)
{
    return judge_score(context, score).decision == WEIR_FLAG;
}

/* Where the rule alone starts to flag, as if it had no floor; NaN if that is no one place. */
static double rule_threshold(const weir_policy *policy, const weir_settings *settings)
{
    const weir_rule *rule = weir_policy_rule(policy, 0, 0);
    bool cuts = rule && !isnan(rule->cut);
    bool mapped = rule && rule->curve.count;
    if (!cuts && !(mapped && settings->priced) && !isnan(settings->threshold))
        return settings->threshold;
    if (isnan(settings->class_weight) && settings->score_kind != WEIR_SCORE_RAW)
        return NAN;
    const weir_costs *costs = &settings->costs;
    bool backwards = costs->fn < costs->tp && costs->fp < costs->tn;
    if (!cuts && (!settings->constant_costs || backwards))
        return NAN;
    weir_settings alone = *settings;
    alone.threshold = NAN;
    return weir_lowest_score(settings->score_kind, flags_score, &(court){policy, &alone});
}

double weir_policy_threshold(const weir_policy *policy, const weir_settings *settings)
{
    const weir_rule *rule = weir_policy_rule(policy, 0, 0);
    if (policy->rule_count > (rule ? 1 : 0))
        return NAN;
    double from = rule_threshold(policy, settings);
    if (rule && rule->floor > -INFINITY && !isnan(settings->threshold) && !isnan(from)) {
        /* --threshold decides under the floor, and the two flagged ranges may not meet. */
        double floor = weir_score_of(settings->score_kind, rule->floor, settings->class_weight);
        if (settings->threshold >= floor)
            from = fmax(from, floor);
        else
            from = from <= floor ? settings->threshold : NAN;
    }
    return isfinite(from) ? from : NAN;
}

weir_policy *weir_policy_for_history(const weir_policy *policy, const weir_settings *settings)
{
    weir_policy *copy = weir_policy_copy(policy);
    double threshold = weir_policy_threshold(policy, settings);
    if (!isnan(threshold)) {
        json_t *evidence = weir_must(json_pack("{sf}", "threshold", threshold));
        json_object_update(evidence, copy->evidence);
        json_decref(copy->evidence);
        copy->evidence = evidence;
    }
    return copy;
}
