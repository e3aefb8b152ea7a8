/*
 * Rows in order of arrival, each known by its number. They join at the tail and leave at the head,
 * and the pages between may be on disk.
 *
 * Most runs have one cost that varies and three that do not, so a row stores only what has been
 * seen to vary. When another value first does, a new era of wider rows begins on a new page. Rows
 * only ever widen, so there are at most six eras.
 */
#pragma once

#include "base/time.h"
#include "ledger/pool.h"
#include "ledger/snapshot.h"

#define WEIR_ROW_WORDS 4
#define WEIR_ROW_CHECK_BITS 28
#define WEIR_ROW_GONE 3 /* in place of a label: the row has left, though not yet by the head */

typedef struct {
    /* These are always stored, and can be changed. */
    weir_time time;
    uint32_t check; /* WEIR_ROW_CHECK_BITS of its hash, which the index does not keep */
    bool decision;
    bool side;
    uint8_t label;
    uint32_t report; /* when its label came */
    uint16_t tags[2];
    /* These are stored if they vary, and are fixed. */
    uint16_t weight;
    uint64_t words[WEIR_ROW_WORDS];
} weir_row;

typedef struct {
    int64_t first_row;
    int64_t first_page;
    int64_t page_rows;
    uint64_t inverse; /* of that, times 2^64: each label would else wait for three divisions */
    uint64_t width;   /* of a row, in bytes */
    /* For each word, and last the weight. Masks in place of branches keep rows quick to copy. */
    uint64_t varies[WEIR_ROW_WORDS + 1];   /* all ones, or 0 */
    uint64_t constant[WEIR_ROW_WORDS + 1]; /* 0 if it varies */
    uint64_t offset[WEIR_ROW_WORDS + 1];
} weir_era;

/* One end of a queue, which spares most rows the search for their place. */
typedef struct {
    const weir_era *era;
    char *bytes;
    int64_t end; /* it holds for the rows below this number */
} weir_queue_end;

typedef struct {
    char *bytes;        /* NULL if it is in the spill, */
    uint64_t place;     /* at this place */
    weir_time oldest;   /* no row that is still there is older */
    int64_t unlabelled; /* rows */
} weir_queue_page;

/* Zeroed but for its pool, it is empty. */
typedef struct {
    weir_pool *pool;
    int64_t head; /* the number of the first row */
    int64_t tail; /* and of the next to come */
    int64_t unlabelled;
    size_t resident; /* pages */

    weir_queue_end front;
    weir_queue_end back;

    weir_era eras[WEIR_ROW_WORDS + 2];
    size_t era_count;
    weir_queue_page *pages; /* from the page numbered `base` */
    size_t capacity;
    int64_t base;
    int64_t head_page;
    int64_t end_page;
    int64_t spilled_to; /* pages before this one need not be tried for spilling */
} weir_queue;

void weir_queue_free(weir_queue *queue);

void weir_queue_push(weir_queue *queue, const weir_row *row);

/* A row that the disk will not give back is WEIR_ROW_GONE. */
void weir_queue_get(weir_queue *queue, int64_t number, weir_row *row);
void weir_queue_expect(const weir_queue *queue, int64_t number);

/* Stores a changed row, which had this `label`. False if the disk failed: it stays as it was. */
bool weir_queue_set(weir_queue *queue, int64_t number, const weir_row *row, uint8_t label);

/* Likewise makes a row WEIR_ROW_GONE. */
bool weir_queue_drop(weir_queue *queue, int64_t number, weir_row row);

/* Moves the head up to the first row that is not gone, and gives its time. False if none is. */
bool weir_queue_front(weir_queue *queue, weir_time *time);
/* Takes out the row that weir_queue_front has just found. */
void weir_queue_pop(weir_queue *queue, weir_row *row);

/* Takes out every row older than `time`, wherever it stands, and tells `leave` of each in order. */
void weir_queue_sweep(weir_queue *queue, weir_time time,
                      void (*leave)(void *context, int64_t number, const weir_row *row),
                      void *context);

/* Moves the oldest page that can go to the spill. False if none went. */
bool weir_queue_spill(weir_queue *queue);

void weir_queue_save(const weir_queue *queue, weir_writer *writer);
/* Into an empty queue. */
bool weir_queue_load(weir_queue *queue, weir_reader *reader);

/* The bytes that a new row takes. */
static inline size_t weir_queue_width(const weir_queue *queue)
{
    return queue->era_count ? queue->eras[queue->era_count - 1].width : 0;
}
