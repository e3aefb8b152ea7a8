/*
 * The keeper of a group with a ledger: it adds this instance's entries to each commit, takes the
 * policies from the board, and runs the learner while it is elected.
 *
 * In a backlog, deciding would race months ahead of a learner that sees only what is committed, and
 * no refit would come in time to matter. So there it keeps step: each time event time has gone a
 * stride, it commits and waits a moment for the learner. It does not wait for one that is absent.
 */
#include "base/log.h"
#include "base/memory.h"
#include "io_kafka/group/ballot.h"
#include "io_kafka/group/deputy.h"
#include "io_kafka/group/marks.h"
#include "io_kafka/group/tenure.h"
#include "io_kafka/topic.h"

#include <stdlib.h>

#define BATCH_ENTRIES 4096
#define STRIDES_IN_A_WINDOW 30 /* the most, as each costs a commit and a wait */
#define STEP_PATIENCE (2 * WEIR_SECOND)
#define FAREWELL_PATIENCE (3 * WEIR_SECOND)
#define HEARTBEAT WEIR_SECOND

typedef struct {
    weir_deputy deputy;
    weir_kafka *kafka;
    weir_group_settings settings;
    weir_lanes *starts; /* as the options give them; the deputy's have the board's policies */
    weir_board board;
    weir_shelf shelf;
    weir_ballot ballot;
    weir_tenure *tenure;
    weir_buffer batch;
    weir_buffer letter;
    weir_buffer full;      /* batches that wait for the commit, each after its size */
    weir_entries singular; /* what would not be noted again if the commit failed */

    weir_time hold;       /* the watermark of labels that come from no topic */
    weir_time vouched_at; /* the learner's clock at the last commit */

    weir_span stride; /* none, unless it retunes */
    int64_t events;
    int64_t stepped;   /* the time of the last step, or the count of events */
    int64_t absent_at; /* the offset of the stats when the learner last failed to answer */
    bool stepping;     /* the next commit is a step */
    bool waits;        /* the last one was */
    bool wants_report; /* the last one was the run's last */
} group_keeper;

/* Commits */

static weir_text seal_batch(group_keeper *self, json_t *head)
{
    weir_entries *entries = &self->deputy.entries;
    self->batch.size = 0;
    if (entries->count)
        weir_batch_encode(entries->items, entries->count, &self->batch);
    entries->count = 0;
    json_object_set_new(head, "shadows", weir_lanes_shadows(self->starts));
    return weir_letter_seal(head, weir_buffer_text(&self->batch), &self->letter);
}

/* A full batch is not sent at once, since the transaction would then time out on a slow pipe. */
static void add_entry(group_keeper *self, const weir_entry *entry)
{
    weir_entries_add(&self->deputy.entries, entry);
    if (self->deputy.entries.count < BATCH_ENTRIES)
        return;
    weir_text letter = seal_batch(self, json_object());
    weir_buffer_add(&self->full, (weir_text){(const char *)&letter.size, sizeof letter.size});
    weir_buffer_add(&self->full, letter);
}

static void adopted(void *context)
{
    group_keeper *self = context;
    self->full.size = self->deputy.entries.count = 0;
    for (size_t i = 0; i < self->singular.count; i++)
        add_entry(self, &self->singular.items[i]);
    self->stepping = self->waits = false;
    self->stepped = WEIR_NO_TIME;
    weir_shares_adopt(self->deputy.shares);
}

static void send_letter(group_keeper *self, weir_text letter)
{
    weir_parcel parcel = {.topic = self->board.names.ledger, .value = letter};
    weir_courier_send(self->kafka->bound, &parcel); /* a failure fails the commit */
}

static void committing(void *context)
{
    group_keeper *self = context;
    const weir_member *member = self->deputy.member;
    json_t *head =
        weir_must(json_pack("{s:o}", "marks", weir_marks_of(member->inbox, member->all_read)));
    if (self->hold != WEIR_END_OF_TIME)
        json_object_set_new(head, "hold", json_integer(self->hold));
    self->wants_report = member->all_read || member->closing;
    if (self->stepping || self->wants_report) {
        self->board.awaited = weir_kafka_token();
        json_object_update_new(head,
                               json_pack("{s:I, s:b}", "token", (json_int_t)self->board.awaited,
                                         "report", self->wants_report));
    }
    for (size_t at = 0, size; at < self->full.size; at += sizeof size + size) {
        memcpy(&size, self->full.data + at, sizeof size);
        send_letter(self, (weir_text){self->full.data + at + sizeof size, size});
    }
    send_letter(self, seal_batch(self, head));
    weir_shares_record(self->deputy.shares);
}

static void committed(void *context)
{
    group_keeper *self = context;
    self->full.size = self->singular.count = 0;
    self->vouched_at = self->board.now;
    self->waits = self->stepping;
    self->stepping = false;
}

static void note(weir_keeper *keeper, const weir_entry *entry)
{
    group_keeper *self = (group_keeper *)keeper;
    weir_member *member = self->deputy.member;
    if (entry->kind == WEIR_ENTRY_WATERMARK) {
        self->hold = entry->time;
        return;
    }
    if (entry->kind == WEIR_ENTRY_TICK && member->inbox->count == 0)
        return; /* with no partition there is no commit */
    add_entry(self, entry);
    /* The engine says a name once, and reads outside labels once. Either may stand twice. */
    if (entry->kind == WEIR_ENTRY_SEGMENT || entry->kind == WEIR_ENTRY_MODEL ||
        (entry->kind == WEIR_ENTRY_LABEL && self->settings.outside_labels))
        weir_entries_add(&self->singular, entry);
    member->dirty = true;
    self->events += entry->kind == WEIR_ENTRY_EVENT && entry->lane == 0;
}

/* Between batches */

/* `fresh` options are newer than the post, and do not wait for the learner to hear of them. */
static bool take_policies(group_keeper *self, bool fresh, weir_error *error)
{
    self->board.new_policies = false;
    json_t *posted = weir_notice_read(&self->board.policies);
    if (fresh)
        weir_lanes_drop_outdated(self->starts, posted);
    weir_lanes *lanes = self->deputy.lanes;
    bool ok = weir_lanes_take_policies(lanes, posted, error);
    for (size_t lane = 0; lane < lanes->count; lane++)
        self->deputy.keeper.policies[lane] = lanes->policies[lane];
    json_decref(posted);
    return ok || weir_fail_in(error, "cannot use the policy in %s", self->board.names.board);
}

static bool end_tenure(group_keeper *self, bool farewell, weir_error *error)
{
    weir_tenure *tenure = self->tenure;
    self->tenure = NULL;
    self->deputy.keeper.follows = true;
    return !tenure || weir_tenure_end(tenure, farewell && !self->kafka->troubled, error);
}

static bool follow(group_keeper *self, int timeout_ms, weir_error *error)
{
    if (!weir_ballot_tend(&self->ballot, error) ||
        !weir_board_follow(&self->board, timeout_ms, error) ||
        (self->board.new_policies && !take_policies(self, false, error)))
        return false;
    if (self->ballot.elected != (self->tenure != NULL))
        weir_log(WEIR_LOG_INFO, "this instance is %s the learner of the group %s",
                 self->tenure ? "no longer" : "now", self->kafka->group);
    if (!self->ballot.elected)
        return end_tenure(self, false, error);
    if (!self->tenure)
        self->tenure = weir_tenure_begin(&self->settings, &self->shelf, &self->board, error);
    self->deputy.keeper.follows = false;
    return self->tenure && weir_tenure_tend(self->tenure, &self->board, error);
}

static bool keep_step(group_keeper *self, weir_error *error)
{
    weir_board *board = &self->board;
    if (self->waits) {
        weir_time deadline = weir_steady_clock() + STEP_PATIENCE;
        while (board->awaited && weir_steady_clock() < deadline)
            if (!follow(self, 10, error))
                return false;
        self->absent_at = board->awaited ? board->stats.offset : INT64_MIN;
        self->waits = false;
    }
    weir_time watermark = weir_inbox_watermark(self->deputy.member->inbox);
    if (watermark == WEIR_END_OF_TIME || board->stats.offset == self->absent_at)
        return true;
    int64_t reached =
        self->stride.in_events ? self->events : weir_inbox_time(self->deputy.member->inbox);
    if (self->stepped == WEIR_NO_TIME || reached < self->stepped)
        self->stepped = reached;
    if (reached != WEIR_NO_TIME && reached - self->stride.length >= self->stepped) {
        self->stepped = reached;
        self->stepping = self->deputy.member->urgent = true;
    }
    return true;
}

static bool tend(weir_keeper *keeper, weir_error *error)
{
    group_keeper *self = (group_keeper *)keeper;
    weir_member *member = self->deputy.member;
    if (self->board.now != self->vouched_at &&
        weir_steady_clock() - member->committed_at >= HEARTBEAT)
        member->dirty = true;
    return follow(self, 0, error) && (!self->stride.length || keep_step(self, error));
}

/* The end */

static bool is_reported(const group_keeper *self, int64_t end)
{
    return (self->wants_report && !self->board.awaited) || self->board.stats.offset >= end;
}

/* A job waits for as long as its learner needs. A service that was told to stop does not. */
static bool finish(weir_keeper *keeper, weir_error *error)
{
    group_keeper *self = (group_keeper *)keeper;
    bool is_job = self->deputy.member->all_read;
    int64_t start;
    int64_t end;
    if (!is_job && self->kafka->troubled)
        return true;
    if (!weir_topic_extent(self->kafka, self->board.names.ledger, &start, &end, error))
        return !is_job;
    weir_time since = weir_steady_clock();
    while (!is_reported(self, end)) {
        if (!follow(self, 10, error))
            return false;
        if (weir_steady_clock() - since < FAREWELL_PATIENCE)
            continue;
        if (!is_job || *self->settings.stop)
            break;
        if (!weir_kafka_reach(self->kafka, 6 * WEIR_KAFKA_PATIENCE_MS, error))
            return false;
        since = weir_steady_clock();
    }
    return end_tenure(self, true, error);
}

static json_t *stats(weir_keeper *keeper)
{
    const group_keeper *self = (group_keeper *)keeper;
    return weir_deputy_stats(&self->deputy, weir_notice_read(&self->board.stats));
}

static json_t *details(weir_keeper *keeper)
{
    return weir_notice_read(&((group_keeper *)keeper)->board.details);
}

static void close_keeper(weir_keeper *keeper)
{
    group_keeper *self = (group_keeper *)keeper;
    weir_error ignored;
    end_tenure(self, false, &ignored);
    weir_ballot_close(&self->ballot);
    weir_shelf_close(&self->shelf);
    weir_board_close(&self->board);
    /* The courier must not outlive the name of the ledger, nor a commit come without entries. */
    weir_member_leave(self->deputy.member);
    weir_deputy_end(&self->deputy);
    weir_lanes_free(self->starts);
    weir_buffer_free(&self->batch);
    weir_buffer_free(&self->letter);
    weir_buffer_free(&self->full);
    free(self->singular.items);
    free(self);
}

/* The start */

static weir_span stride_of(const weir_settings *settings)
{
    weir_span stride = settings->retune;
    int64_t shortest = settings->retune_window.length / STRIDES_IN_A_WINDOW;
    if (stride.length && stride.in_events == settings->retune_window.in_events &&
        stride.length < shortest)
        stride.length = shortest;
    return stride;
}

static void keep_starts(group_keeper *self, const weir_lane_start *lanes, size_t lane_count)
{
    weir_lanes_free(self->starts);
    self->starts = weir_lanes_copy(lanes, lane_count);
    self->settings.lanes = self->starts->starts;
    self->settings.lane_count = lane_count;
    self->stride = stride_of(lanes[0].settings);
}

static void reload(weir_keeper *keeper, const weir_lane_start *lanes, size_t lane_count)
{
    group_keeper *self = (group_keeper *)keeper;
    json_t *shadows = weir_lanes_shadows(self->starts);
    weir_deputy_reload(&self->deputy, lanes, lane_count);
    weir_lanes_translate(self->deputy.lanes, shadows, &self->singular);
    json_decref(shadows);
    keep_starts(self, lanes, lane_count);
    weir_error ignored; /* these policies have been taken once already */
    take_policies(self, true, &ignored);
    if (self->tenure)
        weir_tenure_reload(self->tenure, lanes, lane_count);
}

static bool open_parts(group_keeper *self, weir_error *error)
{
    weir_board *board = &self->board;
    if (!weir_board_open(board, self->kafka, error) ||
        !weir_board_found(board, self->settings.meaning, error) ||
        !take_policies(self, true, error))
        return false;
    self->shelf =
        (weir_shelf){.kafka = self->kafka, .names = &board->names, .ledger_id = board->ledger_id};
    self->vouched_at = board->now;
    return weir_shelf_open(&self->shelf, self->settings.state, error) &&
           weir_ballot_open(&self->ballot, self->kafka, &board->names, error);
}

weir_keeper *weir_group_keeper(weir_kafka *kafka, const weir_group_settings *settings,
                               weir_error *error)
{
    group_keeper *self = weir_alloc(1, sizeof *self);
    *self = (group_keeper){
        .kafka = kafka,
        .settings = *settings,
        .shelf.folder = -1,
        .hold = WEIR_END_OF_TIME,
        .absent_at = INT64_MIN,
    };
    weir_keeper_calls calls = {
        .note = note,
        .tend = tend,
        .finish = finish,
        .stats = stats,
        .details = details,
        .reload = reload,
        .close = close_keeper,
    };
    weir_deputy_start(&self->deputy, kafka, settings->lanes, settings->lane_count, calls,
                      (weir_rider){self, adopted, committing, committed});
    kafka->writes_topics = true;
    self->deputy.keeper.follows = true;
    keep_starts(self, settings->lanes, settings->lane_count);
    if (open_parts(self, error))
        return &self->deputy.keeper;
    close_keeper(&self->deputy.keeper);
    return NULL;
}
