#include "store_sqlite/restore.h"

#include "base/memory.h"
#include "ledger/codec.h"

#include <stdlib.h>

weir_lanes weir_lanes_copy(const weir_lane_start *lanes, size_t count)
{
    weir_lanes copy = {.count = count};
    for (size_t i = 0; i < count; i++) {
        memcpy(&copy.settings[i], lanes[i].settings, sizeof copy.settings[i]);
        copy.policies[i] = weir_policy_copy(lanes[i].policy);
    }
    return copy;
}

void weir_lanes_free(weir_lanes *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        weir_policy_free(lanes->policies[i]);
    lanes->count = 0;
}

static weir_text settings_of(const weir_lanes *lanes)
{
    return (weir_text){(const char *)lanes->settings, lanes->count * sizeof *lanes->settings};
}

static json_t *starts_of(const weir_lanes *lanes)
{
    json_t *starts = weir_must(json_array());
    for (size_t i = 0; i < lanes->count; i++)
        json_array_append_new(starts, weir_policy_to_json(lanes->policies[i]));
    return starts;
}

/* Padding may make equal settings differ, which costs a snapshot and no more. */
bool weir_lanes_equal(const weir_lanes *a, const weir_lanes *b)
{
    json_t *starts[] = {starts_of(a), starts_of(b)};
    bool equal =
        weir_text_equal(settings_of(a), settings_of(b)) && json_equal(starts[0], starts[1]);
    json_decref(starts[0]);
    json_decref(starts[1]);
    return equal;
}

bool weir_lanes_put(weir_database *database, const weir_lanes *lanes, weir_error *error)
{
    json_t *starts = starts_of(lanes);
    bool put =
        weir_database_put(database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_SETTINGS,
                          settings_of(lanes), error) &&
        weir_database_put_json(database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_STARTS, starts, error);
    json_decref(starts);
    return put;
}

static bool parse_lanes(weir_text settings, const json_t *starts, weir_lanes *lanes)
{
    size_t count = json_array_size(starts);
    if (!count || count > WEIR_MAX_LANES || settings.size != count * sizeof *lanes->settings)
        return false;
    memcpy(lanes->settings, settings.data, settings.size);
    weir_error unused;
    for (; lanes->count < count; lanes->count++)
        if (!(lanes->policies[lanes->count] =
                  weir_policy_from_json(json_array_get(starts, lanes->count), &unused)))
            return false;
    return true;
}

bool weir_lanes_get(weir_database *database, weir_lanes *lanes, weir_error *error)
{
    lanes->count = 0;
    weir_buffer settings = {0};
    json_t *starts =
        weir_database_get_json(database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_STARTS, error);
    bool got = starts &&
               weir_database_get(database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_SETTINGS, &settings,
                                 error) &&
               (parse_lanes(weir_buffer_text(&settings), starts, lanes) ||
                weir_database_damaged(database, "its settings cannot be read", error));
    weir_buffer_free(&settings);
    json_decref(starts);
    return got;
}

typedef struct {
    weir_reader reader;
    weir_database *database;
    weir_range unread;
    weir_buffer part;
    size_t used; /* of the part */
    uint64_t total;
    weir_error error;
} part_reader;

static bool read_parts(weir_reader *reader, void *bytes, size_t size)
{
    part_reader *self = (part_reader *)reader;
    for (size_t done = 0; done < size;) {
        if (self->used == self->part.size) {
            if (self->unread.first == self->unread.end)
                return weir_database_damaged(self->database, "its snapshot ends early",
                                             &self->error);
            if (!weir_database_get(self->database, WEIR_TABLE_SNAPSHOT, self->unread.first++,
                                   &self->part, &self->error))
                return false;
            self->used = 0;
        }
        size_t left = self->part.size - self->used;
        size_t taken = left < size - done ? left : size - done;
        memcpy((char *)bytes + done, self->part.data + self->used, taken);
        self->used += taken;
        done += taken;
    }
    self->total += size;
    return true;
}

static bool load_snapshot(weir_database *database, weir_range parts, weir_learner *learner,
                          weir_burden *burden, weir_error *error)
{
    if (parts.first == parts.end)
        return true;
    part_reader reader = {.reader = {read_parts}, .database = database, .unread = parts};
    bool loaded = weir_learner_load(learner, &reader.reader, error);
    if (!loaded && reader.error.status != WEIR_OK)
        *error = reader.error;
    burden->snapshot_bytes = reader.total;
    weir_buffer_free(&reader.part);
    return loaded;
}

static bool fold_batch(weir_database *database, const weir_entries *batch, weir_learner *learner,
                       weir_error *error)
{
    enum {
        AHEAD = 16
    };
    for (size_t i = 0; i < batch->count; i++) {
        if (i + AHEAD < batch->count)
            weir_learner_expect(learner, batch->items[i + AHEAD].id);
        const weir_entry *entry = &batch->items[i];
        if (entry->kind == WEIR_ENTRY_COMMAND && entry->command == WEIR_PIN) {
            weir_policy *pinned = weir_history_get(database, entry->version, error);
            if (!pinned)
                return false;
            weir_learner_recall(learner, pinned);
            weir_policy_free(pinned);
        }
        weir_learner_fold(learner, entry);
    }
    return true;
}

static bool fold_batches(weir_database *database, weir_range batches, weir_learner *learner,
                         weir_burden *burden, weir_error *error)
{
    weir_buffer bytes = {0};
    weir_entries batch = {0};
    bool folded = true;
    for (int64_t i = batches.first; folded && i < batches.end; i++) {
        folded = weir_database_get(database, WEIR_TABLE_BATCHES, i, &bytes, error) &&
                 weir_batch_decode(weir_buffer_text(&bytes), &batch, error) &&
                 fold_batch(database, &batch, learner, error);
        burden->batch_bytes += bytes.size;
        burden->entries += batch.count;
    }
    weir_buffer_free(&bytes);
    free(batch.items);
    return folded;
}

weir_learner *weir_restore(weir_database *database, const weir_head *head, const weir_lanes *lanes,
                           weir_join_limits limits, weir_burden *burden, weir_error *error)
{
    weir_lane_start starts[WEIR_MAX_LANES];
    for (size_t i = 0; i < lanes->count; i++)
        starts[i] = (weir_lane_start){&lanes->settings[i], lanes->policies[i]};
    weir_learner *learner = weir_learner_new(starts, lanes->count, limits);
    *burden = (weir_burden){0};
    if (load_snapshot(database, head->snapshot, learner, burden, error) &&
        fold_batches(database, head->batches, learner, burden, error))
        return learner;
    weir_learner_free(learner);
    return NULL;
}
