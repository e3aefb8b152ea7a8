/* Decides one lane's events, in order: the policy, then the budget's price, then exploration. */
#pragma once

#include "policy/policy.h"

typedef enum {
    WEIR_BY_COST,
    WEIR_BY_THRESHOLD,
    WEIR_NEVER_PAYS,
    WEIR_BY_BUDGET,
    WEIR_BY_EXPLORING
} weir_reason;

typedef struct {
    double probability; /* NaN for a raw score that no curve maps */
    double threshold;   /* on the probability; NaN if there is none */
    float propensity;   /* the chance that this event got this decision */
    uint8_t decision;   /* weir_decision */
    uint8_t reason;     /* weir_reason */
} weir_verdict;

typedef struct weir_decider weir_decider;

/* Copies `settings`. One thread at a time may use a decider. */
weir_decider *weir_decider_new(const weir_settings *settings);
void weir_decider_free(weir_decider *decider);

/* Takes new settings, and keeps what the budget has spent. */
void weir_decider_reload(weir_decider *decider, const weir_settings *settings);

weir_verdict weir_decide(weir_decider *decider, const weir_policy *policy, const weir_event *event);

/* Spends a flag on an event that could not be decided. False if the budget has none left. */
bool weir_decider_spend(weir_decider *decider, weir_time time);

/* Says what a count budget has spent in the period of `time`, as after taking over from another. */
void weir_decider_set_spent(weir_decider *decider, weir_time time, int64_t spent);

/* The policy's own verdict, before exploration and the budget. Any thread may call. */
weir_verdict weir_judge(const weir_settings *settings, const weir_policy *policy,
                        const weir_event *event);

/* The word for weir_reason in --explain. */
const char *weir_reason_name(weir_reason reason);

/* The expected cost of a decision, at a probability. */
static inline double weir_expected_cost(const weir_costs *costs, weir_decision decision, double p)
{
    double positive = decision == WEIR_FLAG ? costs->tp : costs->fn;
    double negative = decision == WEIR_FLAG ? costs->fp : costs->tn;
    /* A fixed fee is not to come out rounded. */
    return positive == negative ? positive : p * positive + (1 - p) * negative;
}

/* All that it remembers: a decider that loads this goes on exactly as the first would have. */
json_t *weir_decider_save(const weir_decider *decider);
bool weir_decider_load(weir_decider *decider, const json_t *saved, weir_error *error);

/* The budget's limit, spending and price, for people to read; NULL without a budget. */
json_t *weir_decider_budget(const weir_decider *decider);
