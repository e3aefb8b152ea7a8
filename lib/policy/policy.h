/* A policy: how scores become decisions. It does not change once it is in use. */
#pragma once

#include "policy/settings.h"

#include <jansson.h>
#include <math.h>

typedef struct {
    double base;
    double probability;
} weir_knot;

/* A rising map from base to probability: straight between its knots, and level beyond them. */
typedef struct {
    weir_knot *knots;
    size_t count; /* 0: the base is the probability, unless scores are raw */
} weir_curve;

double weir_curve_at(const weir_curve *curve, double base);

/* How one model's events in one segment are decided. */
typedef struct {
    uint64_t model;
    uint64_t segment; /* 0: the model's pooled rule */
    weir_curve curve;
    double cut;   /* flag from this base, whatever the costs: -inf is all, +inf none, NaN no cut */
    double floor; /* below this base the curve knows nothing, and --threshold decides; or -inf */
} weir_rule;

/*
 * An event takes the rule of its model and segment, else its model's pooled rule, else the
 * starting rule: --threshold if there is one, or else its costs at its base.
 */
typedef struct {
    uint32_t version;
    weir_time time; /* when it was made, or WEIR_NO_TIME */
    weir_rule *rules;
    size_t rule_count;
    bool blind[2];    /* by weir_decision: the sides that --explore should sample */
    json_t *delays;   /* the learner's measured delay curves, or NULL */
    json_t *evidence; /* what it was fitted on, for people to read, or NULL */

    uint32_t *index; /* weir_policy_add's hash table: a rule's place from 1, or 0 for empty */
    size_t index_size;
} weir_policy;

/* Version 0, with no rules. */
weir_policy *weir_policy_new(void);
weir_policy *weir_policy_copy(const weir_policy *policy);
void weir_policy_free(weir_policy *policy);

/* Takes over the rule's knots. It replaces a rule of the same model and segment. */
void weir_policy_add(weir_policy *policy, weir_rule rule);

/* NULL means the starting rule. */
const weir_rule *weir_policy_rule(const weir_policy *policy, uint64_t model, uint64_t segment);

/* Whether every event finds a rule that can decide it, in the policy or in the settings. */
bool weir_policy_decides_all(const weir_policy *policy, const weir_settings *settings);

/* Tells one starting rule from another. It is stored, so it must never change. */
uint64_t weir_start_hash(const weir_policy *start, double threshold);

/*
 * A starting rule that has changed is the user's latest word, and replaces the policy in force.
 * But to drop --threshold and --policy-file from a run that retunes is to leave it to retuning.
 */
static inline bool weir_start_prevails(const weir_policy *start, const weir_settings *settings)
{
    return start->rule_count || !isnan(settings->threshold) || !settings->retune.length;
}

/* The score from which the policy flags, where one number describes it; or else NaN. */
double weir_policy_threshold(const weir_policy *policy, const weir_settings *settings);

/* A copy with that threshold among its evidence, for readers who lack the settings. */
weir_policy *weir_policy_for_history(const weir_policy *policy, const weir_settings *settings);

/* Both are exact, so a policy that was stored decides as it did. The caller frees the result. */
json_t *weir_policy_to_json(const weir_policy *policy);
weir_policy *weir_policy_from_json(const json_t *json, weir_error *error);
