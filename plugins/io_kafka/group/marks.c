#include "io_kafka/group/marks.h"

#include "base/memory.h"

json_t *weir_marks_of(const weir_inbox *inbox, bool all_read)
{
    json_t *marks = weir_must(json_object());
    for (size_t i = 0; i < inbox->input_count; i++) {
        json_t *topic = weir_must(json_array());
        for (int32_t number = 0; number < inbox->inputs[i].partitions; number++)
            json_array_append_new(topic, all_read ? json_true() : json_null());
        json_object_set_new(marks, inbox->inputs[i].name, topic);
    }
    for (const weir_partition *p = inbox->partitions; p < inbox->partitions + inbox->count; p++) {
        weir_time mark = weir_partition_mark(p);
        bool timed = mark != WEIR_END_OF_TIME && mark != WEIR_NO_TIME;
        json_array_set_new(json_object_get(marks, p->input->name), (size_t)p->number,
                           timed ? json_integer(mark) : json_boolean(mark == WEIR_END_OF_TIME));
    }
    return marks;
}

weir_time weir_marks_merge(json_t **known, const json_t *marks, weir_time now)
{
    json_t *merged = weir_must(json_object());
    weir_time least = WEIR_END_OF_TIME;
    const char *name;
    json_t *topic;
    json_object_foreach((json_t *)marks, name, topic)
    {
        json_t *times = weir_must(json_array());
        for (size_t i = 0; i < json_array_size(topic); i++) {
            const json_t *mark = json_array_get(topic, i);
            if (json_is_null(mark) || json_is_false(mark))
                mark = json_array_get(json_object_get(*known, name), i);
            weir_time time = json_is_true(mark) ? now
                             : mark             ? json_integer_value(mark)
                                                : WEIR_NO_TIME;
            json_array_append_new(times, json_integer(time));
            least = time < least ? time : least;
        }
        json_object_set_new(merged, name, times);
    }
    json_decref(*known);
    *known = merged;
    return least;
}
