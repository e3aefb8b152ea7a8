/* What the user chose for deciding and learning. Plain data; "none" is NaN or a zeroed span. */
#pragma once

#include "policy/event.h"

#define WEIR_MAX_WINDOWS 8
#define WEIR_MAX_LANES 9 /* the policy that acts, and its shadows */
#define WEIR_LANE_NAME_SIZE 48

typedef enum {
    WEIR_SILENCE_UNKNOWN,
    WEIR_SILENCE_NEGATIVE,
    WEIR_SILENCE_PASSED_NEGATIVE,
    WEIR_SILENCE_RANDOM
} weir_silence;

typedef enum {
    WEIR_TUNER_CALIBRATE,
    WEIR_TUNER_THRESHOLD
} weir_tuner;

typedef enum {
    WEIR_OBJECTIVE_COST,
    WEIR_OBJECTIVE_BALANCED_ACCURACY,
    WEIR_OBJECTIVE_F1
} weir_objective;

typedef struct {
    weir_objective objective;
    double min_recall;
    double min_precision;
} weir_goal;

/* A share of the events if `period` is none, or else a count in each period. 0 and none: no cap. */
typedef struct {
    double share;
    int64_t count;
    weir_span period;
} weir_allowance;

typedef struct {
    weir_span span;
    char name[WEIR_TIME_SIZE]; /* as the user wrote it */
} weir_window_setting;

/* One way of deciding. Lane 0 acts; each further lane is a shadow. */
typedef struct {
    char name[WEIR_LANE_NAME_SIZE];

    weir_score_kind score_kind;
    double class_weight; /* NaN if it varies by event */
    bool priced;         /* there are costs */
    bool constant_costs; /* and they are the same for every event: */
    weir_costs costs;
    double threshold; /* --threshold, on the score */
    uint64_t start;   /* weir_start_hash of that and the policy file */
    weir_allowance budget;
    double explore; /* 0 is off */
    double explore_max_cost;
    uint64_t explore_key; /* a hash of --explore-key, or 0 */
    bool segmented;       /* --segment */
    bool by_model;        /* --model-field */

    bool join;
    weir_span horizon;
    weir_silence unlabelled;
    weir_span label_delay;
    weir_window_setting windows[WEIR_MAX_WINDOWS];
    size_t window_count;

    weir_span retune;
    weir_span retune_window;
    weir_tuner tuner;
    weir_goal goal;
} weir_settings;
