#include "engine/row_reader.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "ledger/entry.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static const weir_value absent = {.type = WEIR_ABSENT};

void weir_row_reader_start(weir_row_reader *in, weir_batch *batch, const weir_reading *reading,
                           bool labels)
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

static const weir_value *value_at(const weir_row_reader *in, int slot)
{
    return slot == WEIR_NO_SLOT ? &absent : &in->values[slot];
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
static bool blame_field(weir_row_reader *in, int slot, const char *option)
{
    const weir_error said = in->error;
    in->lacking = in->values[slot].type == WEIR_ABSENT ? option : NULL;
    return weir_fail(&in->error, WEIR_BAD_RECORD, "%s %s",
                     in->schema->shape.fields.items[slot].name, said.message);
}

static void advise(weir_row_reader *in, const weir_row *row)
{
    weir_batch *batch = in->batch;
    batch->advised_row = (size_t)(row - batch->rows);
    weir_buffer_add(&batch->advice, WEIR_TEXT("the record has: "));
    in->format->list_fields(in->scanner, &row->record, &batch->advice);
    weir_buffer_printf(&batch->advice, "; name the right field with %s", in->lacking);
}

/* A row keeps the first of its faults, which is the gravest. */
__attribute__((cold)) static void note_fault(weir_row_reader *in, weir_row *row, weir_fault fault)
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

static bool lacks_a_field(const weir_row_reader *in)
{
    const weir_schema *schema = in->schema;
    for (int slot = 0; slot < (int)schema->shape.fields.count; slot++)
        if (in->values[slot].type == WEIR_ABSENT && slot != schema->id_slot &&
            slot != schema->time_slot && slot != schema->label_slot)
            return true;
    return false;
}

static bool read_term(weir_row_reader *in, const weir_expr *term, const char *option,
                      double *number)
{
    if (weir_expr_constant(term, number) || weir_expr_eval(term, in->values, number, &in->error))
        return true;
    in->lacking = lacks_a_field(in) ? option : NULL;
    return weir_fail_in(&in->error, "%s", option + strlen("--"));
}

static bool read_score(weir_row_reader *in, const weir_lane *lane, double *score)
{
    if (!weir_value_number(&in->values[lane->score_slot], score, &in->error))
        return blame_field(in, lane->score_slot, lane->compared ? "--compare" : "--score-field");
    if (weir_score_fits(lane->settings.score_kind, *score))
        return true;
    weir_fail(&in->error, WEIR_BAD_RECORD,
              "is %.10g, out of the range 0 to 1 of a probability (see --score-kind)", *score);
    return blame_field(in, lane->score_slot, NULL);
}

static bool read_base(weir_row_reader *in, const weir_lane *lane, weir_event *event)
{
    double weight = 1;
    if (!read_term(in, lane->class_weight, "--class-weight", &weight))
        return false;
    if (weight <= 0)
        return weir_fail(&in->error, WEIR_BAD_RECORD, "class-weight: is %g, not above 0", weight);
    event->base = weir_base_of(lane->settings.score_kind, event->score, weight);
    return true;
}

static weir_fault read_lane(weir_row_reader *in, const weir_lane *lane, weir_event *event)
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
static uint64_t read_group(weir_row_reader *in, int slot, uint32_t *name)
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

static void read_lane_rows(weir_row_reader *in, weir_row *row)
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

static inline bool read_id(weir_row_reader *in, weir_row *row, bool needed)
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
    blame_field(in, slot, weir_reads_labels(in) ? "--labels-id-field" : "--id-field");
    note_fault(in, row, WEIR_FAULT_ID);
    return false;
}

static inline void read_time(weir_row_reader *in, weir_row *row)
{
    int slot = in->schema->time_slot;
    row->event.time = WEIR_NO_TIME;
    if (slot == WEIR_NO_SLOT || weir_value_time(&in->values[slot], &row->event.time, &in->error))
        return;
    row->event.time = WEIR_NO_TIME;
    blame_field(in, slot, NULL);
    note_fault(in, row, WEIR_FAULT_TIME);
}

static inline weir_label label_of(const weir_row_reader *in)
{
    const weir_value *value = value_at(in, in->schema->label_slot);
    return value->type == WEIR_ABSENT ? WEIR_NO_LABEL
                                      : weir_label_of(in->reading->plan->words, value);
}

static void note_unknown_label(weir_row_reader *in, weir_row *row)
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

static inline void read_label(weir_row_reader *in, weir_row *row)
{
    row->kind = WEIR_ROW_LABEL;
    if (!read_id(in, row, true))
        row->kind = WEIR_ROW_BAD_LABEL;
    read_time(in, row);
    if (row->label == WEIR_UNKNOWN_LABEL)
        note_unknown_label(in, row);
}

/* Returns false for a record that says nothing. */
static bool read_from_labels(weir_row_reader *in, weir_row *row)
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
static inline void read_beyond_prices(weir_row_reader *in, weir_row *row)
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

void weir_read_priced_row(weir_row_reader *in, weir_row *row)
{
    row->label = (uint8_t)label_of(in);
    read_beyond_prices(in, row);
}

static void read_from_events(weir_row_reader *in, weir_row *row, size_t overhead)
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

void weir_read_row(weir_row_reader *in, weir_row *row, weir_scan scan, size_t overhead)
{
    row->fault = WEIR_FAULT_NONE;
    row->event.time = WEIR_NO_TIME;
    if (scan != WEIR_SCAN_RECORD) {
        row->kind = weir_reads_labels(in)        ? WEIR_ROW_BAD_LABEL
                    : scan == WEIR_SCAN_UNUSABLE ? WEIR_ROW_UNDECIDED
                                                 : WEIR_ROW_BROKEN;
        note_fault(in, row, WEIR_FAULT_MALFORMED);
    } else if (!weir_reads_labels(in)) {
        read_from_events(in, row, overhead);
    } else if (!read_from_labels(in, row)) {
        return;
    }
    in->batch->count++;
}
