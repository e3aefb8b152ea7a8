/* The models and segments that a lane has seen. A stratum is one model in one segment. */
#pragma once

#include "ledger/join.h"
#include "tune/bins.h"

#define WEIR_MAX_MODELS 32
#define WEIR_MAX_SEGMENTS 1024

/* Each table ends in a slot for all that did not fit. */
#define WEIR_MODEL_SLOTS (WEIR_MAX_MODELS + 1)
#define WEIR_SEGMENT_SLOTS (WEIR_MAX_SEGMENTS + 1)

#define WEIR_MODEL_NAMES 512

#define WEIR_RAW_SAMPLE 4096

/* Segments are counted in bins this many times as wide as those of the pool. */
#define WEIR_COARSE 16

/* How one model's raw scores are binned. The bins are drawn again when the scores move. */
typedef struct {
    weir_scale scale;
    double sample[WEIR_RAW_SAMPLE]; /* a ring of the latest scores */
    int64_t seen;
    int64_t drawings;
    int32_t expected[WEIR_MAX_EDGES + 1]; /* by bin: the sample from which it was drawn */
    int32_t counted[WEIR_MAX_EDGES + 1];  /* and the one that is filling */
} weir_ranks;

typedef struct {
    uint64_t id;
    int64_t since;      /* events before this sequence belong to an earlier holder of the slot */
    int64_t last_event; /* a sequence */
    weir_time last_time;
    char name[WEIR_NAME_SIZE];
} weir_model;

typedef struct {
    uint64_t id;
    char name[WEIR_NAME_SIZE];
} weir_segment;

/* Plain data. Zeroed, it is empty and ready. */
typedef struct {
    size_t model_count, segment_count;
    bool models_overflowed, segments_overflowed;
    weir_model models[WEIR_MODEL_SLOTS];
    weir_segment segments[WEIR_SEGMENT_SLOTS];
    /* A ring of models' names. The ledger gives each once, and a model may get its slot later. */
    weir_segment model_names[WEIR_MODEL_NAMES];
    size_t models_named;
    uint16_t index[4 * WEIR_MAX_SEGMENTS]; /* 0, or 1 + a segment's slot */
} weir_strata;

/* The slot of a segment, which it is given if there is one left. */
unsigned weir_strata_segment(weir_strata *strata, uint64_t id);

/* The slot of a model, or WEIR_MAX_MODELS if it has none. */
unsigned weir_strata_find_model(const weir_strata *strata, uint64_t id);

/* Gives a new model a free slot, or that of a model that has gone quiet; or WEIR_MAX_MODELS. */
unsigned weir_strata_add_model(weir_strata *strata, uint64_t id, int64_t sequence, weir_time now);

/* Gives a model its name, whether or not it has a slot. */
void weir_strata_name_model(weir_strata *strata, uint64_t id, const char *name);

/*
 * Takes note of a score, and returns the bin to count it in. That is only a name: bins of different
 * drawings differ, and their events are placed by their mean score.
 */
uint16_t weir_ranks_count(weir_ranks *ranks, double score);

/* The scale in force, even if too few scores have come to draw one for good. */
void weir_ranks_scale(const weir_ranks *ranks, weir_scale *scale);

/* Spreads a scale of few bins out, so that coarsening does not merge them. */
static inline unsigned weir_ranks_stride(const weir_scale *scale)
{
    return scale->count < WEIR_BINS / WEIR_COARSE ? WEIR_COARSE : 1;
}
