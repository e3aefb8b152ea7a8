/* Counts the records that could not be used, and names their places at widening intervals. */
#pragma once

#include "engine/batch.h"

/* Zeroed, it is ready for the first batch of an input. */
typedef struct {
    uint64_t counts[WEIR_FAULT_COUNT];
    uint64_t errors; /* all but the unknown labels */
    bool advised;
    bool begun; /* there has been a record to use */
} weir_faults;

/* Takes each batch of an input in order, with how many lines of its source came before it. */
void weir_faults_report(weir_faults *faults, const weir_batch *batch, uint64_t lines);

/*
 * Likewise; warns if the first event, or label, lacks a time, segment or model that the user has
 * named. To lack one is no fault, so a misspelt field would otherwise pass unseen.
 */
void weir_faults_expect_fields(weir_faults *faults, const weir_plan *plan, weir_row_kind kind,
                               const weir_batch *batch, uint64_t lines);

/* Whether a lane row's name of a segment or a model came from its record. */
static inline bool weir_names_a_group(const weir_batch *batch, uint32_t name)
{
    return strcmp(weir_batch_text(batch, name), "(none)") != 0;
}

static inline bool weir_is_error(const weir_row *row)
{
    return row->fault != WEIR_FAULT_NONE && row->fault != WEIR_FAULT_LABEL;
}
