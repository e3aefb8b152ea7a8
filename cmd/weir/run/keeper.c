#include "run/run.h"

#include "base/memory.h"
#include "io_kafka/group.h"
#include "store_sqlite/spill.h"
#include "store_sqlite/store_sqlite.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BUFFERS ((size_t)64 << 20) /* of --max-memory, for all but the joins */

/* The number that a file starts with; SIZE_MAX if there is none, as for a cgroup with no limit. */
static size_t limit_in(const char *path)
{
    char line[32] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return SIZE_MAX;
    size_t limit = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : SIZE_MAX;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* A service's limit is on its own cgroup or on one above it. */
static size_t cgroup_memory(void)
{
    size_t least = limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes");
    char line[512] = "";
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return least;
    while (fgets(line, sizeof line, file) && strncmp(line, "0::", 3) != 0)
        continue;
    fclose(file);

    for (char *end = strchr(line, '\n'); end; end = strrchr(line, '/')) {
        char path[sizeof line + 32];
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", line + 3);
        least = smaller(least, limit_in(path));
    }
    return least;
}

static size_t join_memory(const weir_options *options)
{
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t all = options->max_memory ? options->max_memory : smaller(machine, cgroup_memory()) / 4;
    return all - smaller(BUFFERS, all / 2);
}

static weir_store_settings store_settings(const weir_run *run, const weir_lane_start *lanes,
                                          const json_t *meaning)
{
    return (weir_store_settings){run->options->state, meaning, lanes, run->plan->lane_count,
                                 join_memory(run->options)};
}

static bool open_store(weir_run *run, const weir_lane_start *lanes, weir_error *error)
{
    json_t *meaning = weir_run_meaning(run);
    weir_store_settings settings = store_settings(run, lanes, meaning);
    run->keeper = weir_store_open(&settings, error);
    json_decref(meaning);
    return run->keeper;
}

bool weir_run_inspect_store(const weir_run *run, json_t **progress, weir_error *error)
{
    weir_lane_start lanes[WEIR_MAX_LANES];
    weir_plan_starts(run->plan, lanes);
    json_t *meaning = weir_run_meaning(run);
    weir_store_settings settings = store_settings(run, lanes, meaning);
    bool fine = weir_store_inspect(&settings, progress, error);
    json_decref(meaning);
    return fine;
}

bool weir_run_open_keeper(weir_run *run, weir_error *error)
{
    const weir_plan *plan = run->plan;
    bool grouped = run->kafka && weir_kafka_is_group(run->kafka);
    if (!plan->keeps_ledger && !grouped)
        return true;
    weir_lane_start lanes[WEIR_MAX_LANES];
    weir_plan_starts(plan, lanes);
    if (run->options->state && !grouped)
        return open_store(run, lanes, error);
    run->spill = weir_spill_open(run->options->state);
    weir_join_limits limits = {join_memory(run->options), run->spill};
    if (grouped)
        return weir_run_open_group(run, lanes, limits, error);
    run->keeper =
        weir_memory_keeper(weir_learner_new(lanes, plan->lane_count, limits), plan->lane_count);
    return true;
}

void weir_run_close_keeper(weir_run *run)
{
    if (run->keeper)
        run->keeper->calls->close(run->keeper);
    if (run->spill)
        weir_spill_close(run->spill);
}
