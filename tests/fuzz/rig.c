#include "rig.h"

#include "base/memory.h"
#include "engine/engine.h"
#include "formats.h"
#include "plan.h"

#include <stdio.h>
#include <stdlib.h>

void rig_fail(const char *claim, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, claim);
    abort();
}

/* A plan points into its options, so the two live and die together. */
typedef struct {
    weir_plan plan;
    weir_plan *original;
    weir_options *options;
} kept_plan;

const weir_plan *rig_plan(const char *const *arguments)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    weir_error error;
    weir_options *options = weir_options_parse((char *const *)arguments, count, &error);
    weir_plan *plan = options ? weir_plan_compile(options, &error) : NULL;
    if (!plan) {
        CLAIM(error.message[0] != '\0');
        weir_options_free(options);
        return NULL;
    }
    kept_plan *kept = weir_alloc(1, sizeof *kept);
    *kept = (kept_plan){*plan, plan, options};
    return &kept->plan;
}

void rig_free(const weir_plan *plan)
{
    kept_plan *kept = (kept_plan *)plan;
    weir_plan_free(kept->original);
    weir_options_free(kept->options);
    free(kept);
}

typedef struct {
    weir_source source;
    weir_text left;
    size_t read_size;
} memory_source;

static bool read_memory(weir_source *source, weir_buffer *into, size_t most, bool *ended,
                        weir_error *error)
{
    (void)error;
    memory_source *self = (memory_source *)source;
    size_t size = self->left.size < self->read_size ? self->left.size : self->read_size;
    size = size < most ? size : most;
    weir_buffer_add(into, (weir_text){self->left.data, size});
    self->left = (weir_text){self->left.data + size, self->left.size - size};
    *ended = size == 0;
    return true;
}

typedef struct {
    weir_sink sink;
    weir_buffer *out;
} memory_sink;

static bool write_memory(weir_sink *sink, weir_text bytes, weir_error *error)
{
    (void)error;
    weir_buffer_add(((memory_sink *)sink)->out, bytes);
    return true;
}

static bool discard(weir_sink *sink, weir_text bytes, weir_error *error)
{
    (void)sink, (void)bytes, (void)error;
    return true;
}

static weir_keeper *keeper_for(const weir_plan *plan)
{
    weir_lane_start starts[WEIR_MAX_LANES];
    weir_plan_starts(plan, starts);
    weir_join_limits limits = {.max_memory = (size_t)64 << 20};
    return weir_memory_keeper(weir_learner_new(starts, plan->lane_count, limits), plan->lane_count);
}

weir_status rig_filter(const weir_plan *plan, const char *format, weir_text input, size_t read_size,
                       weir_buffer *out)
{
    static const weir_source_calls reading = {.read = read_memory};
    static const weir_sink_calls writing = {.write = write_memory};
    static const weir_sink_calls discarding = {.write = discard};
    static atomic_bool never;
    memory_source source = {{.calls = &reading, .name = "input"}, input, read_size};
    memory_sink sink = {{.calls = &writing, .name = "output", .limit = SIZE_MAX}, out};
    weir_sink stats = {.calls = &discarding, .name = "stats", .limit = SIZE_MAX};
    weir_source *sources[] = {&source.source};
    weir_job job = {
        .plan = plan,
        .events = {sources, 1, weir_format_named(weir_all_formats, format), weir_all_formats},
        .keeper = plan->keeps_ledger ? keeper_for(plan) : NULL,
        .threads = 1,
    };
    weir_routes routes = {{&sink.sink, &sink.sink, &sink.sink}, .only = -1, .stats = &stats};

    weir_error error;
    weir_engine *engine = weir_engine_new(&job, &error);
    CLAIM(engine != NULL);
    bool fine =
        weir_engine_run(engine, routes, (weir_controls){.stop = &never, .reload = &never}, &error);
    weir_engine_free(engine);
    if (job.keeper)
        job.keeper->calls->close(job.keeper);
    return fine ? WEIR_OK : error.status;
}

static weir_status filter_both_ways(const weir_plan *plan, const char *format, weir_text input,
                                    weir_buffer *out)
{
    weir_buffer again = {0};
    weir_status status = rig_filter(plan, format, input, SIZE_MAX, out);
    CLAIM(status == rig_filter(plan, format, input, 1 + input.size % 13, &again));
    CLAIM(weir_text_equal(weir_buffer_text(out), weir_buffer_text(&again)));
    weir_buffer_free(&again);
    return status;
}

weir_status rig_exercise(const char *format, weir_text input, weir_buffer *out)
{
    static const weir_plan *explaining;
    static const weir_plan *pricing;
    static const weir_plan *learning;
    if (!explaining) {
        explaining = rig_plan((const char *[]){"--threshold=0.5", "--explain", NULL});
        pricing =
            rig_plan((const char *[]){"--cost-fp=5", "--cost-fn=amount + (m.p[1] ?? 0)", NULL});
        learning = rig_plan((const char *[]){"--cost-fp=5", "--cost-fn=amount ?? 9", "--horizon=1h",
                                             "--retune=10m", "--segment=country", "--budget=2/1h",
                                             "--unlabelled=negative", NULL});
    }
    filter_both_ways(pricing, format, input, out);
    /* A learner is slow to set up, and depends on the wall clock where records have no time. */
    if (input.size % 8 == 0)
        rig_filter(learning, format, input, SIZE_MAX, out);
    out->size = 0;
    return filter_both_ways(explaining, format, input, out);
}
