#include "engine/batch.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "engine/prices.h"
#include "ledger/entry.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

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
} reader;

static const weir_value absent = {.type = WEIR_ABSENT};

static void reader_start(reader *in, weir_batch *batch, const weir_reading *reading, bool labels)
{
    const weir_plan *plan = reading->plan;
    bool guest = labels && !reading->labels;
    void **scanner = guest ? &batch->label_scanner : &batch->scanner;

    in->batch = batch;
    in->reading = reading;
    in->schema = labels ? &plan->labels : &plan->events;
    in->format = guest ? reading->labels_format : batch->format;
    if (!*scanner)
        *scanner = in->format->scanner_new(&in->schema->shape);
    in->scanner = *scanner;
    in->lacking = NULL;
    in->values = in->lone;
}

static const weir_value *value_at(const reader *in, int slot)
{
    return slot == WEIR_NO_SLOT ? &absent : &in->values[slot];
}

static bool reads_labels(const reader *in)
{
    return in->schema == &in->reading->plan->labels;
}

/* Faults */

static uint32_t keep_text(weir_batch *batch, weir_text text, size_t limit)
{
    uint32_t at = (uint32_t)batch->texts.size;
    weir_utf8_mend(text, limit, &batch->texts);
    weir_buffer_add_byte(&batch->texts, '\0');
    return at;
}

/* Puts the field's name before what a reader of values said of it. */
static bool blame_field(reader *in, int slot, const char *option)
{
    const weir_error said = in->error;
    in->lacking = in->values[slot].type == WEIR_ABSENT ? option : NULL;
    return weir_fail(&in->error, WEIR_BAD_RECORD, "%s %s",
                     in->schema->shape.fields.items[slot].name, said.message);
}

static void advise(reader *in, const weir_row *row)
{
    weir_batch *batch = in->batch;
    batch->advised_row = (size_t)(row - batch->rows);
    weir_buffer_add(&batch->advice, WEIR_TEXT("the record has: "));
    in->format->list_fields(in->scanner, &row->record, &batch->advice);
    weir_buffer_printf(&batch->advice, "; name the right field with %s", in->lacking);
}

/* A row keeps the first of its faults, which is the gravest. */
__attribute__((cold)) static void note_fault(reader *in, weir_row *row, weir_fault fault)
{
    weir_batch *batch = in->batch;
    if (row->fault == WEIR_FAULT_NONE) {
        row->fault = (uint8_t)fault;
        row->cause = keep_text(batch, weir_text_of(in->error.message), sizeof in->error.message);
        batch->faults++;
        if (in->lacking && batch->advice.size == 0)
            advise(in, row);
    }
    in->lacking = NULL;
}

/* The parts of an event */

static bool lacks_a_field(const reader *in)
{
    const weir_schema *schema = in->schema;
    for (int slot = 0; slot < (int)schema->shape.fields.count; slot++)
        if (in->values[slot].type == WEIR_ABSENT && slot != schema->id_slot &&
            slot != schema->time_slot && slot != schema->label_slot)
            return true;
    return false;
}

static bool read_term(reader *in, const weir_expr *term, const char *option, double *number)
{
    if (weir_expr_constant(term, number) || weir_expr_eval(term, in->values, number, &in->error))
        return true;
    in->lacking = lacks_a_field(in) ? option : NULL;
    return weir_fail_in(&in->error, "%s", option + strlen("--"));
}

static bool read_score(reader *in, const weir_lane *lane, double *score)
{
    if (!weir_value_number(&in->values[lane->score_slot], score, &in->error))
        return blame_field(in, lane->score_slot, lane->compared ? "--compare" : "--score-field");
    if (weir_score_fits(lane->settings.score_kind, *score))
        return true;
    weir_fail(&in->error, WEIR_BAD_RECORD,
              "is %.10g, out of the range 0 to 1 of a probability (see --score-kind)", *score);
    return blame_field(in, lane->score_slot, NULL);
}

static bool read_base(reader *in, const weir_lane *lane, weir_event *event)
{
    double weight = 1;
    if (!read_term(in, lane->class_weight, "--class-weight", &weight))
        return false;
    if (weight <= 0)
        return weir_fail(&in->error, WEIR_BAD_RECORD, "class-weight: is %g, not above 0", weight);
    event->base = weir_base_of(lane->settings.score_kind, event->score, weight);
    return true;
}

static weir_fault read_lane(reader *in, const weir_lane *lane, weir_event *event)
{
    weir_costs *costs = &event->costs;
    if (!read_score(in, lane, &event->score))
        return WEIR_FAULT_SCORE;
    bool priced = read_base(in, lane, event) &&
                  read_term(in, lane->costs[WEIR_COST_FP], "--cost-fp", &costs->fp) &&
                  read_term(in, lane->costs[WEIR_COST_FN], "--cost-fn", &costs->fn) &&
                  read_term(in, lane->costs[WEIR_COST_TP], "--cost-tp", &costs->tp) &&
                  read_term(in, lane->costs[WEIR_COST_TN], "--cost-tn", &costs->tn);
    event->segment = event->model = 0;
    return priced ? WEIR_FAULT_NONE : WEIR_FAULT_COST;
}

/* Gives the key of a segment or model. A name too long for the ledger ends in part of its key. */
static uint64_t read_group(reader *in, int slot, uint32_t *name)
{
    if (slot == WEIR_NO_SLOT)
        return 0;
    char scratch[WEIR_SPELLING_SIZE];
    weir_text text = weir_value_spelling(&in->values[slot], scratch);
    if (text.size == 0)
        text = WEIR_TEXT("(none)");
    uint64_t key = XXH3_64bits(text.data, text.size) | 1;

    weir_buffer *texts = &in->batch->texts;
    *name = keep_text(in->batch, text, WEIR_NAME_SIZE - 1);
    if (!weir_text_equal(text, weir_text_of(texts->data + *name))) {
        texts->size = *name;
        weir_utf8_mend(text, WEIR_NAME_SIZE - sizeof "~12345678", texts);
        texts->size = *name + strnlen(texts->data + *name, texts->size - *name);
        weir_buffer_printf(texts, "~%08" PRIx32 "%c", (uint32_t)(key >> 32), '\0');
    }
    return key;
}

static void read_lane_rows(reader *in, weir_row *row)
{
    weir_batch *batch = in->batch;
    size_t lane_count = in->reading->plan->lane_count;
    batch->lane_rows = weir_grow(batch->lane_rows, &batch->lane_capacity,
                                 batch->capacity * lane_count, sizeof *batch->lane_rows);
    weir_lane_row *out = &batch->lane_rows[(size_t)(row - batch->rows) * lane_count];
    for (size_t i = 0; i < lane_count; i++) {
        const weir_lane *lane = &in->reading->plan->lanes[i];
        out[i].event = row->event;
        weir_fault fault = i ? read_lane(in, lane, &out[i].event) : WEIR_FAULT_NONE;
        out[i].usable = fault == WEIR_FAULT_NONE;
        if (!out[i].usable) {
            if (!lane->compared)
                weir_fail_in(&in->error, "shadow %s", lane->settings.name);
            note_fault(in, row, fault);
        }
        out[i].event.segment = read_group(in, lane->segment_slot, &out[i].segment_name);
        out[i].event.model = read_group(in, lane->model_slot, &out[i].model_name);
    }
    row->event = out[0].event;
}

/* The parts that events and labels share */

static inline bool read_id(reader *in, weir_row *row, bool needed)
{
    int slot = in->schema->id_slot;
    row->event.id = WEIR_NO_ID;
    if (slot == WEIR_NO_SLOT)
        return true;
    if (weir_value_id(&in->values[slot], &row->event.id, &in->error)) {
        if (row->event.id != WEIR_NO_ID || !needed)
            return true;
        weir_fail(&in->error, WEIR_BAD_RECORD, "is missing, so %s",
                  row->kind == WEIR_ROW_EVENT ? "no label can find this event"
                                              : "this label can find no event");
    }
    row->event.id = WEIR_NO_ID;
    blame_field(in, slot, reads_labels(in) ? "--labels-id-field" : "--id-field");
    note_fault(in, row, WEIR_FAULT_ID);
    return false;
}

static inline void read_time(reader *in, weir_row *row)
{
    int slot = in->schema->time_slot;
    row->event.time = WEIR_NO_TIME;
    if (slot == WEIR_NO_SLOT || weir_value_time(&in->values[slot], &row->event.time, &in->error))
        return;
    row->event.time = WEIR_NO_TIME;
    blame_field(in, slot, NULL);
    note_fault(in, row, WEIR_FAULT_TIME);
}

static inline weir_label label_of(const reader *in)
{
    const weir_value *value = value_at(in, in->schema->label_slot);
    return value->type == WEIR_ABSENT ? WEIR_NO_LABEL
                                      : weir_label_of(in->reading->plan->words, value);
}

static void note_unknown_label(reader *in, weir_row *row)
{
    char scratch[WEIR_SPELLING_SIZE];
    weir_text word = weir_value_spelling(&in->values[in->schema->label_slot], scratch);
    word.size = word.size < 60 ? word.size : 60;
    weir_fail(&in->error, WEIR_BAD_RECORD,
              "unknown label \"%.*s\"; if it is one, add it to --positive or --negative",
              WEIR_TEXT_ARGS(word));
    note_fault(in, row, WEIR_FAULT_LABEL);
}

/* Rows */

static inline void read_label(reader *in, weir_row *row)
{
    row->kind = WEIR_ROW_LABEL;
    if (!read_id(in, row, true))
        row->kind = WEIR_ROW_BAD_LABEL;
    read_time(in, row);
    if (row->label == WEIR_UNKNOWN_LABEL)
        note_unknown_label(in, row);
}

/* Returns false for a record that says nothing. */
static bool read_from_labels(reader *in, weir_row *row)
{
    int slot = in->schema->label_slot;
    row->label = (uint8_t)label_of(in);
    if (row->label == WEIR_NO_LABEL)
        row->label = (uint8_t)in->reading->plan->labels_value;
    if (row->label != WEIR_NO_LABEL) {
        read_label(in, row);
        return true;
    }
    if (in->values[slot].type != WEIR_ABSENT)
        return false;
    row->kind = WEIR_ROW_BAD_LABEL;
    weir_fail(&in->error, WEIR_BAD_RECORD, "is missing");
    blame_field(in, slot, "--label-field, or give each record one label with --labels-value");
    note_fault(in, row, WEIR_FAULT_MALFORMED);
    return true;
}

/* For an event whose score, costs and label are in its row. */
static inline void read_beyond_prices(reader *in, weir_row *row)
{
    const weir_plan *plan = in->reading->plan;
    /* History that carries its own labels has no need of ids. */
    read_id(in, row,
            plan->lanes[0].settings.join &&
                value_at(in, in->schema->label_slot)->type == WEIR_ABSENT);
    read_time(in, row);
    if (weir_has_lane_rows(plan))
        read_lane_rows(in, row);
    if (row->label == WEIR_UNKNOWN_LABEL)
        note_unknown_label(in, row);
}

static void read_from_events(reader *in, weir_row *row, size_t overhead)
{
    const weir_plan *plan = in->reading->plan;
    const weir_lane *lane = &plan->lanes[0];
    row->label = (uint8_t)label_of(in);
    if (row->label != WEIR_NO_LABEL && lane->settings.join &&
        in->values[lane->score_slot].type == WEIR_ABSENT) {
        read_label(in, row);
        return;
    }
    if (row->record.bytes.size + overhead > in->reading->most_bytes) {
        row->kind = WEIR_ROW_BROKEN;
        weir_fail(&in->error, WEIR_BAD_RECORD, "a record of %zu bytes is too big for the output",
                  row->record.bytes.size + overhead);
        note_fault(in, row, WEIR_FAULT_SIZE);
        return;
    }
    weir_fault fault = read_lane(in, lane, &row->event);
    if (fault != WEIR_FAULT_NONE) {
        row->kind = WEIR_ROW_UNDECIDED;
        note_fault(in, row, fault);
        read_time(in, row); /* a flag on it counts toward the budget of its period */
        return;
    }
    row->kind = WEIR_ROW_EVENT;
    read_beyond_prices(in, row);
}

static inline weir_row *next_row(weir_batch *batch)
{
    if (batch->count == batch->capacity)
        batch->rows = weir_grow(batch->rows, &batch->capacity, batch->count + 1, sizeof(weir_row));
    return &batch->rows[batch->count];
}

static void read_row(reader *in, weir_row *row, weir_scan scan, size_t overhead)
{
    row->fault = WEIR_FAULT_NONE;
    row->event.time = WEIR_NO_TIME;
    if (scan != WEIR_SCAN_RECORD) {
        row->kind = reads_labels(in)             ? WEIR_ROW_BAD_LABEL
                    : scan == WEIR_SCAN_UNUSABLE ? WEIR_ROW_UNDECIDED
                                                 : WEIR_ROW_BROKEN;
        note_fault(in, row, WEIR_FAULT_MALFORMED);
    } else if (!reads_labels(in)) {
        read_from_events(in, row, overhead);
    } else if (!read_from_labels(in, row)) {
        return;
    }
    in->batch->count++;
}

/* Stretches */

static void read_alone(reader *in, const weir_stretch *stretch, size_t at)
{
    weir_row *row = next_row(in->batch);
    row->record = stretch->records[at];
    in->values = stretch->values + at * stretch->width;
    read_row(in, row, WEIR_SCAN_RECORD, 0);
}

/* Whether an event is nothing but its score and costs. */
static bool is_bare(const weir_plan *plan)
{
    const weir_schema *events = &plan->events;
    return events->id_slot == WEIR_NO_SLOT && events->time_slot == WEIR_NO_SLOT &&
           events->label_slot == WEIR_NO_SLOT && !weir_has_lane_rows(plan);
}

/* Makes rows of the listed records. One that could not be priced is read again, to learn why. */
static void read_priced(reader *in, const weir_stretch *stretch, const weir_prices *prices,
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
            row->label = (uint8_t)label_of(in);
            read_beyond_prices(in, row);
        }
    }
    batch->count = (size_t)(row - batch->rows);
}

static size_t bytes_in(const weir_stretch *stretch)
{
    weir_text last = stretch->records[stretch->count - 1].bytes;
    return (size_t)(last.data + last.size - stretch->records[0].bytes.data);
}

static void read_stretch(reader *in, const weir_stretch *stretch, weir_prices *prices)
{
    const weir_reading *reading = in->reading;
    const weir_lane *lane = &reading->plan->lanes[0];
    size_t count = stretch->count;
    if (reads_labels(in) || bytes_in(stretch) > reading->most_bytes) {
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
static uint64_t scan_records(reader *in, weir_text bytes)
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
            read_row(in, row, scan, 0);
    }
    return cursor.lines;
}

static void scan_piece(weir_batch *batch, const weir_reading *reading)
{
    reader in;
    reader_start(&in, batch, reading, reading->labels);
    if (in.format->enter)
        in.format->enter(in.scanner, &batch->piece);

    weir_text bytes = batch->piece.bytes;
    if (batch->cut == WEIR_CUT_BROKEN) {
        weir_row *row = next_row(batch);
        row->record = (weir_record){.bytes = bytes};
        in.error = batch->broken;
        read_row(&in, row, WEIR_SCAN_BROKEN, 0);
    }
    batch->lines = batch->cut == WEIR_CUT_RECORDS ? scan_records(&in, bytes) : batch->piece.lines;
}

static void scan_messages(weir_batch *batch, const weir_reading *reading)
{
    reader readers[2]; /* by is_label */
    reader_start(&readers[0], batch, reading, reading->labels);
    reader_start(&readers[1], batch, reading, reading->labels || reading->labels_format);
    if (batch->format->enter)
        batch->format->enter(batch->scanner, &batch->piece);

    weir_messages *messages = batch->messages;
    for (size_t i = 0; i < messages->count; i++) {
        const weir_message *message = &messages->items[i];
        if (message->tombstone)
            continue;
        reader *in = &readers[message->is_label && !reading->labels];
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
        read_row(in, row, scan, message->overhead);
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
