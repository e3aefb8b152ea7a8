#include "policy/judge.h"

#include "engine/batch.h"

void weir_batch_judge(weir_batch *batch, const weir_plan *plan)
{
    const weir_settings settings = plan->lanes[0].settings;
    const weir_policy *policy = plan->lanes[0].policy;
    const double threshold_base = weir_threshold_base(&settings);
    const bool has_rules = policy->rule_count > 0;
    const uint32_t version = policy->version;
    for (weir_row *row = batch->rows, *end = row + batch->count; row < end; row++) {
        const weir_event *event = &row->event;
        row->version = version;
        if (row->kind != WEIR_ROW_EVENT)
            row->verdict.decision = (uint8_t)weir_decision_on_error(plan);
        else if (!has_rules)
            row->verdict = weir_judge_by(&settings, threshold_base, NULL, event);
        else
            row->verdict = weir_judge(&settings, policy, event);
    }
}
