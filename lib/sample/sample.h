/* A made-up stream of scored payments and their late labels, from a model that drifts. */
#pragma once

#include "base/buffer.h"
#include "base/time.h"

typedef enum {
    WEIR_SAMPLE_LATE,   /* each label is a record of its own, after its delay */
    WEIR_SAMPLE_INLINE, /* each payment holds its label */
    WEIR_SAMPLE_NONE
} weir_sample_labels;

typedef struct {
    uint64_t seed;
    int64_t count;
    weir_time start;
    double rate;  /* payments an hour */
    double drift; /* what the score's logit gains between a third and a half of the stream */
    weir_sample_labels labels;
    bool frauds_only;       /* a good payment is never labelled, as with chargebacks */
    weir_time label_delay;  /* the median */
    weir_time label_outage; /* labels due in this span, from two thirds of the way, are lost */
} weir_sample_settings;

typedef struct {
    weir_time time;
    int64_t payment; /* counted from 0 */
    bool is_label;
} weir_sample_record;

typedef struct weir_sample weir_sample;

/* Release with free(). The stream's times must fit a weir_time. */
weir_sample *weir_sample_new(const weir_sample_settings *settings);

/* Gives the records in order of time, and false once the last label is out. */
bool weir_sample_next(weir_sample *sample, weir_sample_record *record);

/* Adds the record to `out` as a line of JSON. */
void weir_sample_write(const weir_sample *sample, const weir_sample_record *record,
                       weir_buffer *out);
