/* A survey: what the labels in hand say of each model, and of each segment. It changes nothing. */
#pragma once

#include "learner/profile.h"

/*
 * Segments are decided by their own curves, so those that are passed at some score are not a fair
 * mix of the pool. These are their odds over the pool's, by weir_decision and coarse bin.
 */
typedef struct {
    double odds[2][WEIR_BINS / WEIR_COARSE];
    /* A further factor for costs: a riskier segment is passed only where less is at stake. */
    double cost_tilt[2][WEIR_BINS / WEIR_COARSE];
} weir_mix_of_segments;

typedef struct {
    const weir_learner_lane *lane;
    bool judges_silence;
    weir_cohorts pool;
    weir_profile *models[WEIR_MODEL_SLOTS]; /* NULL where there are no events */
    weir_scale *scales[WEIR_MODEL_SLOTS];
    weir_cohorts coarse;
    weir_profile **strata;       /* with --segment: by stratum, likewise */
    weir_mix_of_segments *mixes; /* to judge silence: by coarse cohort, then by model */
    weir_delay_curve implied[2]; /* by side: the positives reported, over those expected */
} weir_survey;

#define WEIR_STRATA ((size_t)WEIR_MODEL_SLOTS * WEIR_SEGMENT_SLOTS)

/*
 * Valid until the lane folds another entry. The caller frees it. If it is not to `judge_silence`,
 * which saves time, it serves only for its curves.
 */
weir_survey *weir_survey_new(const weir_learner_lane *lane, bool judge_silence);
void weir_survey_free(weir_survey *survey);

/* Steps of weir_survey_new. `segments` are those of one model, by slot. */
void weir_profiles_fit_segments(weir_profile **segments, const weir_profile *pool);
void weir_survey_mix_segments(weir_survey *survey);
void weir_survey_imply_reports(weir_survey *survey);

/* Gives a segment a rule of its own, unless it is NULL or much like the pool. Says if it did. */
bool weir_profile_add_segment_rule(const weir_profile *segment, uint64_t id, weir_rule pooled,
                                   weir_policy *policy);

/* For each model, the mix in the coarse cohort that holds this one; NULL without --segment. */
const weir_mix_of_segments *weir_survey_mixes(const weir_survey *survey, const weir_cohort *cohort);

/* The chance of a positive in a cell of a model with a fit, given its cohort's `mixes`. */
double weir_survey_rate(const weir_survey *survey, const weir_mix_of_segments *mixes,
                        const weir_cell *cell);

/* What multiplies the odds of that, where the cell's events are weighed by their costs. */
double weir_survey_cost_tilt(const weir_survey *survey, const weir_mix_of_segments *mixes,
                             const weir_cell *cell);

/* The chance of a positive in a cell of a stratum with a fit. */
double weir_survey_stratum_rate(const weir_survey *survey, const weir_cell *cell);

/* The chance of a positive in a cell, by the policy in force or else by its scores; or NaN. */
double weir_lane_belief(const weir_learner_lane *lane, unsigned model, const weir_cell *cell);

/* Whether a cohort's silent events, on one side, passed their whole horizon with the feed dead. */
bool weir_survey_went_unheard(const weir_survey *survey, const weir_cohort *cohort, int which);

/* What the silence of a cohort's events, on one side, does to their odds of being positive. */
double weir_survey_silence(const weir_survey *survey, const weir_cohort *cohort, int which);

static inline double weir_scale_odds(double probability, double factor)
{
    double positive = probability * factor;
    return positive > 0 ? positive / (positive + 1 - probability) : positive;
}

/* Whether labels should be learned from. If not, `reason` says why. It updates the feeds' health.
 */
bool weir_guard(weir_learner_lane *lane, const weir_cohorts *cohorts, char *reason, size_t size);
