/* The guards: signs that the labels in hand do not tell the truth about the stream. */
#include "learner/survey.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A feed is starved below this share of the labels that are due. */
#define STARVED 0.25

/* The labels that an event of a side brings by each age. */
typedef struct {
    weir_delay_curve negatives; /* with the positives, until those have been measured apart */
    weir_delay_curve positives;
    double negative_share, positive_share;
} yield;

/*
 * Before events mature, the labels that came at each delay are set against the events that old.
 * Labels are not held back while events wait for a source, so here the events age all the same.
 */
static yield early_yield(const weir_learner_lane *lane, const weir_cohorts *all, int side)
{
    const weir_feed *feed = &lane->state.feeds[side];
    int64_t now = lane->state.now.at[lane->settings.horizon.in_events];
    double held_back = (double)(now - lane->state.settled) / (double)feed->horizon;
    double older[WEIR_DELAY_BINS] = {0}, events = 0;
    for (const weir_cohort *cohort = all->cohorts; cohort < all->cohorts + all->count; cohort++)
        older[weir_delay_bin(cohort->age + held_back)] += (double)cohort->slice->sums.events[side];
    weir_delays rates = {0};
    for (size_t bin = WEIR_DELAY_BINS; bin-- > 0;) {
        double count = feed->early.counts[bin];
        events += older[bin];
        /* The oldest events alone vouch for the longest delays, and they may be few. */
        rates.total += rates.counts[bin] = count / (fmax(events, count) + WEIR_FEW_LABELS);
    }
    return (yield){.negatives = weir_delay_curve_of(&rates),
                   .negative_share = fmin(rates.total, 1)};
}

static yield yield_of(const weir_learner_lane *lane, const weir_cohorts *all, int side)
{
    const weir_feed *feed = &lane->state.feeds[side];
    if (weir_feed_matured_labels(feed) < WEIR_FEW_LABELS)
        return early_yield(lane, all, side);
    return (yield){weir_delay_curve_of(&feed->delays[0]), weir_delay_curve_of(&feed->delays[1]),
                   feed->delays[0].total / feed->matured, feed->delays[1].total / feed->matured};
}

static double reported_within(const weir_delay_curve *curve, double age, double span)
{
    return weir_delay_share(curve, age) - weir_delay_share(curve, age - span);
}

/* The positives that the policy in force expects of a slice's side; NaN if it has no idea. */
static double positives_believed(const weir_learner_lane *lane, const weir_slice *slice, int side)
{
    double sum = 0;
    for (const weir_cell *cell = slice->cells; cell < slice->cells + slice->count; cell++)
        if (cell->key.side == side)
            sum += cell->events * weir_lane_belief(lane, cell->key.group, cell);
    return lane->policy->rule_count ? sum : NAN;
}

/*
 * The labels due in the last `span`, a share of the horizon. The side's own record would expect too
 * many after a new policy took its positives away, and the policy's curve would after scores
 * drifted up. Only a feed that falls short by both is starved, so the second is asked only then.
 */
static double labels_due(const weir_learner_lane *lane, const weir_cohorts *all, int side,
                         const yield *usual, double span, bool by_curve)
{
    double due = 0;
    for (const weir_cohort *cohort = all->cohorts; cohort < all->cohorts + all->count; cohort++) {
        double events = (double)cohort->slice->sums.events[side];
        double negatives = reported_within(&usual->negatives, cohort->age, span);
        double positives = reported_within(&usual->positives, cohort->age, span);
        double count = events * usual->positive_share;
        if (by_curve && usual->positive_share == 0) {
            /* Nothing has matured, so any label that is due may have been a positive's. */
            double believed = positives_believed(lane, cohort->slice, side);
            if (all->sides[side].kind == WEIR_SIDE_ACQUITS &&
                !cohort->slice->sums.labels[side][0] && usual->negative_share < 0.5)
                events = fmin(events, believed / usual->negative_share);
        } else if (by_curve && positives > 0) {
            count = fmin(count, positives_believed(lane, cohort->slice, side));
        }
        due += events * usual->negative_share * negatives + count * positives;
    }
    return due;
}

typedef struct {
    double came, due;
    int64_t span;
} supply;

/* Looks back only as far as it takes for enough labels to be due, so that it lets go soon. */
static supply measure_supply(const weir_learner_lane *lane, const weir_cohorts *all, int side)
{
    const weir_feed *feed = &lane->state.feeds[side];
    yield usual = yield_of(lane, all, side);
    /* Labels may come in batches, so it looks past the usual wait between them. */
    int64_t patience = feed->usual_gap + feed->usual_gap / 2;
    int64_t least = patience < feed->horizon / 4 ? patience : feed->horizon / 4;
    supply found = {0};
    for (int64_t span = least > feed->horizon / 32 ? least : feed->horizon / 32 + 1;
         span < 2 * feed->horizon && found.due < WEIR_FEW_LABELS; span += span / 2 + 1) {
        int64_t since = lane->state.settled - span;
        found.came = weir_feed_arrivals(feed, &since);
        found.span = lane->state.settled - since;
        double share = (double)found.span / (double)feed->horizon;
        found.due = labels_due(lane, all, side, &usual, share, false);
        if (found.due >= WEIR_FEW_LABELS && found.came < STARVED * found.due)
            found.due = labels_due(lane, all, side, &usual, share, true);
    }
    return found;
}

static void describe_starving(const weir_learner_lane *lane, int side, supply found, char *reason,
                              size_t size)
{
    char span[WEIR_TIME_SIZE];
    bool in_events = lane->settings.horizon.in_events;
    int64_t unit = in_events                        ? 1
                   : found.span > 10 * WEIR_DAY     ? WEIR_DAY
                   : found.span > 5 * WEIR_HOUR     ? WEIR_HOUR
                   : found.span > 300 * WEIR_SECOND ? 60 * WEIR_SECOND
                                                    : WEIR_SECOND;
    weir_span_format((weir_span){(found.span + unit - 1) / unit * unit, in_events}, span);
    snprintf(reason, size,
             "the label feed has %s: %.0f labels for %s events came in the last %s, where about "
             "%.0f were due; check the source of --labels, or if the change is real, run `weir "
             "policy resume`",
             found.came > 0 ? "thinned" : "stopped", found.came, weir_side_name(side), span,
             found.due);
}

/*
 * A feed that comes back may bring what it owes, so the loss is measured until well after that: as
 * all that has been due since the outage began, less all that has come.
 */
static void measure_loss(weir_learner_lane *lane, const weir_cohorts *all, int side)
{
    weir_feed *feed = &lane->state.feeds[side];
    weir_outage *outage = feed->outages;
    if (outage->closed)
        return;
    yield usual = yield_of(lane, all, side);
    double since_start = (double)(lane->state.settled - outage->from) / (double)feed->horizon;
    double since_end = (double)(lane->state.settled - outage->to) / (double)feed->horizon;
    double due = labels_due(lane, all, side, &usual, since_start, false);
    double due_in_it = due - labels_due(lane, all, side, &usual, since_end, false);
    double missing = due - (feed->labels - outage->labels);
    outage->lost = missing <= 0 ? 0 : missing < due_in_it ? missing / due_in_it : 1;
    /* What is missing after a feed has made up its loss is only the wait for its next batch. */
    bool made_up = !feed->starved && outage->lost < WEIR_MADE_UP;
    outage->lost = made_up ? 0 : outage->lost;
    outage->closed = made_up || since_end > 0.25;
}

static bool is_fed(weir_learner_lane *lane, const weir_cohorts *all, int side, char *reason,
                   size_t size)
{
    weir_feed *feed = &lane->state.feeds[side];
    if (all->sides[side].kind == WEIR_SIDE_BLIND && !feed->starved)
        return true;
    /* The count of events runs on while a label source catches up, and proves nothing. */
    if (lane->settings.horizon.in_events && lane->clock->settled < lane->clock->now &&
        !feed->starved)
        return true;
    supply found = measure_supply(lane, all, side);
    bool short_of_due = found.came < STARVED * found.due;
    bool starved = feed->starved ? short_of_due || found.came == 0
                                 : short_of_due && found.due >= WEIR_FEW_LABELS;
    int64_t now = lane->state.settled, since = now - found.span;
    if (starved && !feed->starved)
        weir_feed_starve(feed, since < feed->newest ? since : feed->newest, found.came,
                         &all->sides[side].reported[1]);
    if (feed->starved)
        feed->outages->to = now;
    feed->starved = starved;
    measure_loss(lane, all, side);
    if (starved) {
        feed->trusted_from = now;
        describe_starving(lane, side, found, reason, size);
    }
    return !starved;
}

/* Whether labels have moved the clock on while their source waits for the events. */
static bool outruns_events(const weir_learner_lane *lane, const weir_cohorts *all)
{
    weir_time newest =
        all->count ? all->cohorts[all->count - 1].slice->sums.newest.at[0] : WEIR_DAWN;
    return lane->clock->settled <= newest && newest < lane->clock->now;
}

/* Labels that run ahead of their events are orphans too, but only until those come. */
static void judge_orphans(weir_learner_lane *lane)
{
    weir_lane_state *state = &lane->state;
    const weir_join_counts *join = weir_join_count(lane->join);
    const uint64_t *counts = join->labels;
    int64_t orphans = (int64_t)(counts[WEIR_ORPHAN] - state->labels_judged[WEIR_ORPHAN]);
    int64_t matched = (int64_t)(counts[WEIR_MATCHED] - state->labels_judged[WEIR_MATCHED]);
    int64_t early = (int64_t)(join->early - state->early_judged);
    if (matched + (orphans > 0 ? orphans : 0) >= WEIR_FEW_LABELS) {
        bool ahead = early >= WEIR_FEW_LABELS || 2 * early > matched || orphans > state->now.at[1];
        state->orphaned = orphans > matched && !ahead;
        memcpy(state->labels_judged, counts, sizeof state->labels_judged);
        state->early_judged = join->early;
    }
    state->orphaned |= counts[WEIR_MATCHED] == 0 && counts[WEIR_ORPHAN] >= WEIR_FEW_LABELS;
}

static bool finds_its_events(weir_learner_lane *lane, const weir_cohorts *all, char *reason,
                             size_t size)
{
    const weir_lane_state *state = &lane->state;
    if (!outruns_events(lane, all))
        judge_orphans(lane);
    if (state->orphaned)
        snprintf(reason, size,
                 "most recent labels are orphans that match no event (%" PRIu64 " so far); check "
                 "that --id-field and --labels-id-field name the same id, and that --horizon is "
                 "long enough",
                 weir_join_count(lane->join)->labels[WEIR_ORPHAN]);
    return !state->orphaned;
}

/* Each guard is asked, to keep its state current; the last to object is the likeliest cause. */
bool weir_guard(weir_learner_lane *lane, const weir_cohorts *cohorts, char *reason, size_t size)
{
    if (!lane->join)
        return true;
    bool sound = is_fed(lane, cohorts, WEIR_FLAG, reason, size);
    sound &= is_fed(lane, cohorts, WEIR_PASS, reason, size);
    sound &= finds_its_events(lane, cohorts, reason, size);
    const char *trouble = weir_join_count(lane->join)->trouble;
    if (trouble)
        snprintf(reason, size, "%s", trouble);
    return sound && !trouble;
}
