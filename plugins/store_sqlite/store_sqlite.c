/*
 * A state folder holds a snapshot of the learner and the ledger since then:
 *
 *     entries -> learner            at a checkpoint:  sync the sinks, then commit at once
 *        |                                            the batches, new policies and the head
 *        +-> batches -> scribe's thread -> SQLite
 *
 * The fold is deterministic, so the snapshot and the batches give back the very learner that
 * stopped. Once the batches outweigh what they describe, a new snapshot takes the place of both.
 * So the disk and the time to restart stay in proportion to the pending events, and each entry
 * pays a constant share of a snapshot. The price is a pause in deciding while one is copied out.
 */
#include "store_sqlite/store_sqlite.h"

#include "base/log.h"
#include "base/memory.h"
#include "ledger/codec.h"
#include "ledger/meaning.h"
#include "store_sqlite/folder.h"
#include "store_sqlite/restore.h"
#include "store_sqlite/scribe.h"
#include "store_sqlite/spill.h"

#include <stdlib.h>
#include <unistd.h>

#define BATCH_ENTRIES 2048            /* they stay in the processor's cache */
#define PART_BYTES ((size_t)96 << 10) /* under the size at which malloc maps each anew */
#define LEAST_LEDGER ((uint64_t)1 << 20)
#define SLOW_ENTRIES 4000000

typedef struct {
    weir_keeper keeper;
    int lock;
    weir_database *database;
    weir_scribe *scribe;
    weir_join_limits limits;
    size_t lane_count;
    weir_settings settings; /* of lane 0 */
    weir_learner *learner;

    json_t *resumed;  /* the progress at open */
    weir_head head;   /* of the next commit */
    bool unsaved;     /* there are entries since the last checkpoint */
    int64_t recorded; /* the newest version in the history */
    weir_burden burden;
    weir_time described; /* when the head's policy was, or 0 if it must be at once */
    bool undescribed;    /* there are entries since then */

    weir_buffer bytes;
    size_t count;
    weir_entry entries[BATCH_ENTRIES];
} store;

static void record_policy(store *self, const weir_policy *policy)
{
    weir_policy *copy = weir_policy_for_history(policy, &self->settings);
    weir_scribe_put_policy(self->scribe, copy);
    weir_policy_free(copy);
    self->recorded = policy->version;
}

static void take_policies(store *self)
{
    for (size_t lane = 0; lane < self->lane_count; lane++)
        self->keeper.policies[lane] = weir_learner_policy(self->learner, lane);
    const weir_policy *policy = self->keeper.policies[0];
    if (policy->version > self->recorded)
        record_policy(self, policy);
}

static void seal_batch(store *self)
{
    if (!self->count)
        return;
    self->bytes.size = 0;
    weir_batch_encode(self->entries, self->count, &self->bytes);
    weir_scribe_put(self->scribe, WEIR_TABLE_BATCHES, self->head.batches.end++,
                    weir_buffer_text(&self->bytes));
    self->burden.batch_bytes += self->bytes.size;
    self->burden.entries += self->count;
    self->count = 0;
    self->unsaved = true;
}

static void expect(weir_keeper *keeper, uint64_t id)
{
    weir_learner_expect(((store *)keeper)->learner, id);
}

static void note(weir_keeper *keeper, const weir_entry *entry)
{
    store *self = (store *)keeper;
    if (weir_learner_fold(self->learner, entry))
        take_policies(self);
    self->entries[self->count++] = *entry;
    if (self->count == BATCH_ENTRIES)
        seal_batch(self);
}

static bool tend(weir_keeper *keeper, weir_error *error)
{
    store *self = (store *)keeper;
    weir_order order;
    while (weir_scribe_take_order(self->scribe, &order)) {
        if (order.pinned)
            weir_learner_recall(self->learner, order.pinned);
        weir_policy_free(order.pinned);
        note(keeper, &order.entry);
        self->head.commands = order.number + 1;
        self->described = 0;
    }
    return weir_scribe_is_well(self->scribe, error);
}

static json_t *stats(weir_keeper *keeper)
{
    return weir_learner_stats(((store *)keeper)->learner);
}

static json_t *details(weir_keeper *keeper)
{
    return weir_learner_details(((store *)keeper)->learner);
}

/* Snapshots. */

typedef struct {
    weir_writer writer;
    store *store;
} part_writer;

static void seal_part(store *self)
{
    weir_scribe_put(self->scribe, WEIR_TABLE_SNAPSHOT, self->head.snapshot.end++,
                    weir_buffer_text(&self->bytes));
    self->burden.snapshot_bytes += self->bytes.size;
    self->bytes.size = 0;
}

static void write_parts(weir_writer *writer, const void *bytes, size_t size)
{
    store *self = ((part_writer *)writer)->store;
    for (size_t done = 0; done < size;) {
        if (self->bytes.size == PART_BYTES)
            seal_part(self);
        size_t room = PART_BYTES - self->bytes.size;
        size_t taken = room < size - done ? room : size - done;
        weir_buffer_add(&self->bytes, (weir_text){(const char *)bytes + done, taken});
        done += taken;
    }
}

/* It counts from the next commit on. */
static void take_snapshot(store *self)
{
    seal_batch(self);
    self->unsaved = true;
    self->head.snapshot.first = self->head.snapshot.end;
    self->head.batches.first = self->head.batches.end;
    self->burden = (weir_burden){0};
    self->bytes.size = 0;
    part_writer writer = {{.put = write_parts}, self};
    weir_learner_save(self->learner, &writer.writer);
    seal_part(self);
    if (writer.writer.failed) {
        weir_error cause;
        weir_fail(&cause, WEIR_IO_FAILED,
                  "cannot read back the pending events that spilled into the state folder");
        weir_scribe_fail(self->scribe, &cause);
    }
}

/* When it would free disk; or sooner, when folding the batches would hold up a restart. */
static bool is_snapshot_due(const store *self)
{
    const weir_burden *burden = &self->burden;
    uint64_t held = weir_learner_held(self->learner);
    if (burden->entries >= SLOW_ENTRIES && burden->entries >= held / 2)
        return burden->batch_bytes >= burden->snapshot_bytes / 3;
    return burden->batch_bytes >= LEAST_LEDGER && burden->batch_bytes >= burden->snapshot_bytes &&
           burden->entries >= held + held / 8;
}

/* The batches so far could only be folded under the old lanes, so a snapshot takes their place. */
static void reload(weir_keeper *keeper, const weir_lane_start *lanes, size_t lane_count)
{
    store *self = (store *)keeper;
    weir_learner_reload(self->learner, lanes, lane_count);
    self->lane_count = lane_count;
    self->settings = *lanes[0].settings;
    take_policies(self);
    take_snapshot(self);
    weir_lanes_encode(lanes, lane_count, &self->bytes);
    weir_scribe_put(self->scribe, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_LANES,
                    weir_buffer_text(&self->bytes));
}

/* Checkpoints. */

static void describe_policy(store *self)
{
    json_t *all = weir_learner_stats(self->learner);
    json_decref(self->head.policy);
    self->head.policy = json_incref(json_object_get(all, "policy"));
    json_decref(all);
    self->described = weir_steady_clock();
}

static bool checkpoint(weir_keeper *keeper, weir_checkpoint point, weir_error *error)
{
    store *self = (store *)keeper;
    seal_batch(self);
    if (is_snapshot_due(self))
        take_snapshot(self);
    bool changed = self->unsaved || !json_equal(point.progress, self->head.progress);
    json_decref(self->head.progress);
    self->head.progress = point.progress;
    if (self->unsaved)
        self->undescribed = true;
    /* Statistics are too dear to ask for at each of a hundred checkpoints a second. */
    if (point.wait || !self->described ||
        (self->undescribed && weir_steady_clock() - self->described > WEIR_SECOND / 2)) {
        describe_policy(self);
        self->undescribed = false;
        changed = true;
    }
    if (changed)
        weir_scribe_commit(self->scribe, &self->head, point);
    self->unsaved = false;
    return weir_scribe_is_well(self->scribe, error);
}

static void close_store(weir_keeper *keeper)
{
    store *self = (store *)keeper;
    weir_scribe_stop(self->scribe);
    weir_database_close(self->database);
    if (self->learner)
        weir_learner_free(self->learner);
    weir_spill_close(self->limits.spill);
    weir_head_free(&self->head);
    json_decref(self->resumed);
    weir_buffer_free(&self->bytes);
    if (self->lock >= 0)
        close(self->lock);
    free(self);
}

/* Opening. */

static bool put_lanes(weir_database *database, const weir_store_settings *settings,
                      weir_error *error)
{
    weir_buffer lanes = {0};
    weir_lanes_encode(settings->lanes, settings->lane_count, &lanes);
    bool put = weir_database_put(database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_LANES,
                                 weir_buffer_text(&lanes), error);
    weir_buffer_free(&lanes);
    return put;
}

static bool fill_new_state(weir_database *database, void *context, weir_error *error)
{
    const weir_store_settings *settings = context;
    return weir_database_put_json(database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_MEANING,
                                  settings->meaning, error) &&
           put_lanes(database, settings, error) && weir_head_put(database, &(weir_head){0}, error);
}

static bool check_meaning(store *self, const weir_store_settings *settings, weir_error *error)
{
    json_t *stored =
        weir_database_get_json(self->database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_MEANING, error);
    bool agrees =
        stored && (weir_meaning_agrees(stored, settings->meaning, error) ||
                   weir_fail_in(error, "--state %s needs its old options, or another folder",
                                settings->folder));
    json_decref(stored);
    return agrees;
}

static bool restore(store *self, const weir_buffer *lanes, weir_error *error)
{
    self->learner = weir_restore(self->database, &self->head, weir_buffer_text(lanes), self->limits,
                                 &self->burden, error);
    return self->learner;
}

/* Folds the batches under the options that they were first folded under, into a snapshot. */
static bool settle(store *self, const weir_buffer *old, weir_error *error)
{
    if (!restore(self, old, error) ||
        !(self->scribe = weir_scribe_start(self->database, self->head.commands, error)))
        return false;
    take_snapshot(self);
    weir_scribe_commit(self->scribe, &self->head, (weir_checkpoint){.wait = true});
    if (!weir_scribe_is_well(self->scribe, error))
        return false;
    weir_scribe_stop(self->scribe);
    weir_learner_free(self->learner);
    self->scribe = NULL;
    self->learner = NULL;
    return true;
}

/* New options apply from now on. They must not rewrite the policies that past events were given. */
static bool restore_learner(store *self, const weir_store_settings *settings, weir_error *error)
{
    weir_database *database = self->database;
    weir_buffer old = {0};
    weir_buffer given = {0};
    weir_lanes_encode(settings->lanes, settings->lane_count, &given);
    bool restored =
        weir_database_get(database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_LANES, &old, error);
    /* Padding may make equal settings differ, which costs a snapshot and no more. */
    if (restored && weir_text_equal(weir_buffer_text(&old), weir_buffer_text(&given)))
        restored = restore(self, &given, error);
    else if (restored)
        restored =
            (self->head.batches.first == self->head.batches.end || settle(self, &old, error)) &&
            restore(self, &given, error) && put_lanes(database, settings, error);
    weir_buffer_free(&old);
    weir_buffer_free(&given);
    return restored;
}

static bool open_store(store *self, const weir_store_settings *settings, weir_error *error)
{
    const char *folder = settings->folder;
    if ((self->lock = weir_folder_claim(folder, error)) < 0 ||
        !(weir_database_exists(folder) ||
          weir_database_create(folder, fill_new_state, (void *)settings, error)) ||
        !(self->database = weir_database_open(folder, error)) ||
        !check_meaning(self, settings, error) ||
        !weir_head_get(self->database, &self->head, error) ||
        !restore_learner(self, settings, error) ||
        !weir_database_last(self->database, WEIR_TABLE_POLICIES, &self->recorded, error) ||
        !(self->scribe = weir_scribe_start(self->database, self->head.commands, error)))
        return false;
    self->keeper.progress = self->resumed = json_incref(self->head.progress);
    if (self->head.snapshot.end == 0 && self->head.batches.end == 0)
        self->recorded = -1; /* what an earlier run started from never decided anything */
    if (weir_learner_needs_reload(self->learner))
        reload(&self->keeper, settings->lanes, settings->lane_count);
    take_policies(self);
    return tend(&self->keeper, error);
}

weir_keeper *weir_store_open(const weir_store_settings *settings, weir_error *error)
{
    static const weir_keeper_calls calls = {.expect = expect,
                                            .note = note,
                                            .tend = tend,
                                            .checkpoint = checkpoint,
                                            .stats = stats,
                                            .details = details,
                                            .reload = reload,
                                            .close = close_store};
    store *self = weir_alloc(1, sizeof *self);
    self->keeper.calls = &calls;
    self->lane_count = settings->lane_count;
    self->settings = *settings->lanes[0].settings;
    self->limits = (weir_join_limits){settings->max_memory, weir_spill_open(settings->folder)};
    if (open_store(self, settings, error))
        return &self->keeper;
    close_store(&self->keeper);
    return NULL;
}

bool weir_store_inspect(const weir_store_settings *settings, json_t **progress, weir_error *error)
{
    *progress = NULL;
    if (!weir_database_exists(settings->folder))
        return true;
    store *self = weir_alloc(1, sizeof *self);
    self->lock = -1;
    self->limits.max_memory = settings->max_memory;
    bool fine = (self->database = weir_database_open(settings->folder, error)) &&
                check_meaning(self, settings, error);
    if (fine && weir_folder_is_claimed(settings->folder)) {
        weir_log(WEIR_LOG_WARNING, "%s is in use by a weir that must stop before another starts",
                 settings->folder);
    } else if (fine) {
        weir_lanes_encode(settings->lanes, settings->lane_count, &self->bytes);
        fine =
            weir_head_get(self->database, &self->head, error) && restore(self, &self->bytes, error);
        *progress = json_incref(self->head.progress);
    }
    close_store(&self->keeper);
    return fine;
}
