#include "policy/explorer.h"

#include "base/random.h"
#include "record/value.h"

#include <math.h>

#define MEMORY 4096       /* events behind the means */
#define LEAST_EASE 0.0625 /* so that no label weighs overmuch once divided by its chance */
#define MOST_CHANCE 0.5
#define MOST_STAKE 1e150 /* keeps the means finite */

double weir_explorer_chance(weir_explorer *explorer, const weir_settings *settings,
                            const weir_event *event, weir_decision side, double p)
{
    /* The other decision may be the mistake that this one avoids, or it may be right. */
    const weir_costs *costs = &event->costs;
    double mistake = side == WEIR_FLAG ? costs->fn : costs->fp;
    double if_wrong = mistake - (side == WEIR_FLAG ? costs->tp : costs->tn);
    double if_right = side == WEIR_FLAG ? costs->tn - costs->fp : costs->tp - costs->fn;
    if (mistake > settings->explore_max_cost || if_wrong > settings->explore_max_cost)
        return 0;
    double wrong = isnan(p) ? 1 : side == WEIR_FLAG ? p : 1 - p;
    double stake = fmin(fmax(wrong * if_wrong + (1 - wrong) * if_right, 0), MOST_STAKE);

    /* Stakes are set against their mean and chances against theirs, which makes that the rate. */
    double step = 1 / fmin(++explorer->seen, MEMORY);
    explorer->stake += step * (stake - explorer->stake);
    double ease = stake > 0 ? fmax(explorer->stake / (explorer->stake + 2 * stake), LEAST_EASE) : 1;
    explorer->ease += step * (ease - explorer->ease);
    return fmin(settings->explore * ease / explorer->ease, fmax(settings->explore, MOST_CHANCE));
}

double weir_explorer_draw(const weir_explorer *explorer, const weir_settings *settings,
                          const weir_event *event)
{
    /* With no id, its place in the stream is what sets an event apart from its like. */
    uint64_t name = event->id != WEIR_NO_ID ? event->id : (uint64_t)explorer->seen;
    weir_random random = {weir_mix(name ^ settings->explore_key) + settings->explore_key};
    return weir_random_unit(&random);
}
