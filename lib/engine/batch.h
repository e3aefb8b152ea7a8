/* A batch: some records of one source, and what the stages of the pipeline make of them. */
#pragma once

#include "engine/io.h"
#include "engine/plan.h"
#include "policy/decider.h"

typedef enum {
    WEIR_ROW_EVENT,
    WEIR_ROW_LABEL,
    WEIR_ROW_UNDECIDED, /* an event that cannot be decided */
    WEIR_ROW_BROKEN,    /* likewise, and its bytes cannot take notes */
    WEIR_ROW_BAD_LABEL  /* has no output */
} weir_row_kind;

/* What is wrong with a record. An event with a bad id or time is still decided. */
typedef enum {
    WEIR_FAULT_NONE,
    WEIR_FAULT_MALFORMED,
    WEIR_FAULT_SCORE,
    WEIR_FAULT_COST,
    WEIR_FAULT_SIZE,
    WEIR_FAULT_ID,
    WEIR_FAULT_TIME,
    WEIR_FAULT_LABEL, /* an unknown word, which is counted apart from the errors */
    WEIR_FAULT_COUNT
} weir_fault;

typedef struct {
    weir_record record;
    weir_event event; /* of a label, only the id and the time */
    weir_verdict verdict;
    uint32_t version; /* of the policy that gave the verdict */
    uint32_t cause;   /* of a fault: a string in the batch's `texts` */
    uint32_t message; /* which of the batch's messages it was */
    uint8_t kind;     /* weir_row_kind */
    uint8_t fault;    /* weir_fault */
    uint8_t label;    /* weir_label */
} weir_row;

/* What a row holds for each lane, if the plan has shadows, segments or models. */
typedef struct {
    weir_event event;
    bool usable;           /* a shadow may lack a field that the policy does without */
    uint32_t segment_name; /* strings in the batch's `texts` */
    uint32_t model_name;
} weir_lane_row;

/* How far a stream has been read. */
typedef struct {
    size_t source; /* in the input's list */
    uint64_t offset;
    uint64_t hash; /* of all bytes before `offset`, if the input is tracked */
} weir_place;

typedef struct {
    /* From the input. A batch may be empty: then it only shows that time passes. */
    const weir_format *format; /* NULL until one is known */
    const weir_source *source;
    weir_cut cut; /* WEIR_CUT_MORE if there is no piece */
    weir_piece piece;
    weir_error broken; /* why, for WEIR_CUT_BROKEN */
    weir_place end;
    weir_messages *messages; /* in place of a piece */
    bool last;
    weir_buffer bytes;

    /* From scanning. */
    void *scanner;
    void *label_scanner; /* for messages of --labels */
    weir_stretch *stretch;
    weir_row *rows;
    size_t count;
    size_t capacity;
    weir_lane_row *lane_rows; /* a plan's lane_count for each row */
    size_t lane_capacity;
    weir_buffer texts;
    uint64_t lines; /* line ends in the piece */
    size_t faults;
    size_t sifted[2];   /* by decision: the events that have no row */
    double sifted_cost; /* what they are expected to cost, if that is asked for */
    /* For the first row that lacks a field: the fields that it has, and the option to set. */
    size_t advised_row;
    weir_buffer advice;

    bool barrier; /* the next batch is not to be decided until this one is written */
    void *extra;  /* belongs to the pipeline's stages */
} weir_batch;

static inline const char *weir_batch_text(const weir_batch *batch, uint32_t text)
{
    return batch->texts.data + text;
}

/* How to read a batch. */
typedef struct {
    const weir_plan *plan;
    bool labels;                      /* the source is that of --labels */
    const weir_format *labels_format; /* of its messages, where they come among those of events */
    size_t most_bytes;                /* an event larger than this could not be written */
    /* Each decision stands alone, and an event that gets the `unwanted` one needs no row. */
    bool sifts;
    weir_decision unwanted;
    bool sums_sifted_cost;
} weir_reading;

/* Turns the batch's piece or messages into rows. Any thread may call, on a batch of its own. */
void weir_batch_scan(weir_batch *batch, const weir_reading *reading);

/* Gives each row its verdict, if each decision stands alone. Any thread may call, likewise. */
void weir_batch_judge(weir_batch *batch, const weir_plan *plan);

/* Likewise for some rows, by any policy of lane 0. */
void weir_rows_judge(weir_row *rows, size_t count, const weir_plan *plan,
                     const weir_policy *policy);

/* Frees what it holds, but for `extra`. */
void weir_batch_free(weir_batch *batch, const weir_reading *reading);

/* Whether a plan's batches have `lane_rows`. */
static inline bool weir_has_lane_rows(const weir_plan *plan)
{
    return plan->lane_count > 1 || plan->lanes[0].segment_slot != WEIR_NO_SLOT ||
           plan->lanes[0].model_slot != WEIR_NO_SLOT;
}
