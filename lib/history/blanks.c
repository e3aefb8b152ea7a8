#include "history/blanks.h"

/* The share of some events that may lack a label, and the rest still pass for all of them. */
#define FEW 0.05

/* How rare times must be to count as wild, and at how many far places they are looked for. */
#define WILD_ONE_IN 100
#define WILD_ROUNDS 16

typedef struct {
    size_t events, blank, unknown;
} census;

/* By side, and then of both. */
static void count(const weir_history *history, census sides[3])
{
    memset(sides, 0, 3 * sizeof *sides);
    for (const weir_past *row = history->rows; row < history->rows + history->count; row++) {
        sides[row->side].events++;
        sides[row->side].blank += row->label == WEIR_NO_LABEL;
        sides[row->side].unknown += row->label == WEIR_UNKNOWN_LABEL;
    }
    sides[2] = (census){history->count, sides[0].blank + sides[1].blank,
                        sides[0].unknown + sides[1].unknown};
}

static bool many_lack_labels(census side)
{
    return (double)(side.blank + side.unknown) > FEW * (double)side.events;
}

static bool is_labelled(const weir_past *row)
{
    return row->label == WEIR_POSITIVE || row->label == WEIR_NEGATIVE;
}

static bool check(census all, weir_told told, weir_error *error)
{
    if (all.blank == all.events)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "no event has a label; name its field with --label-field, or give "
                         "--labels and an --id-field");
    if (told.mode || !many_lack_labels(all))
        return true;
    if (all.unknown > all.blank)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "%zu of %zu labels are unknown words; add them to --positive or "
                         "--negative, or leave them out with --unlabelled unknown",
                         all.unknown, all.events);
    return weir_fail(
        error, WEIR_BAD_USAGE,
        "%zu of %zu events have no label, and the rest may be no fair sample. Say what "
        "a blank means with --unlabelled: negative (the event was fine), "
        "passed-negative (fine if it passed), or random (the labelled stand for it)",
        all.blank, all.events);
}

/* The rows whose last news is within a horizon of some end, and the times of those before them. */
typedef struct {
    size_t count;
    weir_time oldest, newest;
} tail;

static tail tail_of(const weir_history *history, weir_time end, weir_time horizon)
{
    tail found = {0, WEIR_END_OF_TIME, WEIR_NO_TIME};
    for (const weir_past *row = history->rows; row < history->rows + history->count; row++) {
        weir_time time = row->labelled_at > row->time ? row->labelled_at : row->time;
        if (time > end - horizon) {
            found.count++;
        } else if (time != WEIR_NO_TIME) {
            found.oldest = time < found.oldest ? time : found.oldest;
            found.newest = time > found.newest ? time : found.newest;
        }
    }
    return found;
}

/* A few wild times, far beyond a long history, must not make all of it mature. */
static weir_time believed_end(const weir_history *history, weir_time horizon)
{
    weir_time end = weir_history_end(history);
    for (int round = 0; round < WILD_ROUNDS && end != WEIR_NO_TIME; round++) {
        tail last = tail_of(history, end, horizon);
        if (last.count > history->count / WILD_ONE_IN || last.newest == WEIR_NO_TIME ||
            end - last.newest < 2 * horizon || last.newest - last.oldest < horizon)
            break;
        end = last.newest;
    }
    return end;
}

/*
 * Among young events the quick labels are in and the slow ones are not. So unless few are blank,
 * the labelled go too.
 */
static void leave_out_the_young(weir_history *history, weir_span horizon)
{
    int64_t end =
        horizon.in_events ? (int64_t)history->count - 1 : believed_end(history, horizon.length);
    if (end == WEIR_NO_TIME) {
        weir_history_note(history, "Events have no times, so all count as older than --horizon.");
        return;
    }
    census young = {0};
    for (size_t i = 0; i < history->count; i++) {
        weir_past *row = &history->rows[i];
        row->left_out = (horizon.in_events ? (int64_t)i : row->time) > end - horizon.length;
        young.events += row->left_out;
        young.blank += row->left_out && row->label == WEIR_NO_LABEL;
    }
    for (size_t i = 0; !many_lack_labels(young) && i < history->count; i++)
        history->rows[i].left_out &= history->rows[i].label == WEIR_NO_LABEL;
    weir_history_sweep(history, "they are younger than --horizon, so labels may still come");
}

static void acquit(weir_history *history, weir_silence mode)
{
    for (weir_past *row = history->rows; row < history->rows + history->count; row++)
        if (row->label == WEIR_NO_LABEL &&
            (mode == WEIR_SILENCE_NEGATIVE || row->side == WEIR_PASS)) {
            row->label = WEIR_NEGATIVE;
            row->silent = true;
        }
}

static void leave_out_the_flagged(weir_history *history)
{
    for (weir_past *row = history->rows; row < history->rows + history->count; row++)
        row->left_out = row->side == WEIR_FLAG;
    weir_history_sweep(history, "they were flagged, and too few of the flagged have a label");
}

/* Each side's labelled events stand for all of it. The weights average 1. */
static bool weigh_sides(weir_history *history, const census sides[3], weir_error *error)
{
    double shares[3];
    for (size_t i = 0; i < 3; i++) {
        size_t labelled = sides[i].events - sides[i].blank - sides[i].unknown;
        if (sides[i].events && !labelled)
            return weir_fail(error, WEIR_BAD_USAGE,
                             "--unlabelled random needs a sample of each side, but no %s event has "
                             "a label",
                             i == WEIR_FLAG ? "flagged" : "passed");
        shares[i] = labelled ? (double)labelled / (double)sides[i].events : 1;
    }
    history->weights[WEIR_PASS] = shares[2] / shares[WEIR_PASS];
    history->weights[WEIR_FLAG] = shares[2] / shares[WEIR_FLAG];
    return true;
}

bool weir_history_fill_blanks(weir_history *history, weir_told told, weir_error *error)
{
    const weir_settings *settings = &history->plan->lanes[0].settings;
    weir_silence mode = settings->unlabelled;
    bool acquits = mode == WEIR_SILENCE_NEGATIVE || mode == WEIR_SILENCE_PASSED_NEGATIVE;
    census sides[3];
    count(history, sides);
    if (sides[2].blank + sides[2].unknown == 0)
        return true;
    if (sides[2].blank && sides[2].blank < history->count && (acquits || told.horizon)) {
        leave_out_the_young(history, settings->horizon);
        count(history, sides);
    }
    if (!history->count)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "every event is younger than --horizon (%s), so labels may still come for "
                         "it; give the longest that a label takes, or a longer history",
                         weir_span_format(settings->horizon, (char[WEIR_TIME_SIZE]){0}));
    if (!check(sides[2], told, error) ||
        (mode == WEIR_SILENCE_RANDOM && !weigh_sides(history, sides, error)))
        return false;
    if (acquits)
        acquit(history, mode);
    if (mode == WEIR_SILENCE_PASSED_NEGATIVE && many_lack_labels(sides[WEIR_FLAG]))
        leave_out_the_flagged(history);
    for (weir_past *row = history->rows; row < history->rows + history->count; row++)
        row->left_out = !is_labelled(row);
    weir_history_sweep(history, "they have no label that is known");
    return history->count || weir_fail(error, WEIR_BAD_USAGE,
                                       "no event is left that has a label from --positive or "
                                       "--negative");
}
