#include "policy/judge.h"

#include "engine/batch.h"

void weir_rows_judge(weir_row *rows, size_t count, const weir_plan *plan, const weir_policy *policy)
{
    const weir_settings settings = plan->lanes[0].settings;
    const double threshold_base = weir_threshold_base(&settings);
    const bool has_rules = policy->rule_count > 0;
    const uint32_t version = policy->version;
    for (weir_row *row = rows, *end = rows + count; row < end; row++) {
        const weir_event *event = &row->event;
        row->version = version;
        if (row->kind != WEIR_ROW_EVENT)
            row->verdict.decision = (uint8_t)weir_decision_on_error(plan);
        else if (!has_rules)
            row->verdict = weir_judge_by(&settings, threshold_base, NULL, event);
        else
            row->verdict =
                weir_judge_by(&settings, threshold_base,
                              weir_policy_rule(policy, event->model, event->segment), event);
    }
}

void weir_batch_judge(weir_batch *batch, const weir_plan *plan)
{
    weir_rows_judge(batch->rows, batch->count, plan, plan->lanes[0].policy);
}
