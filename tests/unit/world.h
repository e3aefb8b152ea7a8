/* A made-up stream with a known truth, whose labels depend on what a learner's policy decides. */
#pragma once

#include "unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "learner/learner.h"
#include "policy/decider.h"

#include <math.h>
#include <stdlib.h>

#define WORLD_START (20000 * WEIR_DAY)

typedef enum {
    ALL_LABELLED,
    REVIEWS_AND_CHARGEBACKS, /* flagged events are reviewed within the hour */
    CHARGEBACKS,             /* positives of both sides, and nothing else */
    BLOCKED                  /* passed positives, and nothing else */
} feedback;

typedef struct {
    weir_time due;
    uint64_t id;
    bool positive;
} letter;

typedef struct {
    /* A test may change these between runs. */
    feedback feedback;
    double per_day;
    double median_delay; /* in days; none is more than three times this */
    double delivered;    /* the share of labels that are not lost */
    double overstated;   /* the scores' odds over the true ones */
    double split;        /* which segment 1 multiplies, and segment 2 divides, by this */
    double raw_scale;    /* if not 0, scores are this times the logit */
    uint64_t model;
    weir_time batch; /* if not 0, labels come only at multiples of this */

    /* Of the last run. */
    double events, flagged, positives, caught, cost;

    weir_settings settings;
    weir_learner *learner;
    weir_decider *decider;
    weir_random random; /* for events alone, so that one seed is one stream under any policy */
    weir_random luck;   /* for labels */
    weir_time now;
    uint64_t last_id;
    letter *post; /* a heap */
    size_t letters, capacity;
} world;

static inline weir_settings usual_settings(void)
{
    return (weir_settings){
        .class_weight = 1,
        .priced = true,
        .threshold = NAN,
        .explore_max_cost = INFINITY,
        .join = true,
        .horizon = {10 * WEIR_DAY, false},
        .unlabelled = WEIR_SILENCE_PASSED_NEGATIVE,
        .windows = {{{2 * WEIR_DAY, false}, "2d"}},
        .window_count = 1,
        .retune = {WEIR_DAY, false},
        .retune_window = {20 * WEIR_DAY, false},
        .goal = {WEIR_OBJECTIVE_COST, NAN, NAN},
    };
}

static inline weir_learner *learner_for(const weir_settings *settings)
{
    weir_policy *policy = weir_policy_new();
    weir_learner *learner =
        weir_learner_new(&(weir_lane_start){settings, policy}, 1, (weir_join_limits){0});
    weir_policy_free(policy);
    return learner;
}

static inline world world_start(weir_settings settings, feedback feedback, uint64_t seed)
{
    return (world){.feedback = feedback,
                   .per_day = 1000,
                   .median_delay = 3,
                   .delivered = 1,
                   .overstated = 1,
                   .split = 1,
                   .settings = settings,
                   .learner = learner_for(&settings),
                   .decider = weir_decider_new(&settings),
                   .random = {seed},
                   .luck = {~seed},
                   .now = WORLD_START};
}

static inline void world_end(world *in)
{
    weir_learner_free(in->learner);
    weir_decider_free(in->decider);
    free(in->post);
}

static inline double normal(weir_random *random)
{
    double radius = sqrt(-2 * log(1 - weir_random_unit(random)));
    return radius * cos(2 * M_PI * weir_random_unit(random));
}

static inline void post_letter(world *in, letter sent)
{
    in->post = weir_grow(in->post, &in->capacity, in->letters + 1, sizeof sent);
    size_t at = in->letters++;
    for (; at && in->post[(at - 1) / 2].due > sent.due; at = (at - 1) / 2)
        in->post[at] = in->post[(at - 1) / 2];
    in->post[at] = sent;
}

static inline letter take_letter(world *in)
{
    letter first = in->post[0], last = in->post[--in->letters];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < in->letters; at = child) {
        child += child + 1 < in->letters && in->post[child + 1].due < in->post[child].due;
        if (in->post[child].due >= last.due)
            break;
        in->post[at] = in->post[child];
    }
    in->post[at] = last;
    return first;
}

static inline void report(world *in, bool flagged, bool positive)
{
    double days = in->median_delay * fmin(exp(0.6 * normal(&in->luck)), 3);
    bool reviewed = flagged && in->feedback == REVIEWS_AND_CHARGEBACKS;
    weir_time due = in->now + (reviewed ? WEIR_HOUR : (weir_time)(days * (double)WEIR_DAY));
    if (in->batch)
        due += in->batch - due % in->batch;
    if (in->feedback == ALL_LABELLED || reviewed ||
        (positive && !(flagged && in->feedback == BLOCKED)))
        post_letter(in, (letter){due, in->last_id, positive});
}

/* A flag costs 5, and a miss costs an amount of about 40. About one event in 15 is positive. */
static inline void happen(world *in)
{
    double logit = -3.5 + 1.5 * normal(&in->random), amount = 40 * exp(0.5 * normal(&in->random));
    bool positive = weir_random_unit(&in->random) < 1 / (1 + exp(-logit));
    uint64_t segment = 1 + ++in->last_id % 2;
    double odds = exp(logit) * in->overstated * (segment == 1 ? in->split : 1 / in->split);
    double score = in->raw_scale != 0 ? in->raw_scale * log(odds) : odds / (1 + odds);
    weir_event event = {.id = in->last_id,
                        .time = in->now,
                        .score = score,
                        .base = score,
                        .costs = {.fp = 5, .fn = amount, .tp = 5},
                        .segment = in->settings.segmented ? segment : 0,
                        .model = in->model};
    weir_verdict verdict = weir_decide(in->decider, weir_learner_policy(in->learner, 0), &event);
    weir_learner_fold(in->learner, &(weir_entry){.id = event.id,
                                                 .time = event.time,
                                                 .base = event.base,
                                                 .costs = event.costs,
                                                 .segment = event.segment,
                                                 .model = event.model,
                                                 .propensity = verdict.propensity,
                                                 .decision = verdict.decision,
                                                 .side = verdict.decision});
    bool flagged = verdict.decision == WEIR_FLAG;
    in->events++;
    in->flagged += flagged;
    in->positives += positive;
    in->caught += positive && flagged;
    in->cost += flagged ? 5 : positive ? amount : 0;
    report(in, flagged, positive);
}

static inline void deliver(world *in)
{
    while (in->letters && in->post[0].due <= in->now) {
        letter come = take_letter(in);
        if (weir_random_unit(&in->luck) < in->delivered)
            weir_learner_fold(
                in->learner, &(weir_entry){.kind = WEIR_ENTRY_LABEL,
                                           .id = come.id,
                                           .time = come.due,
                                           .label = come.positive ? WEIR_POSITIVE : WEIR_NEGATIVE});
    }
}

static inline void world_run(world *in, double days)
{
    in->events = in->flagged = in->positives = in->caught = in->cost = 0;
    while (in->events < days * in->per_day) {
        in->now += (weir_time)((double)WEIR_DAY / in->per_day);
        deliver(in);
        happen(in);
    }
}

/* The value at a path such as "total.known.cost". */
static inline json_t *json_at(json_t *json, const char *path)
{
    for (size_t size; *path; path += size + (path[size] != 0))
        json = json_object_getn(json, path, size = strcspn(path, "."));
    assert_non_null(json);
    return json;
}

/* NaN for a null. */
static inline double number_at(json_t *stats, const char *path)
{
    json_t *value = json_at(stats, path);
    return json_is_null(value) ? NAN : json_number_value(value);
}

static inline double stat_of(const weir_learner *learner, const char *path)
{
    json_t *stats = weir_learner_stats(learner);
    double value = number_at(stats, path);
    json_decref(stats);
    return value;
}

#define assert_between(value, low, high)                                                           \
    do {                                                                                           \
        double found_ = (value);                                                                   \
        if (!(found_ >= (low) && found_ <= (high)))                                                \
            fail_msg("%s is %g, not in [%g, %g]", #value, found_, (double)(low), (double)(high));  \
    } while (0)
