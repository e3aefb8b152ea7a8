#include "policy/event.h"

#include <float.h>
#include <math.h>

#define SIGN_BIT (UINT64_C(1) << 63)

double weir_base_of(weir_score_kind kind, double score, double class_weight)
{
    if (kind == WEIR_SCORE_RAW || (kind == WEIR_SCORE_PROBABILITY && class_weight == 1))
        return score;
    /* In this form each step keeps the order of scores, rounding included. */
    double odds_against = kind == WEIR_SCORE_LOGIT ? exp(-score) : (1 - score) / fabs(score);
    return 1 / (1 + class_weight * odds_against);
}

/* Numbers the doubles in their order. */
static uint64_t rank_of(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static double at_rank(uint64_t rank)
{
    uint64_t bits = rank & SIGN_BIT ? rank ^ SIGN_BIT : ~rank;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Searches, as an inverse formula would round otherwise than the test that decides. */
double weir_lowest_score(weir_score_kind kind, bool (*reaches)(double score, const void *context),
                         const void *context)
{
    bool bounded = kind == WEIR_SCORE_PROBABILITY;
    uint64_t below = rank_of(bounded ? 0 : -DBL_MAX);
    uint64_t above = rank_of(bounded ? 1 : DBL_MAX);
    if (reaches(at_rank(below), context))
        return bounded ? 0 : -INFINITY;
    if (!reaches(at_rank(above), context))
        return INFINITY;
    while (above - below > 1) {
        uint64_t middle = below + (above - below) / 2;
        if (reaches(at_rank(middle), context))
            above = middle;
        else
            below = middle;
    }
    return at_rank(above) + 0.0; /* -0 becomes 0 */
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
