/*
 * The scores and costs of a stretch of records, as columns. Each column is filled by a loop of its
 * own, so what kind of term it is gets asked once for the stretch, and a constant costs nothing.
 */
#pragma once

#include "engine/plan.h"

typedef struct {
    double score[WEIR_STRETCH]; /* NaN if the record has a fault, which these loops do not name */
    double base[WEIR_STRETCH];
    double costs[WEIR_COST_COUNT][WEIR_STRETCH];
    size_t filled; /* how many cells of the constant columns are set; zero it for a new lane */
} weir_prices;

void weir_prices_read(weir_prices *prices, const weir_lane *lane, const weir_stretch *stretch);

/*
 * Lists the records but those that are sound and clearly get the `unwanted` decision, and returns
 * their count. The lane's policy is that of every record: there are no segments or models.
 */
size_t weir_prices_sift(const weir_prices *prices, size_t count, const weir_lane *lane,
                        weir_decision unwanted, uint8_t kept[WEIR_STRETCH]);

/* The expected cost of the records that weir_prices_sift left out, not counting gains. */
double weir_prices_sifted_cost(const weir_prices *prices, size_t count, const weir_lane *lane,
                               weir_decision unwanted, const uint8_t *kept, size_t kept_count);

/* Sets the event's score, base and costs. */
static inline void weir_prices_get(const weir_prices *prices, size_t at, weir_event *event)
{
    event->score = prices->score[at];
    event->base = prices->base[at];
    event->costs = (weir_costs){prices->costs[WEIR_COST_FP][at], prices->costs[WEIR_COST_FN][at],
                                prices->costs[WEIR_COST_TP][at], prices->costs[WEIR_COST_TN][at]};
}
