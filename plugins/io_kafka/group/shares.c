#include "io_kafka/group/shares.h"

#include "base/memory.h"
#include "policy/budget.h"
#include "policy/spending.h"

#include <stdlib.h>

#define RUNS_IN_A_NOTE 64 /* brokers take 4096 bytes */

typedef struct {
    weir_partition *partition;
    int64_t rank; /* among all the group's partitions of events */
    weir_spending spending;
    int64_t left; /* in the present period */
    bool changed;
} purse;

struct weir_shares {
    weir_inbox *inbox;
    weir_settings settings; /* with the count of this instance alone */
    weir_allowance whole;
    weir_decider *decider;
    purse *purses;
    size_t count;
    int64_t partitions;
    weir_time time;
    int64_t period;
    bool counted; /* `left` is right for `period` */
};

weir_shares *weir_shares_new(weir_inbox *inbox)
{
    weir_shares *shares = weir_alloc(1, sizeof *shares);
    *shares = (weir_shares){.inbox = inbox, .time = weir_wall_clock()};
    return shares;
}

bool weir_shares_set(weir_shares *shares, const weir_settings *settings)
{
    weir_shares_record(shares);
    shares->settings = *settings;
    shares->whole = settings->budget.period.in_events ? (weir_allowance){0} : settings->budget;
    if (!shares->decider)
        shares->decider = weir_decider_new(settings);
    weir_decider_reload(shares->decider, settings);
    weir_shares_adopt(shares);
    return shares->whole.period.length > 0;
}

void weir_shares_free(weir_shares *shares)
{
    weir_decider_free(shares->decider);
    free(shares->purses);
    free(shares);
}

/* Topics rank by name, so that instances agree however their command lines are ordered. */
static int64_t partitions_before(const weir_inbox *inbox, const char *name)
{
    int64_t count = 0;
    for (const weir_subscription *in = inbox->inputs; in < inbox->inputs + inbox->input_count; in++)
        if (!in->is_label && (!name || strcmp(in->name, name) < 0))
            count += in->partitions;
    return count;
}

void weir_shares_adopt(weir_shares *shares)
{
    weir_inbox *inbox = shares->inbox;
    free(shares->purses);
    shares->purses = weir_alloc(inbox->count, sizeof(purse));
    shares->count = 0;
    shares->partitions = partitions_before(inbox, NULL);
    shares->counted = false;
    for (weir_partition *p = inbox->partitions; p < inbox->partitions + inbox->count; p++) {
        if (p->input->is_label || shares->whole.period.length == 0)
            continue;
        purse *own = &shares->purses[shares->count++];
        own->partition = p;
        own->rank = partitions_before(inbox, p->input->name) + p->number;
        /* What was spent in periods of another length says nothing of these. */
        if (json_integer_value(json_object_get(p->budget, "period")) !=
                shares->whole.period.length ||
            !weir_spending_load(&own->spending, json_object_get(p->budget, "spent")))
            own->spending.count = 0;
    }
}

void weir_shares_record(weir_shares *shares)
{
    for (size_t i = 0; i < shares->count; i++) {
        purse *own = &shares->purses[i];
        if (!own->changed)
            continue;
        weir_spending noted = own->spending;
        weir_spending_shrink(&noted, RUNS_IN_A_NOTE, shares->period);
        json_decref(own->partition->budget);
        own->partition->budget =
            json_pack("{s:I, s:o}", "period", (json_int_t)shares->whole.period.length, "spent",
                      weir_spending_save(&noted));
        own->changed = false;
    }
}

/* The flags that do not divide evenly go round the partitions, period by period. */
static int64_t share_of(const weir_shares *shares, const purse *own)
{
    int64_t n = shares->partitions;
    int64_t turn = (own->rank + shares->period % n + n) % n;
    return shares->whole.count / n + (turn < shares->whole.count % n);
}

/* Tells the decider what this instance has, and has left, in the period of `time`. */
static weir_time enter(weir_shares *shares, weir_time time)
{
    shares->time = time == WEIR_NO_TIME ? shares->time : time;
    int64_t period = weir_budget_period(shares->whole.period, shares->time);
    if (shares->counted && period == shares->period)
        return shares->time;
    shares->period = period;
    shares->counted = true;
    int64_t count = 0;
    int64_t left = 0;
    for (purse *own = shares->purses; own < shares->purses + shares->count; own++) {
        /* Until a partition has an offset to commit, its spending would have nowhere to ride. */
        bool usable = own->partition->position >= 0;
        int64_t share = usable ? share_of(shares, own) : 0;
        int64_t spent = weir_spending_in(&own->spending, period);
        shares->counted &= usable;
        own->left = share > spent ? share - spent : 0;
        count += share;
        left += own->left;
    }
    if (count != shares->settings.budget.count) {
        shares->settings.budget.count = count;
        weir_decider_reload(shares->decider, &shares->settings);
    }
    weir_decider_set_spent(shares->decider, shares->time, count - left);
    return shares->time;
}

/* From the fullest purse, so that whoever takes over some of them finds flags left. */
static bool pay(weir_shares *shares)
{
    purse *fullest = NULL;
    for (purse *own = shares->purses; own < shares->purses + shares->count; own++)
        if (own->left > (fullest ? fullest->left : 0))
            fullest = own;
    if (!fullest)
        return false;
    weir_spending_set(&fullest->spending, shares->period,
                      weir_spending_in(&fullest->spending, shares->period) + 1);
    fullest->left--;
    fullest->changed = true;
    return true;
}

weir_verdict weir_shares_decide(weir_shares *shares, const weir_policy *policy,
                                const weir_event *event)
{
    weir_event timed = *event;
    timed.time = enter(shares, event->time);
    weir_verdict verdict = weir_decide(shares->decider, policy, &timed);
    if (verdict.decision == WEIR_FLAG && !pay(shares)) {
        verdict.decision = WEIR_PASS;
        verdict.reason = WEIR_BY_BUDGET;
    }
    return verdict;
}

json_t *weir_shares_describe(const weir_shares *shares)
{
    json_t *budget = weir_decider_budget(shares->decider);
    json_object_set_new(budget, "group_count", json_integer(shares->whole.count));
    return budget;
}

bool weir_shares_spend(weir_shares *shares, weir_time time)
{
    return weir_decider_spend(shares->decider, enter(shares, time)) && pay(shares);
}
