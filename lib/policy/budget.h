/*
 * A cap on flags, and the choice of the events that get them. For each event in turn, call
 * weir_budget_see; then weir_budget_bid if it deserves a flag; then weir_budget_spend if it gets
 * one.
 */
#pragma once

#include "policy/settings.h"

#include <jansson.h>

typedef struct weir_budget weir_budget;

static inline bool weir_allowance_caps(const weir_allowance *allowance)
{
    return allowance->period.length > 0 || allowance->share > 0;
}

/* The number of the period that holds a time. Periods are counted from the epoch. */
int64_t weir_budget_period(weir_span period, weir_time time);

/* The allowance must cap. To own a part of a count, be given that part, which may be 0. */
weir_budget *weir_budget_new(const weir_allowance *allowance);
void weir_budget_free(weir_budget *budget);

/* Takes another allowance, against which what was spent still counts. */
void weir_budget_change(weir_budget *budget, const weir_allowance *allowance);

/* Moves to the next event. WEIR_NO_TIME is the time of the one before. */
void weir_budget_see(weir_budget *budget, weir_time time);

/* Whether a flag is left for this event, and its finite `worth` meets the price. */
bool weir_budget_bid(weir_budget *budget, double worth);

/* Whether a flag is left for this event, at any price. */
bool weir_budget_has_room(const weir_budget *budget);

/* Needs room. */
void weir_budget_spend(weir_budget *budget);

/* Forgets the bids so far, when those to come are on another scale. */
void weir_budget_forget_bids(weir_budget *budget);

/* The flags allowed per event, lately. */
double weir_budget_share(const weir_budget *budget);

/* Says what has been spent of a count in the period of `time`, by this budget and any before it. */
void weir_budget_set_spent(weir_budget *budget, weir_time time, int64_t spent);

/* The limit, spending and price, for people to read. The caller frees it. */
json_t *weir_budget_describe(const weir_budget *budget);

/* Exact. A budget that loads keeps its own allowance; if loading fails, it is unchanged. */
json_t *weir_budget_save(const weir_budget *budget);
bool weir_budget_load(weir_budget *budget, const json_t *saved);
