#include "store_sqlite/restore.h"

#include "base/log.h"
#include "base/memory.h"
#include "ledger/codec.h"

#include <stdlib.h>

void weir_lanes_encode(const weir_lane_start *lanes, size_t count, weir_buffer *out)
{
    json_t *policies = weir_must(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append_new(policies, weir_policy_to_json(lanes[i].policy));
    char *text = weir_must(json_dumps(policies, JSON_COMPACT));
    weir_buffer_add(out, (weir_text){text, strlen(text) + 1});
    free(text);
    json_decref(policies);
    for (size_t i = 0; i < count; i++)
        weir_buffer_add(out, (weir_text){(const char *)lanes[i].settings, sizeof(weir_settings)});
}

/* NULL if the lanes cannot be read. */
static weir_learner *new_learner(weir_text encoded, weir_join_limits limits)
{
    size_t length = strnlen(encoded.data, encoded.size);
    json_t *json = json_loadb(encoded.data, length, 0, NULL);
    size_t count = json_array_size(json);
    weir_settings settings[WEIR_MAX_LANES];
    weir_policy *policies[WEIR_MAX_LANES] = {0};
    weir_lane_start lanes[WEIR_MAX_LANES];
    bool whole =
        count && count <= WEIR_MAX_LANES && encoded.size == length + 1 + count * sizeof *settings;
    for (size_t i = 0; whole && i < count; i++) {
        weir_error unused;
        memcpy(&settings[i], encoded.data + length + 1 + i * sizeof *settings, sizeof *settings);
        policies[i] = weir_policy_from_json(json_array_get(json, i), &unused);
        lanes[i] = (weir_lane_start){&settings[i], policies[i]};
        whole = policies[i];
    }
    weir_learner *learner = whole ? weir_learner_new(lanes, count, limits) : NULL;
    for (size_t i = 0; i < WEIR_MAX_LANES; i++)
        weir_policy_free(policies[i]);
    json_decref(json);
    return learner;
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
    for (size_t i = 0; i < batch->count; i++) {
        if (i + WEIR_LOOK_AHEAD < batch->count)
            weir_learner_expect(learner, batch->items[i + WEIR_LOOK_AHEAD].id);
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
    weir_log_mute(true);
    for (int64_t i = batches.first; folded && i < batches.end; i++) {
        folded = weir_database_get(database, WEIR_TABLE_BATCHES, i, &bytes, error) &&
                 weir_batch_decode(weir_buffer_text(&bytes), &batch, error) &&
                 fold_batch(database, &batch, learner, error);
        burden->batch_bytes += bytes.size;
        burden->entries += batch.count;
    }
    weir_log_mute(false);
    weir_buffer_free(&bytes);
    free(batch.items);
    return folded;
}

weir_learner *weir_restore(weir_database *database, const weir_head *head, weir_text lanes,
                           weir_join_limits limits, weir_burden *burden, weir_error *error)
{
    weir_learner *learner = new_learner(lanes, limits);
    if (!learner) {
        weir_database_damaged(database, "its settings cannot be read", error);
        return NULL;
    }
    *burden = (weir_burden){0};
    if (load_snapshot(database, head->snapshot, learner, burden, error) &&
        fold_batches(database, head->batches, learner, burden, error))
        return learner;
    weir_learner_free(learner);
    return NULL;
}
