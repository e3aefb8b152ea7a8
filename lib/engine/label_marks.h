/*
 * Which labels of each file and partition have been used, so that a state uses each once. `saved`
 * is what weir_marks_save gave an earlier run, or NULL.
 */
#pragma once

#include "engine/io.h"
#include "engine/label_queue.h"

/*
 * How far a file or a partition was read. Labels leave the queue by time, not by place, so one has
 * been used if it stands before `used`, or before `read` with a time up to `until`.
 */
typedef struct {
    json_int_t used;
    json_int_t read;
    json_int_t until;
    json_int_t hash; /* of a file's labels before `read` */
} weir_mark;

typedef struct {
    weir_mark before;
    weir_mark reached;
    bool recognised; /* it begins with the labels that it had before */
} weir_file_marks;

weir_file_marks weir_marks_of_file(const json_t *saved, const weir_source *source);

/* Moves past the file's next label, and says whether it is yet to be used. */
bool weir_marks_pass_in_file(weir_file_marks *marks, weir_queued_label item);

/* Once the file has been read: whether it is the one that was recorded. */
bool weir_marks_check_file(const weir_file_marks *marks, const weir_source *source,
                           weir_error *error);

/* Likewise moves past a message. `reached` has the next offset of each partition, by name. */
bool weir_marks_pass_in_topic(const json_t *saved, json_t *reached, const weir_message *message,
                              weir_queued_label item);

/* In these two, what is not in `queue` has been used. The caller frees the result. */
json_t *weir_marks_save_file(const weir_file_marks *marks, const weir_source *source,
                             const weir_label_queue *queue);

/* Takes over `files`, an array of the above. */
json_t *weir_marks_save(const json_t *saved, json_t *files, json_t *reached,
                        const weir_label_queue *queue);
