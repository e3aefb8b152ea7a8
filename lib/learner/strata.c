#include "learner/strata.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A model has gone quiet after this many events of others, or after this long. */
#define QUIET_EVENTS 100000
#define QUIET_TIME WEIR_DAY

/* Until the first drawing each score has a bin of its own, from the names of the first few. */
#define FIRST_DRAWING 512
#define RESERVED_NAMES (FIRST_DRAWING * WEIR_COARSE)
#define DRAWING_NAMES ((UINT16_MAX + 1 - RESERVED_NAMES) / WEIR_BINS)

unsigned weir_strata_segment(weir_strata *strata, uint64_t id)
{
    size_t at = weir_mix(id) % WEIR_COUNT(strata->index);
    for (; strata->index[at]; at = (at + 1) % WEIR_COUNT(strata->index))
        if (strata->segments[strata->index[at] - 1].id == id)
            return strata->index[at] - 1U;
    if (strata->segment_count < WEIR_MAX_SEGMENTS) {
        strata->segments[strata->segment_count].id = id;
        strata->index[at] = (uint16_t)++strata->segment_count;
        return strata->index[at] - 1U;
    }
    if (!strata->segments_overflowed)
        weir_log(WEIR_LOG_WARNING,
                 "--segment has more than %d values, which is the limit: the rest follow the "
                 "pooled policy and are reported together as \"(other)\"",
                 WEIR_MAX_SEGMENTS);
    strata->segments_overflowed = true;
    return WEIR_MAX_SEGMENTS;
}

unsigned weir_strata_find_model(const weir_strata *strata, uint64_t id)
{
    for (unsigned slot = 0; slot < strata->model_count; slot++)
        if (strata->models[slot].id == id)
            return slot;
    return WEIR_MAX_MODELS;
}

/* WEIR_MODEL_NAMES if it is not there. */
static size_t find_name(const weir_strata *strata, uint64_t id)
{
    size_t at = 0;
    while (at < WEIR_MODEL_NAMES && strata->model_names[at].id != id)
        at++;
    return at;
}

/* One whose name has left the ring goes by its hash, as in `weir policy show`. */
static void recall_name(const weir_strata *strata, weir_model *model)
{
    size_t at = find_name(strata, model->id);
    if (at < WEIR_MODEL_NAMES)
        memcpy(model->name, strata->model_names[at].name, sizeof model->name);
    else if (model->id)
        snprintf(model->name, sizeof model->name, "#%" PRIx64, model->id);
}

void weir_strata_name_model(weir_strata *strata, uint64_t id, const char *name)
{
    size_t at = find_name(strata, id);
    if (at == WEIR_MODEL_NAMES)
        at = strata->models_named++ % WEIR_MODEL_NAMES;
    strata->model_names[at].id = id;
    memcpy(strata->model_names[at].name, name, WEIR_NAME_SIZE - 1);
    unsigned slot = weir_strata_find_model(strata, id);
    if (slot < WEIR_MAX_MODELS)
        recall_name(strata, &strata->models[slot]);
}

static unsigned quiet_model(const weir_strata *strata, int64_t sequence, weir_time now)
{
    const weir_model *stalest = strata->models;
    for (const weir_model *model = stalest; model < strata->models + WEIR_MAX_MODELS; model++)
        if (model->last_event < stalest->last_event)
            stalest = model;
    bool quiet =
        sequence - stalest->last_event >= QUIET_EVENTS || now - stalest->last_time >= QUIET_TIME;
    return quiet ? (unsigned)(stalest - strata->models) : WEIR_MAX_MODELS;
}

unsigned weir_strata_add_model(weir_strata *strata, uint64_t id, int64_t sequence, weir_time now)
{
    unsigned slot = strata->model_count < WEIR_MAX_MODELS ? (unsigned)strata->model_count++
                                                          : quiet_model(strata, sequence, now);
    if (slot < WEIR_MAX_MODELS) {
        strata->models[slot] =
            (weir_model){.id = id, .since = sequence, .last_event = sequence, .last_time = now};
        recall_name(strata, &strata->models[slot]);
    } else if (!strata->models_overflowed) {
        strata->models_overflowed = true;
        weir_log(WEIR_LOG_WARNING,
                 "--model-field has more than %d values in use at once, which is the limit: the "
                 "rest are decided by the starting rule, and nothing is learned of them",
                 WEIR_MAX_MODELS);
    }
    return slot;
}

void weir_ranks_scale(const weir_ranks *ranks, weir_scale *scale)
{
    if (ranks->drawings) {
        *scale = ranks->scale;
        return;
    }
    double sample[FIRST_DRAWING];
    memcpy(sample, ranks->sample, sizeof sample);
    weir_scale_fit(scale, sample, (size_t)ranks->seen);
}

/* Whether some rank has moved by a twentieth, or scores are piling up in a bin. */
static bool has_moved(const weir_ranks *ranks)
{
    int32_t excess = 0;
    for (size_t bin = 0; bin <= ranks->scale.count; bin++) {
        excess += ranks->counted[bin] - ranks->expected[bin];
        if (abs(excess) > WEIR_RAW_SAMPLE / 20 ||
            ranks->counted[bin] > 4 * ranks->expected[bin] + 16)
            return true;
    }
    return false;
}

/* The whole ring is overwritten before it is next read, so sorting it does no harm. */
static void draw(weir_ranks *ranks)
{
    size_t count = ranks->seen < WEIR_RAW_SAMPLE ? (size_t)ranks->seen : WEIR_RAW_SAMPLE;
    weir_scale_fit(&ranks->scale, ranks->sample, count);
    memset(ranks->expected, 0, sizeof ranks->expected);
    for (size_t i = 0; i < count; i++)
        ranks->expected[weir_scale_bin(&ranks->scale, ranks->sample[i])]++;
    ranks->drawings++;
}

uint16_t weir_ranks_count(weir_ranks *ranks, double score)
{
    int64_t name = ranks->seen * WEIR_COARSE;
    if (ranks->drawings) {
        unsigned bin = weir_scale_bin(&ranks->scale, score);
        ranks->counted[bin]++;
        name = RESERVED_NAMES + ranks->drawings % DRAWING_NAMES * WEIR_BINS +
               bin * weir_ranks_stride(&ranks->scale);
    }
    ranks->sample[ranks->seen++ % WEIR_RAW_SAMPLE] = score;
    if (ranks->seen == FIRST_DRAWING || ranks->seen % WEIR_RAW_SAMPLE == 0) {
        if (ranks->seen <= WEIR_RAW_SAMPLE || has_moved(ranks))
            draw(ranks);
        memset(ranks->counted, 0, sizeof ranks->counted);
    }
    return (uint16_t)name;
}
