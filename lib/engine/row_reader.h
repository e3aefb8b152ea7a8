/* From the values of one record to its row: an event, a label, or a fault with its cause. */
#pragma once

#include "engine/batch.h"

/* Reads the records of one schema into a batch. */
typedef struct {
    weir_batch *batch;
    const weir_reading *reading;
    const weir_schema *schema;
    const weir_format *format;
    void *scanner;
    const weir_value *values; /* of the record in hand: `lone`, or part of a stretch */
    weir_value lone[WEIR_MAX_FIELDS];
    weir_error error;
    const char *lacking; /* the option whose field the record lacks, when that is the error */
} weir_row_reader;

/* `labels` chooses the schema of --labels. */
void weir_row_reader_start(weir_row_reader *in, weir_batch *batch, const weir_reading *reading,
                           bool labels);

/*
 * Fills the batch's next row, whose `record` is set, and counts it unless it says nothing.
 * `overhead` is what a sink adds to the record's size.
 */
void weir_read_row(weir_row_reader *in, weir_row *row, weir_scan scan, size_t overhead);

/* Fills the rest of an event's row, which has its score and costs. */
void weir_read_priced_row(weir_row_reader *in, weir_row *row);

static inline bool weir_reads_labels(const weir_row_reader *in)
{
    return in->schema == &in->reading->plan->labels;
}
