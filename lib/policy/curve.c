#include "policy/policy.h"

double weir_curve_at(const weir_curve *curve, double base)
{
    if (curve->count == 0)
        return base;

    /* Finds the last knot at or under the base, with no branch for scores to mispredict. */
    const weir_knot *knot = curve->knots;
    for (size_t left = curve->count; left > 1; left -= left / 2)
        knot = knot[left / 2].base <= base ? knot + left / 2 : knot;
    if (base <= knot->base || knot == &curve->knots[curve->count - 1])
        return knot->probability;

    double along = (base - knot->base) / (knot[1].base - knot->base);
    double probability = knot->probability + along * (knot[1].probability - knot->probability);
    return probability < knot[1].probability ? probability : knot[1].probability;
}
