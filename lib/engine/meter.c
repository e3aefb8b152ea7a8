#include "engine/meter.h"

#include <math.h>

const char *const weir_fault_names[WEIR_FAULT_COUNT] = {
    [WEIR_FAULT_MALFORMED] = "malformed", [WEIR_FAULT_SCORE] = "score", [WEIR_FAULT_COST] = "cost",
    [WEIR_FAULT_SIZE] = "size",           [WEIR_FAULT_ID] = "id",       [WEIR_FAULT_TIME] = "time",
    [WEIR_FAULT_LABEL] = "label",
};

const double *weir_score_bounds(weir_score_kind kind)
{
    static const double bounds[][WEIR_SCORE_BUCKETS] = {
        [WEIR_SCORE_PROBABILITY] = {0.0001, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3,
                                    0.5, 0.7, 0.9, 0.99, 1, INFINITY},
        [WEIR_SCORE_LOGIT] = {-10, -8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 5, 8, INFINITY},
        [WEIR_SCORE_RAW] = {-1, 0, 0.1, 0.5, 1, 3, 10, 30, 50, 100, 300, 500, 700, 900, 1000,
                            INFINITY},
    };
    return bounds[kind];
}

/* A search without branches, which scores would defeat. */
static size_t bucket_of(const double *bounds, double score)
{
    size_t at = 0;
    for (size_t step = WEIR_SCORE_BUCKETS / 2; step; step /= 2)
        at += (size_t)(bounds[at + step - 1] < score) * step;
    return at;
}

static void count_fault(weir_meter *meter, const weir_row *row)
{
    meter->errors[row->fault]++;
    if (row->kind == WEIR_ROW_UNDECIDED || row->kind == WEIR_ROW_BROKEN)
        meter->decisions[row->verdict.decision]++;
}

void weir_meter_count(weir_meter *meter, const weir_plan *plan, const weir_batch *batch,
                      bool with_scores)
{
    const double *bounds = weir_score_bounds(plan->lanes[0].settings.score_kind);
    const weir_row *last = NULL;
    size_t buckets[WEIR_SCORE_BUCKETS] = {0};
    size_t events = 0;
    size_t flags = 0;
    double expected = 0;
    double scores = 0;
    for (const weir_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        if (row->fault != WEIR_FAULT_NONE)
            count_fault(meter, row);
        if (row->kind != WEIR_ROW_EVENT)
            continue;
        last = row;
        events++;
        flags += row->verdict.decision == WEIR_FLAG;
        double cost =
            weir_expected_cost(&row->event.costs, row->verdict.decision, row->verdict.probability);
        expected += cost > 0 ? cost : 0;
        if (with_scores) {
            buckets[bucket_of(bounds, row->event.score)]++;
            scores += row->event.score;
        }
    }
    meter->decisions[WEIR_FLAG] += (double)batch->sifted[WEIR_FLAG];
    meter->decisions[WEIR_PASS] += (double)batch->sifted[WEIR_PASS];
    meter->expected_cost[0] += batch->sifted_cost;
    if (!last)
        return;
    meter->decisions[WEIR_FLAG] += (double)flags;
    meter->decisions[WEIR_PASS] += (double)(events - flags);
    meter->expected_cost[0] += expected;
    for (size_t i = 0; i < WEIR_SCORE_BUCKETS; i++)
        meter->scores[i] += (double)buckets[i];
    meter->scores[WEIR_SCORE_BUCKETS] += scores;
    weir_time time = last->event.time == WEIR_NO_TIME ? weir_wall_clock() : last->event.time;
    meter->last_event[0] = (double)time / WEIR_SECOND;
}
