/*
 * An event that deserves a flag bids what the flag is worth. It gets one unless the flags that are
 * left will be needed for better bids:
 *
 *     ranking   the share of recent bids that were higher  \
 *                                                           x  <  flags left (spending)
 *     pace      the bids still to come in its period       /
 *
 * The lowest bid that passes is the price. It is found anew for each bid, so it rises when flags go
 * too fast and falls as a period runs out, and a wrong forecast is made up for while there is time.
 *
 * Where times stand still, as dates do, `stamps` says how far into the period an event is.
 *
 * Only `spending` guards the count, and it knows nothing of forecasts. Each event is set against
 * its own period and place, so a late or wild time misleads no decision but its own.
 *
 * A share has no periods. Each event earns that part of a flag, and no flag is spent before it is
 * earned. The price aims to keep a reserve in hand, for the best bids come in runs.
 */
#include "policy/budget.h"

#include "policy/pace.h"
#include "policy/ranking.h"
#include "policy/saved.h"
#include "policy/spending.h"
#include "policy/stamps.h"

#include <math.h>
#include <stdlib.h>

/* A bid is remembered for the time that allows this many flags, and for at least a period. */
#define COUNT_MEMORY 100
#define SHARE_MEMORY 500

#define HELD_BACK 0.5    /* of a flag: a better bid gains more than a worse one loses */
#define MOST_CREDIT 1000 /* flags that a share can save up */
#define FADE_STEP 8      /* flags earned by a share between two fadings */
#define ROUNDING 1e-9    /* ten tenths of a flag are a flag */

/* On a first bare date, a day is guessed to hold this many events for each flag and each so far. */
#define EVENTS_PER_FLAG 30
#define EVENTS_PER_EVENT 2

/* In microseconds, some 2,000 years. Times beyond share a period, and no sum overflows. */
#define FARTHEST (INT64_C(1) << 56)

struct weir_budget {
    weir_allowance allowance;
    int64_t position; /* of this event: its time, or its number from 0 */
    union {
        struct {
            double events;  /* fading with the bids */
            double allowed; /* flags, likewise */
            double credit;  /* a share's flags in hand */
            double earned;  /* and all that it ever had */
            double unfaded; /* and those since the last fading */
        };
        double sums[5];
    };
    weir_ranking ranking;
    weir_pace pace;
    weir_stamps stamps;
    weir_spending spending;
};

static bool by_count(const weir_budget *budget)
{
    return budget->allowance.period.length > 0;
}

static int64_t within_reach(int64_t position)
{
    return position > FARTHEST ? FARTHEST : position < -FARTHEST ? -FARTHEST : position;
}

int64_t weir_budget_period(weir_span period, weir_time time)
{
    time = within_reach(time);
    return time / period.length - (time % period.length < 0);
}

static int64_t period_of(const weir_budget *budget)
{
    return weir_budget_period(budget->allowance.period, budget->position);
}

static double rest_of_period(const weir_budget *budget)
{
    return (double)((period_of(budget) + 1) * budget->allowance.period.length - budget->position);
}

static double place_of(const weir_budget *budget)
{
    double lag = weir_stamps_lag(&budget->stamps, rest_of_period(budget));
    return ((double)budget->position + lag) / (double)budget->allowance.period.length;
}

static void start(weir_budget *budget, const weir_allowance *allowance)
{
    *budget = (weir_budget){.allowance = *allowance, .position = -allowance->period.in_events};
    weir_pace_start(&budget->pace);
}

weir_budget *weir_budget_new(const weir_allowance *allowance)
{
    weir_budget *budget = weir_alloc(1, sizeof *budget);
    start(budget, allowance);
    return budget;
}

void weir_budget_free(weir_budget *budget)
{
    free(budget);
}

/* The new present period owes all that was spent in the old ones that it touches. */
static void change_period(weir_budget *budget, weir_span old)
{
    int64_t length = budget->allowance.period.length;
    int64_t period = period_of(budget);
    int64_t spent = weir_spending_sum(&budget->spending, weir_budget_period(old, period * length),
                                      weir_budget_period(old, (period + 1) * length - 1), FARTHEST);
    budget->spending.count = 0;
    weir_spending_set(&budget->spending, period, spent);
    weir_pace_start(&budget->pace);
}

void weir_budget_change(weir_budget *budget, const weir_allowance *allowance)
{
    weir_span old = budget->allowance.period;
    weir_span new = allowance->period;
    budget->allowance = *allowance;
    if (old.in_events != new.in_events || !old.length != !new.length)
        start(budget, allowance);
    else if (old.length != new.length)
        change_period(budget, old);
}

/* Lets old bids count for less, now that `allowed` more flags have come due. */
static void fade(weir_budget *budget, double allowed, double memory)
{
    double kept = 1 / (1 + allowed / memory);
    weir_ranking_fade(&budget->ranking, kept);
    budget->events *= kept;
    budget->allowed = (budget->allowed + allowed) * kept;
}

static void earn(weir_budget *budget)
{
    double share = budget->allowance.share;
    budget->credit = budget->credit < MOST_CREDIT - share ? budget->credit + share : MOST_CREDIT;
    budget->earned += share;
    budget->unfaded += share;
    if (budget->unfaded >= FADE_STEP) {
        fade(budget, budget->unfaded, SHARE_MEMORY);
        budget->unfaded = 0;
    }
}

void weir_budget_see(weir_budget *budget, weir_time time)
{
    budget->events++;
    if (!by_count(budget)) {
        earn(budget);
    } else if (budget->allowance.period.in_events) {
        budget->position++;
    } else if (time != WEIR_NO_TIME) {
        budget->position = within_reach(time);
        weir_stamps_see(&budget->stamps, budget->position);
    }
}

static double flags_left(const weir_budget *budget)
{
    if (!by_count(budget))
        return budget->credit + ROUNDING;
    return (double)(budget->allowance.count -
                    weir_spending_in(&budget->spending, period_of(budget)));
}

/* The most weight of recent bids that may be above one that wins. */
static double room_above(const weir_budget *budget, double left)
{
    if (!by_count(budget)) {
        /* Chance moves the number of winning bids by about its square root. */
        double share = budget->allowance.share;
        double reserve = fmin(sqrt(budget->earned * (1 - share) / 2), MOST_CREDIT / 2.0);
        return budget->events * share * left / fmax(reserve, 1);
    }
    if (weir_stamps_on_first_date(&budget->stamps)) {
        double days = fmax(rest_of_period(budget) / (double)WEIR_DAY, 1);
        double events = EVENTS_PER_FLAG * (double)budget->allowance.count +
                        (EVENTS_PER_EVENT * days - 1) * budget->stamps.count;
        return budget->events * (left - HELD_BACK) / events;
    }
    double to_come = weir_pace_ahead(&budget->pace, place_of(budget));
    return to_come > 0 ? weir_ranking_total(&budget->ranking) * (left - HELD_BACK) / to_come
                       : INFINITY;
}

bool weir_budget_bid(weir_budget *budget, double worth)
{
    bool paced = by_count(budget) && !weir_stamps_on_first_date(&budget->stamps);
    double passed = paced ? weir_pace_see(&budget->pace, place_of(budget)) : 0;
    if (passed > 0) {
        double count = (double)budget->allowance.count;
        fade(budget, passed * count, fmax(COUNT_MEMORY, count));
    }
    double above = weir_ranking_add(&budget->ranking, worth);
    double left = flags_left(budget);
    return left >= 1 && above <= room_above(budget, left);
}

bool weir_budget_has_room(const weir_budget *budget)
{
    return flags_left(budget) >= 1;
}

void weir_budget_spend(weir_budget *budget)
{
    if (!by_count(budget)) {
        budget->credit--;
        return;
    }
    int64_t period = period_of(budget);
    weir_spending_set(&budget->spending, period, weir_spending_in(&budget->spending, period) + 1);
}

void weir_budget_forget_bids(weir_budget *budget)
{
    budget->ranking = (weir_ranking){0};
    budget->events = budget->allowed = 0;
}

double weir_budget_share(const weir_budget *budget)
{
    const weir_allowance *allowance = &budget->allowance;
    if (!by_count(budget))
        return allowance->share;
    if (allowance->period.in_events)
        return (double)allowance->count / (double)allowance->period.length;
    /* The open slot's flags are counted in full, as its events are. */
    return (budget->allowed + (double)allowance->count / WEIR_PACE_SLOTS) / (budget->events + 1);
}

void weir_budget_set_spent(weir_budget *budget, weir_time time, int64_t spent)
{
    weir_span period = budget->allowance.period;
    if (!by_count(budget))
        return;
    bool timed = !period.in_events && time != WEIR_NO_TIME;
    weir_spending_set(&budget->spending,
                      weir_budget_period(period, timed ? time : budget->position), spent);
}

json_t *weir_budget_describe(const weir_budget *budget)
{
    const weir_allowance *allowance = &budget->allowance;
    double left = fmax(floor(flags_left(budget)), 0);
    double price = left > 0 ? weir_ranking_at(&budget->ranking, room_above(budget, left)) : NAN;
    if (!by_count(budget))
        return weir_must(json_pack("{sf sI so?}", "share", allowance->share, "left",
                                   (json_int_t)left, "price", json_real(price)));
    char period[WEIR_TIME_SIZE];
    int64_t spent = weir_spending_in(&budget->spending, period_of(budget));
    return weir_must(json_pack("{sI ss sI sI so?}", "count", (json_int_t)allowance->count, "period",
                               weir_span_format(allowance->period, period), "spent",
                               (json_int_t)spent, "left", (json_int_t)left, "price",
                               json_real(price)));
}

json_t *weir_budget_save(const weir_budget *budget)
{
    weir_span period = budget->allowance.period;
    return weir_must(json_pack(
        "{sI sb sI so so so so so}", "period", (json_int_t)period.length, "in_events",
        period.in_events, "position", (json_int_t)budget->position, "sums",
        weir_numbers_save(budget->sums, WEIR_COUNT(budget->sums)), "ranking",
        weir_ranking_save(&budget->ranking), "pace", weir_pace_save(&budget->pace), "stamps",
        weir_stamps_save(&budget->stamps), "spending", weir_spending_save(&budget->spending)));
}

bool weir_budget_load(weir_budget *budget, const json_t *saved)
{
    weir_budget loaded = {0};
    json_int_t length;
    json_int_t position;
    int in_events;
    if (json_unpack((json_t *)saved, "{sI sb sI}", "period", &length, "in_events", &in_events,
                    "position", &position) ||
        length < 0 || position != within_reach(position) ||
        !weir_numbers_load(json_object_get(saved, "sums"), -1, loaded.sums,
                           WEIR_COUNT(loaded.sums)) ||
        !weir_ranking_load(&loaded.ranking, json_object_get(saved, "ranking")) ||
        !weir_pace_load(&loaded.pace, json_object_get(saved, "pace")) ||
        !weir_stamps_load(&loaded.stamps, json_object_get(saved, "stamps")) ||
        !weir_spending_load(&loaded.spending, json_object_get(saved, "spending")))
        return false;
    loaded.allowance.period = (weir_span){length, in_events};
    loaded.position = position;
    weir_budget_change(&loaded, &budget->allowance);
    *budget = loaded;
    return true;
}
