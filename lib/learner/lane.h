/*
 * All that the learner keeps for one way of deciding. Folding an entry only adds to counts:
 *
 *   entry -> join -> fold.c -> timelines: counts by age, side and score bin
 *                          \-> feeds: how much of each side gets labelled, and how late
 *
 * All else is worked out from those when a retune or a caller wants it, in a survey:
 *
 *   cohort.c    how far each slice's labels can be believed
 *   survey.c    a profile, with its fit, for each model, and in segments.c for each segment
 *   silence.c   what it means that an event has no label yet
 *   guard.c     whether the labels are fit to learn from
 *   retune.c    the next policy
 *   estimate.c  what the silent events probably cost
 */
#pragma once

#include "base/log.h"
#include "learner/feed.h"
#include "learner/strata.h"
#include "policy/policy.h"
#include "window/backlog.h"
#include "window/timeline.h"

#define WEIR_PAST_POLICIES 32
#define WEIR_TURNS 8
#define WEIR_REASON_SIZE 1024

enum {
    WEIR_BY_TIME,    /* the timeline of spans in time */
    WEIR_BY_EVENTS,  /* and of spans in events */
    WEIR_BY_STRATUM, /* a coarse one, with --segment; the others' cells are by model */
    WEIR_TIMELINES
};

/* What is thought of silent events. Sums of these are meaningful. */
typedef struct {
    double events;
    double unverified;   /* those judged by their scores alone */
    double unmapped;     /* those with raw scores that nothing maps to a probability */
    double unchecked;    /* those that no label can check */
    double positives[2]; /* expected, by weir_decision */
    double cost;
    double unchecked_cost;
    double cost_if[2]; /* all had been passed, or flagged */
    double cost_variance;
    double variance[2]; /* of `positives` */
    double covariance;
} weir_guess;

typedef struct {
    weir_tally tally;
    weir_guess archived;
} weir_segment_totals;

typedef enum {
    WEIR_NO_HOLD,
    WEIR_HOLD_WAITING, /* for enough to learn from */
    WEIR_HOLD_GUARDED
} weir_hold;

/* A moment at which a lane began to learn, to hold or to be frozen. */
typedef struct {
    weir_time time;
    char status[16]; /* empty if there was no such turn */
    char reason[WEIR_REASON_SIZE];
} weir_turn;

/* Plain data. */
typedef struct {
    weir_moment now;
    int64_t settled; /* in the horizon's unit */
    int64_t jumps;   /* of the clock, that have been followed */
    uint64_t labels; /* that changed what is known */
    uint64_t unknown_labels;
    double reported_loss; /* of passed positives, as their labels came; it never falls */
    weir_feed feeds[2];   /* by side */

    int64_t next_tidy;
    int64_t next_inspection;
    int64_t archived_at; /* the count of events when the archive was last closed */
    weir_guess archived; /* of the cells that it held */

    int64_t next_retune;
    uint64_t labels_at_retune;
    uint64_t start; /* the `start` of the settings, when it was last acted on */
    uint32_t last_version;
    weir_hold hold;
    bool frozen, orphaned;
    uint64_t labels_judged[WEIR_MATCH_KINDS]; /* the join's counts when orphans were last judged */
    uint64_t early_judged;
    char reason[WEIR_REASON_SIZE];
    weir_turn turns[WEIR_TURNS]; /* from the newest */

    /* Without the join, the events whose times are in doubt. */
    weir_pending doubted[32];
    size_t doubted_count;

    weir_strata strata;
} weir_lane_state;

typedef struct {
    weir_settings settings;
    bool shadow;
    const weir_clock *clock;
    weir_join *join; /* or NULL */
    weir_timeline timelines[WEIR_TIMELINES];
    const weir_timeline *cohorts;       /* the timeline that is learned from */
    weir_segment_totals *segments;      /* by slot, with --segment */
    weir_ranks *ranks[WEIR_MAX_MODELS]; /* by slot, for raw scores */
    weir_delay_curve assumed[2];        /* by side, until it is measured; all 0 if there is none */

    weir_policy *policy;                       /* in force */
    weir_policy *past[WEIR_PAST_POLICIES + 1]; /* from the newest; the last is the first of all */

    double base;     /* of the event that is being added */
    bool restarting; /* the timelines have moved every event, so the join's moves are not news */
    unsigned model;  /* the slot of the last event's */
    weir_backlog backlog; /* of all timelines */
    weir_lane_state state;
} weir_learner_lane;

/* `clock` must outlive the lane. */
weir_learner_lane *weir_lane_new(const weir_settings *settings, const weir_policy *policy,
                                 const weir_clock *clock, weir_join_limits limits);
void weir_lane_free(weir_learner_lane *lane);

/* The option whose change would give a lane's counts another meaning, or NULL. */
const char *weir_lane_conflict(const weir_settings *before, const weir_settings *after);

/* Whether the lane could take all of these settings by a reload. */
bool weir_lane_fits(const weir_learner_lane *lane, const weir_settings *settings);

/* Takes those settings on which its counts do not depend. */
void weir_lane_reload(weir_learner_lane *lane, const weir_settings *settings,
                      const weir_policy *policy);

/* How the join tells the lane of its work. */
weir_join_observer weir_lane_observer(weir_learner_lane *lane);

/* Catches up with the clock. Call it before each entry. */
void weir_lane_advance(weir_learner_lane *lane);

/* `time` is the one under which the clock filed it. */
void weir_lane_event(weir_learner_lane *lane, const weir_entry *entry, weir_time time);

/* Takes the name of a model or a segment. */
void weir_lane_name(weir_learner_lane *lane, const weir_entry *entry);

static inline bool weir_span_same(weir_span a, weir_span b)
{
    return a.length == b.length && a.in_events == b.in_events;
}

static inline const char *weir_side_name(int side)
{
    return side == WEIR_FLAG ? "flagged" : "passed";
}

static inline bool weir_lane_silence_is_negative(const weir_learner_lane *lane, int side)
{
    return lane->settings.unlabelled == WEIR_SILENCE_NEGATIVE ||
           (lane->settings.unlabelled == WEIR_SILENCE_PASSED_NEGATIVE && side == WEIR_PASS);
}

/* The timeline whose slices, with its archive, make the totals. */
static inline const weir_timeline *weir_lane_totals(const weir_learner_lane *lane)
{
    return &lane->timelines[lane->settings.horizon.in_events];
}

/* Each of these three returns true if the lane has a new policy. */
bool weir_lane_retune(weir_learner_lane *lane);
bool weir_lane_command(weir_learner_lane *lane, weir_command command, uint32_t version);

static inline bool weir_lane_retune_if_due(weir_learner_lane *lane)
{
    return lane->state.now.at[lane->settings.retune.in_events] >= lane->state.next_retune &&
           weir_lane_retune(lane);
}

/* If the starting rule has changed and prevails, puts it in force as the next version. */
void weir_lane_start_over(weir_learner_lane *lane, const weir_policy *start);

/* Takes over a policy, as the newest of those that can be pinned. */
void weir_lane_remember(weir_learner_lane *lane, weir_policy *policy);

/* Takes over a policy, and puts it in force. */
void weir_lane_enforce(weir_learner_lane *lane, weir_policy *policy);

/* A shadow's line carries its name. */
void weir_lane_log(const weir_learner_lane *lane, weir_log_level level, const char *message);

const char *weir_lane_status(const weir_learner_lane *lane);

/* Remembers that the status became what it is now, and why. */
void weir_lane_turn(weir_learner_lane *lane, const char *reason);

/* Turns the cells of the archives into a final guess, so that they need not be kept. */
void weir_lane_close_archives(weir_learner_lane *lane);
