#include "engine/faults.h"

#include "base/log.h"

#include <inttypes.h>

static void name_place(const weir_batch *batch, uint64_t lines, const weir_row *row,
                       weir_buffer *out)
{
    if (batch->messages) {
        const weir_message *message = &batch->messages->items[row->message];
        weir_buffer_printf(out, "kafka:%s partition %" PRId32 " offset %" PRId64, message->topic,
                           message->partition, message->offset);
    } else if (batch->format->has_lines) {
        weir_buffer_printf(out, "%s line %" PRIu64, batch->source->name,
                           lines + row->record.line + 1);
    } else {
        weir_text piece = batch->piece.bytes;
        size_t before_end = (size_t)(piece.data + piece.size - row->record.bytes.data);
        weir_buffer_printf(out, "%s offset %" PRIu64, batch->source->name,
                           batch->end.offset - before_end);
    }
}

/* Each kind has its own intervals, so a flood of one does not hide the first of another. */
static void report(weir_faults *faults, const weir_batch *batch, uint64_t lines, size_t at)
{
    const weir_row *row = &batch->rows[at];
    uint64_t nth = ++faults->counts[row->fault];
    bool advise = !faults->advised && batch->advice.size && batch->advised_row == at;
    faults->errors += weir_is_error(row);
    faults->advised |= advise;
    if (!advise && !weir_log_due(nth))
        return;

    weir_buffer line = {0};
    name_place(batch, lines, row, &line);
    weir_buffer_printf(&line, ": %s", weir_batch_text(batch, row->cause));
    if (advise)
        weir_buffer_printf(&line, "; %.*s", WEIR_TEXT_ARGS(batch->advice));
    if (nth >= 10)
        weir_buffer_printf(&line, " (%" PRIu64 " of this kind so far)", nth);
    weir_log(weir_is_error(row) ? WEIR_LOG_ERROR : WEIR_LOG_WARNING, "%s",
             weir_buffer_string(&line));
    weir_buffer_free(&line);
}

static void warn_of_absence(const weir_batch *batch, uint64_t lines, const weir_row *row,
                            const weir_field *field, const char *what, const char *option)
{
    weir_buffer line = {0};
    name_place(batch, lines, row, &line);
    weir_buffer_printf(&line, ": there is no %s in %s; the record has: ", what, field->name);
    batch->format->list_fields(batch->scanner, &row->record, &line);
    weir_log(WEIR_LOG_WARNING, "%s; name the right field with %s", weir_buffer_string(&line),
             option);
    weir_buffer_free(&line);
}

void weir_faults_expect_fields(weir_faults *faults, const weir_plan *plan, weir_row_kind kind,
                               const weir_batch *batch, uint64_t lines)
{
    size_t at = 0;
    while (!faults->begun && at < batch->count && batch->rows[at].kind != kind)
        at++;
    if (faults->begun || at == batch->count)
        return;
    faults->begun = true;
    const weir_row *row = &batch->rows[at];
    const weir_schema *schema = kind == WEIR_ROW_LABEL ? &plan->labels : &plan->events;
    const weir_field *fields = schema->shape.fields.items;
    if (schema->expects_time && row->event.time == WEIR_NO_TIME && row->fault != WEIR_FAULT_TIME)
        warn_of_absence(batch, lines, row, &fields[schema->time_slot], "time",
                        kind == WEIR_ROW_LABEL ? "--labels-time-field" : "--time-field");
    if (kind == WEIR_ROW_LABEL || !weir_has_lane_rows(plan))
        return;
    const weir_lane *lane = plan->lanes;
    const weir_lane_row *groups = &batch->lane_rows[at * plan->lane_count];
    if (lane->segment_slot != WEIR_NO_SLOT && !weir_names_a_group(batch, groups->segment_name))
        warn_of_absence(batch, lines, row, &fields[lane->segment_slot], "segment", "--segment");
    if (lane->model_slot != WEIR_NO_SLOT && !weir_names_a_group(batch, groups->model_name))
        warn_of_absence(batch, lines, row, &fields[lane->model_slot], "model", "--model-field");
}

void weir_faults_report(weir_faults *faults, const weir_batch *batch, uint64_t lines)
{
    for (size_t i = 0; batch->faults && i < batch->count; i++)
        if (batch->rows[i].fault != WEIR_FAULT_NONE)
            report(faults, batch, lines, i);
}
