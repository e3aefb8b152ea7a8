#include "base/memory.h"
#include "check/steps.h"
#include "engine/progress.h"
#include "io_file/io_file.h"
#include "store_sqlite/folder.h"

#include <stdlib.h>

/* Only files are recorded, and an earlier step has named any that cannot be read. */
static bool open_recorded_files(weir_run *run)
{
    weir_strings names = weir_source_names(run->options);
    weir_source_list *files = &run->events;
    weir_error unused;
    files->items = weir_alloc(names.count, sizeof(weir_source *));
    while (files->count < names.count && weir_file_size(names.items[files->count]) > 0 &&
           (files->items[files->count] = weir_file_source(names.items[files->count], &unused)))
        files->count++;
    return files->count == names.count;
}

static bool check_inputs(const weir_run *run, weir_sources files, const json_t *progress,
                         weir_error *error)
{
    weir_bookmark *bookmarks = weir_alloc(files.count, sizeof *bookmarks);
    bool fine = weir_progress_bookmarks(progress, files, bookmarks, error);
    for (size_t i = 0; fine && i < files.count; i++) {
        weir_sources one = {files.sources + i, 1, files.format, files.formats};
        weir_input *input = weir_input_new(one, &run->plan->events.shape);
        fine = weir_input_resume(input, &bookmarks[i].place, error);
        weir_input_free(input);
    }
    free(bookmarks);
    return fine;
}

bool weir_check_state(weir_run *run, weir_error *error)
{
    const char *folder = run->options->state;
    if (!folder)
        return true;
    if (!weir_folder_is_usable(folder, error))
        return false;
    if (run->event_topics.count && (!run->kafka || weir_kafka_is_group(run->kafka)))
        return true; /* a group's ledger is in Kafka */

    json_t *progress = NULL;
    bool fine = weir_run_inspect_store(run, &progress, error);
    if (fine && progress && open_recorded_files(run)) {
        weir_sources files = weir_run_job(run).events;
        fine = check_inputs(run, files, progress, error) &&
               weir_run_check_sinks(run, files, progress, error);
    }
    weir_run_close_sources(run);
    json_decref(progress);
    return fine;
}
