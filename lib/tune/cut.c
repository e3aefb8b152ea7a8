#include "tune/cut.h"

#include <math.h>

typedef struct {
    weir_band flagged, all;
} confusion;

static double share(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static double merit(const confusion *counts, const weir_cutoff *cut, weir_goal goal, bool priced)
{
    const weir_band *flagged = &counts->flagged, *all = &counts->all;
    if (goal.objective == WEIR_OBJECTIVE_F1)
        return share(2 * flagged->positives,
                     flagged->positives + flagged->negatives + all->positives);
    if (goal.objective == WEIR_OBJECTIVE_COST && priced)
        return cut->savings;
    if (goal.objective == WEIR_OBJECTIVE_COST && !isnan(goal.min_recall))
        return cut->precision;
    if (goal.objective == WEIR_OBJECTIVE_COST && !isnan(goal.min_precision))
        return cut->recall;
    return cut->recall - share(flagged->negatives, all->negatives);
}

/* A constraint that is NaN is never missed. Flagging none has no precision, so cannot miss that. */
static double shortfall(const weir_cutoff *cut, weir_goal goal)
{
    return fmax(goal.min_recall - cut->recall, 0) +
           (cut->base == INFINITY ? 0 : fmax(goal.min_precision - cut->precision, 0));
}

static void add_band(weir_band *sum, const weir_band *band)
{
    sum->negatives += band->negatives;
    sum->positives += band->positives;
    sum->savings += band->savings;
}

weir_cutoff weir_best_cut(const weir_band *bands, size_t count, weir_goal goal, bool priced)
{
    confusion counts = {0};
    for (size_t i = count; i-- > 0;)
        add_band(&counts.all, &bands[i]);
    weir_cutoff best = {.base = INFINITY};
    double best_merit = 0, best_shortfall = shortfall(&best, goal);
    for (size_t i = count; i-- > 0;) {
        weir_band *flagged = &counts.flagged;
        add_band(flagged, &bands[i]);
        weir_cutoff cut = {
            .base = i ? bands[i].edge : -INFINITY,
            .savings = flagged->savings,
            .recall = share(flagged->positives, counts.all.positives),
            .precision = share(flagged->positives, flagged->positives + flagged->negatives),
        };
        double worth = merit(&counts, &cut, goal, priced), missing = shortfall(&cut, goal);
        if (missing < best_shortfall || (missing == best_shortfall && worth > best_merit)) {
            best = cut;
            best_merit = worth;
            best_shortfall = missing;
        }
    }
    best.meets = best_shortfall == 0;
    return best;
}

bool weir_goal_needs_cut(weir_goal goal, bool priced)
{
    return !priced || goal.objective != WEIR_OBJECTIVE_COST || !isnan(goal.min_recall) ||
           !isnan(goal.min_precision);
}
