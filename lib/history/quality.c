#include "history/quality.h"

#include "base/memory.h"
#include "tune/fit.h"

#include <math.h>
#include <stdlib.h>

/* One fold, from the highest score down. Counts are by whether an event is positive. */
typedef struct {
    uint64_t rank;
    double tied[2], above[2];
    double pairs, precisions, squares;
} descent;

static inline void pass_ties(descent *fold)
{
    double negatives = fold->tied[0], positives = fold->tied[1];
    fold->pairs += negatives * (fold->above[1] + positives / 2);
    fold->above[0] += negatives;
    fold->above[1] += positives;
    if (positives > 0)
        fold->precisions += positives * fold->above[1] / (fold->above[0] + fold->above[1]);
    fold->tied[0] = fold->tied[1] = 0;
}

void weir_quality_by_fold(const weir_examples *examples, weir_quality folds[WEIR_MAX_FOLDS + 1])
{
    descent descents[WEIR_MAX_FOLDS + 1] = {0};
    for (size_t i = examples->count; i-- > 0;) {
        const weir_example *item = &examples->items[i];
        descent *fold = &descents[item->fold];
        if (item->rank != fold->rank)
            pass_ties(fold);
        double weight = weir_example_weight(examples, item), miss = item->base - item->positive;
        fold->rank = item->rank;
        fold->tied[item->positive] += weight;
        fold->squares += weight * miss * miss;
    }
    bool raw = examples->settings->score_kind == WEIR_SCORE_RAW;
    for (size_t i = 0; i <= WEIR_MAX_FOLDS; i++) {
        descent *fold = &descents[i];
        pass_ties(fold);
        double negatives = fold->above[0], positives = fold->above[1];
        folds[i] = (weir_quality){
            .auc = negatives > 0 && positives > 0 ? fold->pairs / negatives / positives : NAN,
            .average_precision = positives > 0 ? fold->precisions / positives : NAN,
            .brier =
                raw || negatives + positives == 0 ? NAN : fold->squares / (negatives + positives),
        };
    }
}

static double expected_at(const weir_bin *bins, double weight)
{
    double expected = 0;
    for (const weir_bin *bin = bins; bin < bins + WEIR_BINS; bin++)
        if (bin->events > 0)
            expected +=
                bin->events * weir_base_of(WEIR_SCORE_PROBABILITY, bin->base / bin->events, weight);
    return expected;
}

weir_bias weir_quality_bias(const weir_examples *examples)
{
    if (examples->settings->score_kind == WEIR_SCORE_RAW)
        return (weir_bias){NAN, NAN, NAN};
    weir_bias bias = {.weight = NAN};
    weir_bin *bins = weir_alloc(WEIR_BINS, sizeof *bins);
    for (const weir_example *item = examples->items; item < examples->items + examples->count;
         item++) {
        double weight = weir_example_weight(examples, item);
        weir_bin *bin = &bins[weir_probability_bin(item->base)];
        bin->base += weight * item->base;
        bin->events += weight;
        bias.seen += weight * item->positive;
    }
    bias.expected = expected_at(bins, 1);
    double low = 1e-9, high = 1e9;
    if (expected_at(bins, low) > bias.seen && expected_at(bins, high) < bias.seen) {
        while (high > low * (1 + 1e-9)) {
            double middle = sqrt(low * high);
            *(expected_at(bins, middle) > bias.seen ? &low : &high) = middle;
        }
        bias.weight = low;
    }
    free(bins);
    return bias;
}
