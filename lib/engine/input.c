#include "engine/input.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A batch and its rows should stay in a core's own cache from reading to writing. */
#define LEAST_READ ((size_t)16 << 10)
#define MOST_READ ((size_t)512 << 10)
#define USUAL_ROWS 2048

struct weir_input {
    weir_sources list;
    const weir_shape *shape;
    const weir_format *format;
    void *cutter;
    const void *layout; /* of the first message that has a heading */

    weir_place place;     /* of the first byte that is not cut yet */
    bool recognised;      /* this source's first bytes have been looked at */
    weir_time puzzled_at; /* by the steady clock, since when they have told no format; or 0 */
    bool ended;           /* this source has no more */
    weir_buffer rest;     /* read and not cut, from `rest_start` on */
    size_t rest_start;
    size_t read_size;

    weir_place *read_before; /* by source; NULL unless tracked */
    XXH3_state_t *hash;
};

weir_input *weir_input_new(weir_sources sources, const weir_shape *shape)
{
    weir_input *input = weir_alloc(1, sizeof *input);
    input->list = sources;
    input->shape = shape;
    input->read_size = LEAST_READ;
    return input;
}

void weir_input_free(weir_input *input)
{
    if (!input)
        return;
    if (input->cutter)
        input->format->cutter_free(input->cutter);
    weir_buffer_free(&input->rest);
    free(input->read_before);
    XXH3_freeState(input->hash);
    free(input);
}

static weir_source *source_of(const weir_input *input)
{
    return input->list.sources[input->place.source];
}

bool weir_format_follows(const weir_format *format, const weir_format *first, weir_error *error)
{
    return format->scan == first->scan ||
           weir_fail(error, WEIR_BAD_USAGE, "this is %s, after %s; one run has one format",
                     format->name, first->name);
}

static bool adopt(weir_input *input, const weir_format *format, weir_error *error)
{
    if (!input->format) {
        input->format = format;
        input->cutter = format->cutter_new(input->shape);
    } else if (weir_format_follows(format, input->format, error)) {
        input->format->cutter_restart(input->cutter);
    } else {
        return false;
    }
    return true;
}

/* To give up now would let speed decide what counts as a title, but a slow stream must be told. */
static void warn_if_slow(weir_input *input, weir_text head, const char *key)
{
    const char *end = memchr(head.data, '\n', head.size);
    if (!end || end == head.data)
        return;
    weir_time now = weir_steady_clock();
    input->puzzled_at = input->puzzled_at ? input->puzzled_at : now;
    if (now - input->puzzled_at < WEIR_SECOND / 2)
        return;
    input->puzzled_at = WEIR_END_OF_TIME;
    char shown[WEIR_EXCERPT_SIZE];
    weir_log(
        WEIR_LOG_WARNING,
        "%s: waiting for a JSON object, or a header that names \"%s\" (%s); it starts with: %s",
        source_of(input)->name, key, input->shape->key_option,
        weir_utf8_excerpt((weir_text){head.data, (size_t)(end - head.data)}, shown));
}

/* Leaves `recognised` false if it needs more bytes. */
static bool recognise(weir_input *input, weir_text head, weir_error *error)
{
    weir_sniff sniff = weir_sniff_foreign(head, input->ended, error);
    if (sniff != WEIR_SNIFF_DONE)
        return sniff == WEIR_SNIFF_MORE;

    const weir_format *format = input->list.format;
    if (!format)
        format = weir_format_of_path(input->list.formats, source_of(input)->name);
    if (!format) {
        const char *key = input->shape->fields.items[input->shape->key_slot].name;
        const char *name = weir_sniff_format(head, input->ended, key);
        if (!name) {
            warn_if_slow(input, head, key);
            return true;
        }
        format = weir_format_named(input->list.formats, name);
        if (!format)
            return weir_fail(error, WEIR_BAD_USAGE, "this looks like %s, not JSON Lines", name);
    }
    input->recognised = true;
    return adopt(input, format, error);
}

/* Cuts the batch's piece from the start of `unread`, if there is a whole one. */
static bool cut(weir_input *input, weir_text unread, bool last, weir_batch *batch,
                weir_error *error)
{
    batch->cut = WEIR_CUT_MORE;
    if (unread.size && !input->recognised && !recognise(input, unread, error))
        return weir_fail_in(error, "%s", source_of(input)->name);
    if (unread.size == 0 || !input->recognised)
        return true;

    batch->piece = (weir_piece){0};
    batch->cut = input->format->cut(input->cutter, unread, last, &batch->piece, &batch->broken);
    if (batch->cut == WEIR_CUT_REFUSED) {
        *error = batch->broken;
        return weir_fail_in(error, "%s", source_of(input)->name);
    }
    if (batch->cut != WEIR_CUT_MORE) {
        input->place.offset += batch->piece.bytes.size;
        if (input->hash) {
            XXH3_64bits_update(input->hash, unread.data, batch->piece.bytes.size);
            input->place.hash = XXH3_64bits_digest(input->hash);
        }
    }
    return true;
}

static weir_text rest_of(const weir_input *input)
{
    weir_text all = weir_buffer_text(&input->rest);
    return (weir_text){all.data + input->rest_start, all.size - input->rest_start};
}

static bool cut_rest(weir_input *input, bool last, weir_batch *batch, weir_error *error)
{
    if (!cut(input, rest_of(input), last, batch, error))
        return false;
    if (batch->cut != WEIR_CUT_MORE) {
        input->rest_start += batch->piece.bytes.size;
        batch->bytes.size = 0;
        weir_buffer_add(&batch->bytes, batch->piece.bytes);
        batch->piece.bytes = weir_buffer_text(&batch->bytes);
    }
    return true;
}

static void swap(weir_buffer *a, weir_buffer *b)
{
    weir_buffer kept = *a;
    *a = *b;
    *b = kept;
}

/* Reads into the batch's own bytes, so that only the tail of a read is ever copied. */
static bool read_and_cut(weir_input *input, size_t most, weir_batch *batch, weir_error *error)
{
    weir_source *source = source_of(input);
    if (input->rest_start == 0 && input->rest.size > LEAST_READ) {
        swap(&batch->bytes, &input->rest); /* a long record, which grows where it is */
    } else {
        batch->bytes.size = 0;
        weir_buffer_add(&batch->bytes, rest_of(input));
    }
    input->rest.size = input->rest_start = 0;
    if (!source->calls->read(source, &batch->bytes, most, &input->ended, error) ||
        !cut(input, weir_buffer_text(&batch->bytes), input->ended, batch, error))
        return false;

    size_t taken = batch->piece.bytes.size;
    if (batch->cut == WEIR_CUT_MORE)
        swap(&batch->bytes, &input->rest);
    else
        weir_buffer_add(&input->rest,
                        (weir_text){batch->bytes.data + taken, batch->bytes.size - taken});
    return true;
}

/* The bytes go through the cutter once more, which so learns their header, and into the hash. */
static bool pass_over(weir_input *input, weir_error *error)
{
    weir_place goal = input->read_before[input->place.source];
    weir_batch scrap = {0};
    bool fine = true;
    XXH3_64bits_reset(input->hash);
    while (fine && input->place.offset < goal.offset) {
        uint64_t left = goal.offset - input->place.offset - rest_of(input).size;
        bool all_here = left == 0 || input->ended;
        if (all_here && rest_of(input).size == 0)
            break;
        fine = cut_rest(input, false, &scrap, error);
        if (!fine || scrap.cut != WEIR_CUT_MORE)
            continue;
        if (all_here) {
            bool ended = input->ended;
            input->ended = true;
            fine = cut_rest(input, true, &scrap, error);
            input->ended = ended;
        } else {
            fine = read_and_cut(input, left < MOST_READ ? (size_t)left : MOST_READ, &scrap, error);
        }
    }
    weir_buffer_free(&scrap.bytes);
    if (fine && goal.offset &&
        (input->place.offset != goal.offset || input->place.hash != goal.hash))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "%s is not the input that the state recorded: its first %" PRIu64
                         " bytes have changed. Give new input a new name, or use a new --state",
                         source_of(input)->name, goal.offset);
    return fine;
}

static bool next_source(weir_input *input, weir_error *error)
{
    input->place = (weir_place){.source = input->place.source + 1};
    input->recognised = input->ended = false;
    return !input->hash || pass_over(input, error);
}

bool weir_input_resume(weir_input *input, const weir_place *read, weir_error *error)
{
    input->read_before = weir_alloc(input->list.count, sizeof *read);
    memcpy(input->read_before, read, input->list.count * sizeof *read);
    input->hash = weir_must(XXH3_createState());
    size_t begun = input->list.count - 1;
    while (begun && read[begun].offset == 0)
        begun--;

    /* Goes as far as it can now, so that a changed file is refused before any output is cut. */
    bool fine = pass_over(input, error);
    while (fine && input->place.source < begun) {
        weir_source *source = source_of(input);
        if (source->path && !input->ended)
            fine = source->calls->read(source, &input->rest, 1, &input->ended, error);
        if (!fine || !input->ended)
            break;
        fine = next_source(input, error);
    }
    return fine;
}

static bool next_piece(weir_input *input, weir_batch *batch, bool draining, weir_error *error)
{
    if (!cut_rest(input, input->ended, batch, error))
        return false;
    if (batch->cut != WEIR_CUT_MORE)
        return true;
    if (!draining && !input->ended)
        return read_and_cut(input, input->read_size, batch, error);
    batch->last = draining || input->place.source + 1 == input->list.count;
    return batch->last || next_source(input, error);
}

/* Messages that go to a stream are written under one heading, whichever thread scans them. */
static void find_layout(weir_input *input, const weir_messages *messages)
{
    const weir_format *format = input->format;
    if (!input->cutter)
        input->cutter = format->cutter_new(input->shape);
    for (size_t i = 0; i < messages->count && !input->layout; i++) {
        const weir_message *message = &messages->items[i];
        if (message->is_label || message->tombstone || message->size == 0)
            continue;
        weir_text bytes = {messages->bytes.data + message->start, message->size};
        weir_piece piece = {0};
        weir_error unused; /* the scanner will report it */
        format->cutter_restart(input->cutter);
        if (format->cut(input->cutter, bytes, true, &piece, &unused) == WEIR_CUT_HEADING)
            input->layout = piece.layout;
    }
}

static bool next_messages(weir_input *input, weir_batch *batch, bool draining, weir_error *error)
{
    weir_source *source = source_of(input);
    if (!input->format)
        input->format = input->list.format ? input->list.format : input->list.formats[0];
    if (!(batch->messages = source->calls->poll(source, error)))
        return false;
    if (input->format->write_heading)
        find_layout(input, batch->messages);
    batch->piece = (weir_piece){.layout = input->layout};
    batch->last = draining || batch->messages->ended;
    return true;
}

/* Short records make many rows of few bytes, so reads are sized by what a used batch shows. */
static void fit_reads(weir_input *input, const weir_batch *used)
{
    if (used->cut != WEIR_CUT_RECORDS)
        return;
    size_t size = used->piece.bytes.size * USUAL_ROWS / (used->count + 1);
    size_t most = 2 * input->read_size < MOST_READ ? 2 * input->read_size : MOST_READ;
    input->read_size = size < LEAST_READ ? LEAST_READ : size < most ? size : most;
}

bool weir_input_next(weir_input *input, weir_batch *batch, bool draining, weir_error *error)
{
    fit_reads(input, batch);
    batch->cut = WEIR_CUT_MORE;
    batch->messages = NULL;
    batch->last = false;
    bool fine = source_of(input)->calls->poll ? next_messages(input, batch, draining, error)
                                              : next_piece(input, batch, draining, error);
    batch->source = source_of(input);
    batch->format = input->format;
    batch->end = input->place;
    return fine;
}
