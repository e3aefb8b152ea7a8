/* A plan: the options, checked and compiled. It says how to read records and how to decide. */
#pragma once

#include "engine/format.h"
#include "expr/expr.h"
#include "learner/learner.h"
#include "record/label.h"

typedef enum {
    WEIR_COST_FP,
    WEIR_COST_FN,
    WEIR_COST_TP,
    WEIR_COST_TN,
    WEIR_COST_COUNT
} weir_cost_cell;

/* One way of deciding. Its slots are in the plan's `events`. */
typedef struct {
    weir_settings settings;
    weir_policy *policy; /* to start from */
    bool compared;       /* it is no shadow, but a --compare of weir tune */
    int score_slot;
    int segment_slot; /* or WEIR_NO_SLOT */
    int model_slot;   /* or WEIR_NO_SLOT */
    weir_expr *class_weight;
    weir_expr *costs[WEIR_COST_COUNT]; /* each is "0" if it was not given */
} weir_lane;

/* The records of one kind of source. A slot that the run has no use for is WEIR_NO_SLOT. */
typedef struct {
    weir_shape shape;
    int id_slot;
    int time_slot;
    int label_slot;
    bool expects_time; /* the user has named its field */
} weir_schema;

typedef enum {
    WEIR_ON_ERROR_MARK, /* "decision":"error" */
    WEIR_ON_ERROR_FLAG,
    WEIR_ON_ERROR_PASS,
    WEIR_ON_ERROR_STOP
} weir_on_error;

typedef struct {
    weir_schema events;
    weir_schema labels;      /* of a --labels source */
    weir_label labels_value; /* --labels-value, or WEIR_NO_LABEL */
    weir_label_words *words;
    weir_lane lanes[WEIR_MAX_LANES];
    size_t lane_count;
    weir_on_error on_error;
    bool keeps_ledger; /* something needs the ledger: the join, statistics or a state folder */
} weir_plan;

/* Points `starts` at the plan's lanes, for a learner. */
void weir_plan_starts(const weir_plan *plan, weir_lane_start starts[WEIR_MAX_LANES]);

static inline weir_decision weir_decision_on_error(const weir_plan *plan)
{
    switch (plan->on_error) {
    case WEIR_ON_ERROR_FLAG:
        return WEIR_FLAG;
    case WEIR_ON_ERROR_PASS:
        return WEIR_PASS;
    default:
        return WEIR_UNDECIDED;
    }
}

void weir_plan_free(weir_plan *plan);
