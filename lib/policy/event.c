#include "policy/event.h"

#include "base/number.h"

#include <float.h>
#include <math.h>

double weir_base_of(weir_score_kind kind, double score, double class_weight)
{
    if (kind == WEIR_SCORE_RAW || (kind == WEIR_SCORE_PROBABILITY && class_weight == 1))
        return score;
    /* In this form each step keeps the order of scores, rounding included. */
    double odds_against = kind == WEIR_SCORE_LOGIT ? exp(-score) : (1 - score) / fabs(score);
    return 1 / (1 + class_weight * odds_against);
}

/* Searches, as an inverse formula would round otherwise than the test that decides. */
double weir_lowest_score(weir_score_kind kind, bool (*reaches)(double score, const void *context),
                         const void *context)
{
    bool bounded = kind == WEIR_SCORE_PROBABILITY;
    uint64_t below = weir_number_rank(bounded ? 0 : -DBL_MAX);
    uint64_t above = weir_number_rank(bounded ? 1 : DBL_MAX);
    if (reaches(weir_number_at_rank(below), context))
        return bounded ? 0 : -INFINITY;
    if (!reaches(weir_number_at_rank(above), context))
        return INFINITY;
    while (above - below > 1) {
        uint64_t middle = below + (above - below) / 2;
        if (reaches(weir_number_at_rank(middle), context))
            above = middle;
        else
            below = middle;
    }
    return weir_number_at_rank(above) + 0.0; /* -0 becomes 0 */
}

typedef struct {
    weir_score_kind kind;
    double base;
    double class_weight;
} target;

static bool reaches_base(double score, const void *context)
{
    const target *wanted = context;
    return weir_base_of(wanted->kind, score, wanted->class_weight) >= wanted->base;
}

double weir_score_of(weir_score_kind kind, double base, double class_weight)
{
    if (isnan(base) || (isnan(class_weight) && kind != WEIR_SCORE_RAW))
        return NAN;
    return weir_lowest_score(kind, reaches_base, &(target){kind, base, class_weight});
}
