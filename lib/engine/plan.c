#include "engine/plan.h"

#include <stdlib.h>

void weir_plan_starts(const weir_plan *plan, weir_lane_start starts[WEIR_MAX_LANES])
{
    for (size_t i = 0; i < plan->lane_count; i++)
        starts[i] = (weir_lane_start){&plan->lanes[i].settings, plan->lanes[i].policy};
}

void weir_plan_free(weir_plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->lane_count; i++) {
        weir_lane *lane = &plan->lanes[i];
        weir_policy_free(lane->policy);
        weir_expr_free(lane->class_weight);
        for (size_t cell = 0; cell < WEIR_COST_COUNT; cell++)
            weir_expr_free(lane->costs[cell]);
    }
    weir_label_words_free(plan->words);
    weir_fields_free(&plan->events.shape.fields);
    weir_fields_free(&plan->labels.shape.fields);
    free(plan);
}
