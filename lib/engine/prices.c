#include "engine/prices.h"

#include "policy/judge.h"

#include <float.h>

static void read_scores(weir_prices *prices, const weir_lane *lane, const weir_stretch *stretch)
{
    const weir_score_kind kind = lane->settings.score_kind;
    const weir_value *value = stretch->values + lane->score_slot;
    const size_t count = stretch->count;
    const size_t width = stretch->width;
    weir_error unused;
    for (size_t i = 0; i < count; i++, value += width) {
        double *score = &prices->score[i];
        if (value->type == WEIR_ABSENT || !weir_value_number(value, score, &unused) ||
            !weir_score_fits(kind, *score))
            *score = NAN;
    }
}

/* The first `filled` cells of a constant's column are set already. */
static void read_term(weir_prices *prices, const weir_expr *term, const weir_stretch *stretch,
                      size_t filled, double *column)
{
    const size_t count = stretch->count;
    const size_t width = stretch->width;
    const int slot = weir_expr_slot(term);
    double constant;
    weir_error unused;
    if (weir_expr_constant(term, &constant)) {
        for (size_t i = filled; i < count; i++)
            column[i] = constant;
    } else if (slot != WEIR_NO_SLOT) {
        const weir_value *value = stretch->values + slot;
        for (size_t i = 0; i < count; i++, value += width)
            if (value->type == WEIR_ABSENT || !weir_value_number(value, &column[i], &unused))
                prices->score[i] = column[i] = NAN;
    } else {
        for (size_t i = 0; i < count; i++)
            if (isnan(prices->score[i]) ||
                !weir_expr_eval(term, stretch->values + i * width, &column[i], &unused))
                prices->score[i] = column[i] = NAN;
    }
}

static void read_bases(weir_prices *prices, const weir_lane *lane, const weir_stretch *stretch)
{
    const weir_score_kind kind = lane->settings.score_kind;
    if (lane->settings.class_weight == 1 && kind != WEIR_SCORE_LOGIT) {
        memcpy(prices->base, prices->score, stretch->count * sizeof *prices->base);
        return;
    }
    read_term(prices, lane->class_weight, stretch, 0, prices->base);
    for (size_t i = 0; i < stretch->count; i++) {
        double weight = prices->base[i];
        if (weight <= 0)
            prices->score[i] = NAN;
        prices->base[i] = weir_base_of(kind, prices->score[i], weight);
    }
}

void weir_prices_read(weir_prices *prices, const weir_lane *lane, const weir_stretch *stretch)
{
    read_scores(prices, lane, stretch);
    read_bases(prices, lane, stretch);
    for (size_t cell = 0; cell < WEIR_COST_COUNT; cell++)
        read_term(prices, lane->costs[cell], stretch, prices->filled, prices->costs[cell]);
    if (prices->filled < stretch->count)
        prices->filled = stretch->count;
}

typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef int32_t pair_mask
    __attribute__((vector_size(16))); /* SSE2 has no logic for 64-bit truths */

static inline pair pair_at(const double *column, size_t at)
{
    return *(const pair *)(column + at);
}

/* The usual case of weir_judge_costs, two records at a time. It keeps the others, and an odd one.
 */
static size_t sift_by_costs(const weir_prices *prices, size_t count, weir_decision unwanted,
                            uint8_t *restrict kept)
{
    const int32_t flip = unwanted == WEIR_FLAG ? 0 : -1;
    size_t found = 0;
    size_t i = 0;
    for (; i + 1 < count; i += 2) {
        pair gain =
            pair_at(prices->costs[WEIR_COST_FN], i) - pair_at(prices->costs[WEIR_COST_TP], i);
        pair loss =
            pair_at(prices->costs[WEIR_COST_FP], i) - pair_at(prices->costs[WEIR_COST_TN], i);
        pair even = loss / (loss + gain);
        pair total = loss + gain + pair_at(prices->score, i);
        pair_mask flags = (pair_mask)(gain > 0) & (pair_mask)(pair_at(prices->base, i) >= even);
        pair_mask usual = (pair_mask)(loss > 0) & (pair_mask)(total <= DBL_MAX);
        pair_mask dropped = usual & (flags ^ flip);
        kept[found] = (uint8_t)i;
        found += (size_t)(1 + dropped[0]);
        kept[found] = (uint8_t)(i + 1);
        found += (size_t)(1 + dropped[2]);
    }
    if (i < count)
        kept[found++] = (uint8_t)i;
    return found;
}

static size_t sift_by_rule(const weir_prices *prices, size_t count, weir_settings settings,
                           const weir_rule *rule, weir_decision unwanted, uint8_t *restrict kept)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        weir_event event;
        weir_prices_get(prices, i, &event);
        kept[found] = (uint8_t)i;
        found +=
            isnan(event.score) || weir_judge_by(&settings, NAN, rule, &event).decision != unwanted;
    }
    return found;
}

/* No branch depends on the decision, which nothing could predict. */
size_t weir_prices_sift(const weir_prices *prices, size_t count, const weir_lane *lane,
                        weir_decision unwanted, uint8_t kept[WEIR_STRETCH])
{
    const weir_settings *settings = &lane->settings;
    const weir_rule *rule = weir_policy_rule(lane->policy, 0, 0);
    if (!rule && settings->priced && isnan(settings->threshold) &&
        settings->score_kind != WEIR_SCORE_RAW)
        return sift_by_costs(prices, count, unwanted, kept);
    return sift_by_rule(prices, count, *settings, rule, unwanted, kept);
}

double weir_prices_sifted_cost(const weir_prices *prices, size_t count, const weir_lane *lane,
                               weir_decision unwanted, const uint8_t *kept, size_t kept_count)
{
    const weir_rule *rule = weir_policy_rule(lane->policy, 0, 0);
    double costs[WEIR_STRETCH];
    for (size_t i = 0; i < count; i++) {
        weir_event event;
        weir_prices_get(prices, i, &event);
        double p = weir_probability_at(&lane->settings, rule, event.base);
        double cost = weir_expected_cost(&event.costs, unwanted, p);
        costs[i] = cost > 0 ? cost : 0;
    }
    for (size_t i = 0; i < kept_count; i++)
        costs[kept[i]] = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += costs[i];
    return sum;
}
