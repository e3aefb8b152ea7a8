#include "engine/label_marks.h"

#include "base/random.h"
#include "engine/progress.h"

#include <inttypes.h>

#define MARK "{s:I, s:I, s:I, s:I}"

static weir_mark mark_from(const json_t *json)
{
    weir_mark found = {0};
    json_unpack((json_t *)json, MARK, "used", &found.used, "read", &found.read, "until",
                &found.until, "hash", &found.hash);
    return found;
}

static json_t *mark_to_json(weir_mark reached)
{
    return json_pack(MARK, "used", reached.used, "read", reached.read, "until", reached.until,
                     "hash", reached.hash);
}

static weir_mark mark_of_partition(const json_t *saved, const char *name)
{
    return mark_from(json_object_get(json_object_get(saved, "partitions"), name));
}

static bool was_used(weir_mark before, json_int_t place, weir_queued_label item)
{
    return place < before.used || (place < before.read && weir_queued_time(item) <= before.until);
}

weir_file_marks weir_marks_of_file(const json_t *saved, const weir_source *source)
{
    const json_t *files = json_object_get(saved, "files");
    return (weir_file_marks){.before =
                                 mark_from(weir_progress_find(files, source->name, source->path))};
}

bool weir_marks_pass_in_file(weir_file_marks *marks, weir_queued_label item)
{
    json_int_t place = marks->reached.read++;
    uint64_t hash = weir_mix((uint64_t)marks->reached.hash + item.id) + (uint64_t)item.packed;
    marks->reached.hash = (json_int_t)(hash >> 1);
    if (marks->reached.read == marks->before.read)
        marks->recognised = marks->reached.hash == marks->before.hash;
    return !was_used(marks->before, place, item);
}

bool weir_marks_check_file(const weir_file_marks *marks, const weir_source *source,
                           weir_error *error)
{
    return !marks->before.read || marks->recognised ||
           weir_fail(error, WEIR_BAD_USAGE,
                     "%s is not the input that the state recorded: its first %lld labels have "
                     "changed. Give new labels a new name",
                     source->name, marks->before.read);
}

bool weir_marks_pass_in_topic(const json_t *saved, json_t *reached, const weir_message *message,
                              weir_queued_label item)
{
    char name[300];
    snprintf(name, sizeof name, "kafka:%s/%" PRId32, message->topic, message->partition);
    weir_mark before = mark_of_partition(saved, name);
    if (message->offset >= before.used)
        json_object_set_new_nocheck(reached, name, json_integer(message->offset + 1));
    return !was_used(before, message->offset, item);
}

/* `reached` says how far a source has been read; the queue tells how much of that was used. */
static json_t *save_mark(const weir_label_queue *queue, weir_mark before, weir_mark reached)
{
    if (queue->first == queue->count) {
        reached.used = reached.read;
        reached.until = WEIR_AT_ONCE;
        return mark_to_json(reached);
    }
    reached.used = before.used;
    reached.until = weir_queued_time(queue->items[queue->first]) - 1;
    /* A run that is not yet as far as the last one has nothing to add to its record. */
    bool behind =
        before.used < before.read && (reached.until < before.until || reached.read < before.read);
    return mark_to_json(behind ? before : reached);
}

json_t *weir_marks_save_file(const weir_file_marks *marks, const weir_source *source,
                             const weir_label_queue *queue)
{
    return weir_progress_named(save_mark(queue, marks->before, marks->reached), source->name,
                               source->path);
}

json_t *weir_marks_save(const json_t *saved, json_t *files, json_t *reached,
                        const weir_label_queue *queue)
{
    weir_progress_keep(files, json_object_get(saved, "files"));

    json_t *partitions = json_object();
    const char *name = NULL;
    json_t *read = NULL;
    json_object_foreach(reached, name, read)
    {
        json_object_set_new_nocheck(partitions, name,
                                    save_mark(queue, mark_of_partition(saved, name),
                                              (weir_mark){.read = json_integer_value(read)}));
    }
    json_t *earlier = json_deep_copy(json_object_get(saved, "partitions"));
    json_object_update_missing_new(partitions, earlier);
    return json_pack("{s:o, s:o}", "files", files, "partitions", partitions);
}
