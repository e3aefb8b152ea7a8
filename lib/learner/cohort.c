#include "learner/cohort.h"

#include "base/memory.h"

#include <math.h>

/* A side is fair to learn from if this share of it is labelled at maturity. */
#define NEARLY_ALL 0.95

/* A run of wholly labelled cohorts with this many of each class is no accident. */
#define CONVINCING_RUN 10

static weir_side judge_side(const weir_learner_lane *lane, int which)
{
    const weir_feed *feed = &lane->state.feeds[which];
    weir_side side = {.measured = feed->delays[1].total >= WEIR_FEW_LABELS};
    side.reported[1] = side.measured ? weir_delay_curve_of(&feed->delays[1]) : lane->assumed[which];
    side.reported[0] = feed->delays[0].total >= WEIR_FEW_LABELS
                           ? weir_delay_curve_of(&feed->delays[0])
                           : side.reported[1];
    side.timed = side.reported[1].shares[WEIR_DELAY_BINS - 1] > 0;
    if (feed->matured > 0)
        side.coverage = weir_feed_matured_labels(feed) / feed->matured;
    if (weir_lane_silence_is_negative(lane, which))
        side.kind = WEIR_SIDE_ACQUITS;
    else if (lane->settings.unlabelled == WEIR_SILENCE_RANDOM || side.coverage >= NEARLY_ALL)
        side.kind = WEIR_SIDE_SAMPLED;
    else
        side.kind = feed->matured > 0 ? WEIR_SIDE_BLIND : WEIR_SIDE_UNTRIED;
    return side;
}

static int64_t middle_of(const weir_slice *slice, bool in_events)
{
    int64_t oldest = slice->sums.oldest.at[in_events];
    return oldest + (slice->sums.newest.at[in_events] - oldest) / 2;
}

/* Without the join, no label is ever on its way. */
static double age_at(const weir_learner_lane *lane, int64_t now, int64_t position)
{
    return lane->join ? (double)(now - position) / (double)lane->settings.horizon.length : 2;
}

/* Exposure runs to the side's newest label and not to the clock, in case the feed has died. */
static weir_exposure expose_by_age(const weir_learner_lane *lane, const weir_side *side, int which,
                                   const weir_slice *slice)
{
    const weir_feed *feed = &lane->state.feeds[which];
    bool unit = lane->settings.horizon.in_events;
    double age = age_at(lane, feed->newest, middle_of(slice, unit));
    double positives = age >= 1 ? 1 : weir_delay_share(&side->reported[1], age);
    double negatives = age >= 1 ? 1 : weir_delay_share(&side->reported[0], age);
    if (positives == 0 ||
        !weir_feed_is_trusted(feed, slice->sums.oldest.at[unit], slice->sums.newest.at[unit]))
        return (weir_exposure){0};
    if (side->kind == WEIR_SIDE_ACQUITS)
        return (weir_exposure){.events = positives};
    if (side->kind != WEIR_SIDE_SAMPLED)
        return (weir_exposure){0};
    /* The negatives in hand say best how much was labelled, once there are enough of them. */
    if (negatives >= (side->measured ? 0.25 : NEARLY_ALL))
        return (weir_exposure){.negatives = positives / negatives, .positives = 1};
    if (side->coverage > 0)
        return (weir_exposure){.events = positives * side->coverage};
    return (weir_exposure){0};
}

typedef struct {
    size_t first;
    int64_t labels[2], silent;
} labelled_run;

static int64_t rarer(const labelled_run *run)
{
    return run->labels[0] < run->labels[1] ? run->labels[0] : run->labels[1];
}

/* A run bears a few silent events, so long as they could not move its rates whatever they are. */
static bool extend(labelled_run *run, const weir_slice_sums *sums, int side)
{
    labelled_run longer = *run;
    int64_t silent = sums->events[side] - sums->labels[side][0] - sums->labels[side][1];
    longer.labels[0] += sums->labels[side][0];
    longer.labels[1] += sums->labels[side][1];
    longer.silent += silent;
    if (20 * longer.silent > rarer(&longer) || 20 * (silent - 1) > sums->events[side])
        return false;
    *run = longer;
    return true;
}

/*
 * Cohorts that are wholly labelled count at once, whatever is known of delays. They count only in
 * runs: when nothing but fraud is reported, a small cohort is wholly labelled just when it is all
 * fraud. Returns whether a convincing run lies among those that the horizon has not yet judged.
 */
static bool expose_runs(weir_cohorts *all, int side)
{
    bool convinced = false;
    labelled_run run = {0};
    for (size_t i = 0; i <= all->count; i++) {
        if (i < all->count && extend(&run, &all->cohorts[i].slice->sums, side))
            continue;
        bool from_start = run.first == 0 && (run.labels[0] > 0 || i == all->count);
        if (rarer(&run) >= CONVINCING_RUN || from_start)
            for (size_t j = run.first; j < i; j++)
                all->cohorts[j].exposure[side] = (weir_exposure){.negatives = 1, .positives = 1};
        convinced |= rarer(&run) >= CONVINCING_RUN && !all->cohorts[i - 1].mature;
        run = (labelled_run){.first = i + 1};
    }
    return convinced;
}

static void expose(weir_cohorts *all, const weir_learner_lane *lane, int which)
{
    weir_side *side = &all->sides[which];
    *side = judge_side(lane, which);
    for (weir_cohort *cohort = all->cohorts; cohort < all->cohorts + all->count; cohort++)
        cohort->exposure[which] = expose_by_age(lane, side, which, cohort->slice);
    if (expose_runs(all, which) && side->kind == WEIR_SIDE_BLIND)
        side->kind = WEIR_SIDE_UNTRIED;
    for (weir_cohort *cohort = all->cohorts; cohort < all->cohorts + all->count; cohort++)
        if (cohort->recent)
            *(weir_exposure_counts(&cohort->exposure[which]) ? &side->used : &side->left_out) +=
                (double)cohort->slice->sums.events[which];
}

static weir_cohort cohort_of(const weir_learner_lane *lane, const weir_slice *slice, size_t level)
{
    const weir_lane_state *state = &lane->state;
    weir_span window = lane->settings.retune_window;
    bool unit = lane->settings.horizon.in_events;
    return (weir_cohort){
        .slice = slice,
        .level = level,
        .age = age_at(lane, state->settled, middle_of(slice, unit)),
        .mature = age_at(lane, state->settled, slice->sums.newest.at[unit]) > 1,
        .recent =
            state->now.at[window.in_events] - middle_of(slice, window.in_events) < window.length,
    };
}

void weir_cohorts_judge(weir_cohorts *all, const weir_learner_lane *lane,
                        const weir_timeline *timeline)
{
    size_t count = 0;
    for (weir_walk walk = {0}; weir_timeline_next(timeline, &walk);)
        count++;
    all->cohorts = weir_alloc(count, sizeof *all->cohorts);
    all->count = count;
    const weir_slice *slice;
    for (weir_walk walk = {0}; (slice = weir_timeline_next(timeline, &walk));)
        all->cohorts[--count] = cohort_of(lane, slice, walk.level);
    expose(all, lane, WEIR_PASS);
    expose(all, lane, WEIR_FLAG);
}
