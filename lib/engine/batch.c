#include "engine/batch.h"

#include "base/memory.h"
#include "engine/prices.h"
#include "engine/row_reader.h"

#include <math.h>
#include <stdlib.h>

static inline weir_row *next_row(weir_batch *batch)
{
    if (batch->count == batch->capacity)
        batch->rows = weir_grow(batch->rows, &batch->capacity, batch->count + 1, sizeof(weir_row));
    return &batch->rows[batch->count];
}

/* Stretches */

static void read_alone(weir_row_reader *in, const weir_stretch *stretch, size_t at)
{
    weir_row *row = next_row(in->batch);
    row->record = stretch->records[at];
    in->values = stretch->values + at * stretch->width;
    weir_read_row(in, row, WEIR_SCAN_RECORD, 0);
}

/* Whether an event is nothing but its score and costs. */
static bool is_bare(const weir_plan *plan)
{
    const weir_schema *events = &plan->events;
    return events->id_slot == WEIR_NO_SLOT && events->time_slot == WEIR_NO_SLOT &&
           events->label_slot == WEIR_NO_SLOT && !weir_has_lane_rows(plan);
}

/* Makes rows of the listed records. One that could not be priced is read again, to learn why. */
static void read_priced(weir_row_reader *in, const weir_stretch *stretch, const weir_prices *prices,
                        const uint8_t *listed, size_t count)
{
    weir_batch *batch = in->batch;
    const bool bare = is_bare(in->reading->plan);
    batch->rows = weir_grow(batch->rows, &batch->capacity, batch->count + count, sizeof(weir_row));
    weir_row *row = batch->rows + batch->count;
    for (size_t i = 0; i < count; i++, row++) {
        size_t at = listed[i];
        if (__builtin_expect(isnan(prices->score[at]), false)) {
            batch->count = (size_t)(row - batch->rows);
            read_alone(in, stretch, at);
            continue;
        }
        row->record = stretch->records[at];
        row->event = (weir_event){.id = WEIR_NO_ID, .time = WEIR_NO_TIME};
        weir_prices_get(prices, at, &row->event);
        row->kind = WEIR_ROW_EVENT;
        row->fault = WEIR_FAULT_NONE;
        row->label = WEIR_NO_LABEL;
        if (!bare) {
            in->values = stretch->values + at * stretch->width;
            weir_read_priced_row(in, row);
        }
    }
    batch->count = (size_t)(row - batch->rows);
}

static size_t bytes_in(const weir_stretch *stretch)
{
    weir_text last = stretch->records[stretch->count - 1].bytes;
    return (size_t)(last.data + last.size - stretch->records[0].bytes.data);
}

static void read_stretch(weir_row_reader *in, const weir_stretch *stretch, weir_prices *prices)
{
    const weir_reading *reading = in->reading;
    const weir_lane *lane = &reading->plan->lanes[0];
    size_t count = stretch->count;
    if (weir_reads_labels(in) || bytes_in(stretch) > reading->most_bytes) {
        for (size_t i = 0; i < count; i++)
            read_alone(in, stretch, i);
        return;
    }
    weir_prices_read(prices, lane, stretch);
    uint8_t listed[WEIR_STRETCH];
    if (reading->sifts && is_bare(reading->plan)) {
        count = weir_prices_sift(prices, count, lane, reading->unwanted, listed);
        in->batch->sifted[reading->unwanted] += stretch->count - count;
        if (reading->sums_sifted_cost)
            in->batch->sifted_cost += weir_prices_sifted_cost(prices, stretch->count, lane,
                                                              reading->unwanted, listed, count);
    } else {
        for (size_t i = 0; i < WEIR_STRETCH; i++)
            listed[i] = (uint8_t)i;
    }
    read_priced(in, stretch, prices, listed, count);
}

/* Batches */

/* Returns the line ends that it passed. */
static uint64_t scan_records(weir_row_reader *in, weir_text bytes)
{
    weir_batch *batch = in->batch;
    if (!batch->stretch)
        batch->stretch = weir_stretch_new(&in->schema->shape);
    weir_prices prices;
    prices.filled = 0;
    weir_cursor cursor = {bytes.data, bytes.data + bytes.size, 0};
    while (cursor.next < cursor.end) {
        in->format->scan_stretch(in->scanner, &cursor, batch->stretch);
        if (batch->stretch->count) {
            read_stretch(in, batch->stretch, &prices);
            continue;
        }
        weir_row *row = next_row(batch);
        weir_scan scan = in->format->scan(in->scanner, &cursor, &row->record, in->lone, &in->error);
        in->values = in->lone;
        if (scan != WEIR_SCAN_END)
            weir_read_row(in, row, scan, 0);
    }
    return cursor.lines;
}

static void scan_piece(weir_batch *batch, const weir_reading *reading)
{
    weir_row_reader in;
    weir_row_reader_start(&in, batch, reading, reading->labels);
    if (in.format->enter)
        in.format->enter(in.scanner, &batch->piece);

    weir_text bytes = batch->piece.bytes;
    if (batch->cut == WEIR_CUT_BROKEN) {
        weir_row *row = next_row(batch);
        row->record = (weir_record){.bytes = bytes};
        in.error = batch->broken;
        weir_read_row(&in, row, WEIR_SCAN_BROKEN, 0);
    }
    batch->lines = batch->cut == WEIR_CUT_RECORDS ? scan_records(&in, bytes) : batch->piece.lines;
}

static void scan_messages(weir_batch *batch, const weir_reading *reading)
{
    weir_row_reader readers[2]; /* by is_label */
    weir_row_reader_start(&readers[0], batch, reading, reading->labels);
    weir_row_reader_start(&readers[1], batch, reading, reading->labels || reading->labels_format);
    if (batch->format->enter)
        batch->format->enter(batch->scanner, &batch->piece);

    weir_messages *messages = batch->messages;
    for (size_t i = 0; i < messages->count; i++) {
        const weir_message *message = &messages->items[i];
        if (message->tombstone)
            continue;
        weir_row_reader *in = &readers[message->is_label && !reading->labels];
        weir_text bytes = {weir_buffer_text(&messages->bytes).data + message->start, message->size};
        weir_row *row = next_row(batch);
        weir_scan scan = WEIR_SCAN_BROKEN;
        if (bytes.size)
            scan = in->format->scan_message(in->scanner, bytes, &row->record, in->lone, &in->error);
        if (bytes.size == 0 || scan == WEIR_SCAN_END) {
            scan = WEIR_SCAN_BROKEN;
            row->record = (weir_record){.bytes = bytes};
            weir_fail(&in->error, WEIR_BAD_RECORD, "the message is empty");
        }
        row->message = (uint32_t)i;
        weir_read_row(in, row, scan, message->overhead);
    }
}

void weir_batch_scan(weir_batch *batch, const weir_reading *reading)
{
    batch->count = batch->faults = batch->lines = 0;
    batch->sifted[WEIR_PASS] = batch->sifted[WEIR_FLAG] = 0;
    batch->sifted_cost = 0;
    batch->texts.size = batch->advice.size = 0;
    /* Even an empty batch has `rows`, since C allows no arithmetic on NULL. */
    batch->rows = weir_grow(batch->rows, &batch->capacity, 1, sizeof *batch->rows);
    if (batch->messages)
        scan_messages(batch, reading);
    else if (batch->cut != WEIR_CUT_MORE)
        scan_piece(batch, reading);
}

void weir_batch_free(weir_batch *batch, const weir_reading *reading)
{
    if (batch->scanner)
        batch->format->scanner_free(batch->scanner);
    if (batch->label_scanner)
        reading->labels_format->scanner_free(batch->label_scanner);
    free(batch->stretch);
    free(batch->rows);
    free(batch->lane_rows);
    weir_buffer_free(&batch->bytes);
    weir_buffer_free(&batch->texts);
    weir_buffer_free(&batch->advice);
}
