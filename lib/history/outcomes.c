#include "history/outcomes.h"

#include "learner/report.h"

#include <math.h>

const char *const weir_measure_names[WEIR_MEASURE_COUNT] = {
    "cost", "recall", "precision", "balanced_accuracy", "f1", "flagged"};

static double share(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

double weir_outcomes_measure(const weir_outcomes *outcomes, weir_measure measure, bool priced)
{
    double tp = outcomes->counts[WEIR_FLAG][true], fp = outcomes->counts[WEIR_FLAG][false];
    double fn = outcomes->counts[WEIR_PASS][true], tn = outcomes->counts[WEIR_PASS][false];
    switch (measure) {
    case WEIR_MEASURE_COST:
        return priced ? outcomes->cost : NAN;
    case WEIR_MEASURE_RECALL:
        return share(tp, tp + fn);
    case WEIR_MEASURE_PRECISION:
        return share(tp, tp + fp);
    case WEIR_MEASURE_BALANCED_ACCURACY:
        return (share(tp, tp + fn) + share(tn, tn + fp)) / 2;
    case WEIR_MEASURE_F1:
        return share(2 * tp, 2 * tp + fp + fn);
    default:
        return tp + fp;
    }
}

json_t *weir_outcomes_json(const weir_outcomes *outcomes, bool priced)
{
    json_t *json = json_object();
    for (weir_measure measure = 0; measure < WEIR_MEASURE_COUNT; measure++)
        json_object_set_new(json, weir_measure_names[measure],
                            weir_figure(weir_outcomes_measure(outcomes, measure, priced)));
    return json;
}
