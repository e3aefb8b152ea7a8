/* What some decisions came to, given the truth. */
#pragma once

#include "history/history.h"

/* Zeroed, it is empty. */
typedef struct {
    double counts[2][2]; /* by weir_decision, and then by whether the event was positive */
    double cost;
} weir_outcomes;

typedef enum {
    WEIR_MEASURE_COST,
    WEIR_MEASURE_RECALL,
    WEIR_MEASURE_PRECISION,
    WEIR_MEASURE_BALANCED_ACCURACY,
    WEIR_MEASURE_F1,
    WEIR_MEASURE_FLAGGED,
    WEIR_MEASURE_COUNT
} weir_measure;

/* Their keys in JSON. */
extern const char *const weir_measure_names[WEIR_MEASURE_COUNT];

static inline double weir_true_cost(const weir_costs *costs, weir_decision decision, bool positive)
{
    if (decision == WEIR_FLAG)
        return positive ? costs->tp : costs->fp;
    return positive ? costs->fn : costs->tn;
}

static inline void weir_outcomes_add(weir_outcomes *outcomes, const weir_costs *costs,
                                     weir_decision decision, bool positive, double weight)
{
    outcomes->counts[decision][positive] += weight;
    outcomes->cost += weight * weir_true_cost(costs, decision, positive);
}

/* NaN where it is undefined, as the cost is unless `priced`. */
double weir_outcomes_measure(const weir_outcomes *outcomes, weir_measure measure, bool priced);

/* Every measure, by name. The caller frees it. */
json_t *weir_outcomes_json(const weir_outcomes *outcomes, bool priced);
