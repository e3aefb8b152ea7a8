#include "learner/lanes.h"

#include "base/memory.h"
#include "learner/report.h"

#include <math.h>
#include <stdlib.h>

weir_learner *weir_learner_new(const weir_lane_start *lanes, size_t lane_count,
                               weir_join_limits limits)
{
    weir_learner *learner = weir_alloc(1, sizeof *learner);
    learner->clock = weir_clock_start(lanes[0].settings->horizon);
    learner->last_label = WEIR_NO_TIME;
    learner->limits = limits;
    weir_learner_reload(learner, lanes, lane_count);
    return learner;
}

/* Takes the lane that can go on with these settings out of `old`, if there is one. */
static weir_learner_lane *take_lane(weir_learner *old, bool shadow, const weir_settings *settings)
{
    for (size_t i = shadow; i < old->lane_count; i++) {
        weir_learner_lane *lane = old->lanes[i];
        if (!shadow || (lane && strcmp(lane->settings.name, settings->name) == 0 &&
                        weir_lane_fits(lane, settings))) {
            old->lanes[i] = NULL;
            return lane;
        }
    }
    return NULL;
}

void weir_learner_reload(weir_learner *learner, const weir_lane_start *lanes, size_t lane_count)
{
    weir_learner old = *learner;
    weir_join_limits share = {learner->limits.max_memory / lane_count, learner->limits.spill};
    learner->lane_count = lane_count;
    for (size_t i = 0; i < lane_count; i++) {
        weir_learner_lane *lane = take_lane(&old, i > 0, lanes[i].settings);
        if (lane)
            weir_lane_reload(lane, lanes[i].settings, lanes[i].policy);
        else
            lane = weir_lane_new(lanes[i].settings, lanes[i].policy, &learner->clock, share);
        lane->shadow = i > 0;
        learner->lanes[i] = lane;
    }
    for (size_t i = 0; i < old.lane_count; i++)
        if (old.lanes[i])
            weir_lane_free(old.lanes[i]);
}

bool weir_learner_needs_reload(const weir_learner *learner)
{
    for (size_t i = 0; i < learner->lane_count; i++)
        if (learner->lanes[i]->state.start != learner->lanes[i]->settings.start)
            return true;
    return false;
}

void weir_learner_free(weir_learner *learner)
{
    for (size_t i = 0; learner && i < learner->lane_count; i++)
        weir_lane_free(learner->lanes[i]);
    free(learner);
}

void weir_learner_expect(weir_learner *learner, uint64_t id)
{
    learner->hints[learner->hint_count++ % WEIR_HINT_BURST] = id;
    if (learner->hint_count % WEIR_HINT_BURST)
        return;
    for (size_t i = 0; i < learner->lane_count; i++)
        if (learner->lanes[i]->join)
            weir_join_expect(learner->lanes[i]->join, learner->hints);
}

/* An entry other than an event. Every lane hears of it, since it may move the clock. */
static bool fold_news(weir_learner_lane *lane, const weir_entry *entry, bool addressed)
{
    weir_lane_advance(lane);
    switch (entry->kind) {
    case WEIR_ENTRY_LABEL:
        if (entry->label == WEIR_UNKNOWN_LABEL)
            lane->state.unknown_labels++;
        else if (entry->label != WEIR_NO_LABEL && lane->join)
            weir_join_label(lane->join, entry->id, entry->time, (weir_label)entry->label);
        /* A file of labels that is read ahead of the first event is no flood of orphans. */
        if (lane->join && lane->state.now.at[1] == 0)
            lane->state.labels_judged[WEIR_ORPHAN] =
                weir_join_count(lane->join)->labels[WEIR_ORPHAN];
        break;
    case WEIR_ENTRY_SEGMENT:
    case WEIR_ENTRY_MODEL:
        if (addressed)
            weir_lane_name(lane, entry);
        return false;
    case WEIR_ENTRY_COMMAND:
        return addressed && weir_lane_command(lane, (weir_command)entry->command, entry->version);
    default:
        break;
    }
    return weir_lane_retune_if_due(lane);
}

bool weir_learner_fold(weir_learner *learner, const weir_entry *entry)
{
    weir_time time = weir_clock_see(&learner->clock, entry);
    if (entry->label != WEIR_NO_LABEL && time > learner->last_label)
        learner->last_label = time;
    if (entry->kind == WEIR_ENTRY_EVENT) {
        if (entry->lane >= learner->lane_count)
            return false;
        weir_learner_lane *lane = learner->lanes[entry->lane];
        weir_lane_advance(lane);
        weir_lane_event(lane, entry, time);
        learner->clock.events = learner->lanes[0]->state.now.at[1];
        return weir_lane_retune_if_due(lane);
    }
    learner->errors += entry->kind == WEIR_ENTRY_ERROR;
    bool changed = false;
    for (size_t i = 0; i < learner->lane_count; i++)
        changed |= fold_news(learner->lanes[i], entry, i == entry->lane);
    return changed;
}

const weir_policy *weir_learner_policy(const weir_learner *learner, size_t lane)
{
    return learner->lanes[lane]->policy;
}

const weir_policy *weir_learner_past_policy(const weir_learner *learner, size_t nth)
{
    weir_policy *const *past = learner->lanes[0]->past;
    for (size_t i = 0; i <= WEIR_PAST_POLICIES; i++)
        if (past[i] && nth-- == 0)
            return past[i];
    return NULL;
}

void weir_learner_recall(weir_learner *learner, const weir_policy *policy)
{
    if (policy->version != learner->lanes[0]->past[WEIR_PAST_POLICIES]->version)
        weir_lane_remember(learner->lanes[0], weir_policy_copy(policy));
}

const char *weir_learner_state(const weir_learner *learner)
{
    return weir_lane_status(learner->lanes[0]);
}

const weir_clock *weir_learner_clock(const weir_learner *learner)
{
    return &learner->clock;
}

uint64_t weir_learner_held(const weir_learner *learner)
{
    return learner->lanes[0]->join ? weir_join_count(learner->lanes[0]->join)->held : 0;
}

/* A shadow's totals stand at its top level, as those of a segment do. */
static json_t *shadow_json(const weir_learner_lane *lane)
{
    json_t *figures = json_object();
    weir_lane_report(lane, figures);
    json_t *shadow = json_copy(json_object_get(figures, "total"));
    json_object_del(figures, "total");
    json_object_update_new(shadow, figures);
    return shadow;
}

json_t *weir_learner_stats(const weir_learner *learner)
{
    const weir_learner_lane *lane = weir_learner_read_lane(learner, 0);
    weir_join_counts counts = {.labels[WEIR_MATCHED] = lane->state.labels};
    if (lane->join)
        counts = *weir_join_count(lane->join);
    json_t *labels = json_pack("{sIsIsIsIsI}", "matched", (json_int_t)counts.labels[WEIR_MATCHED],
                               "duplicate", (json_int_t)counts.labels[WEIR_DUPLICATE], "changed",
                               (json_int_t)counts.labels[WEIR_CHANGED], "orphan",
                               (json_int_t)counts.labels[WEIR_ORPHAN], "unknown",
                               (json_int_t)lane->state.unknown_labels);
    double last_label = (double)learner->last_label / (double)WEIR_SECOND;
    json_t *stats = weir_must(json_pack(
        "{sosIsIsososo}", "time", weir_time_json(learner->clock.now), "errors",
        (json_int_t)learner->errors, "pending", (json_int_t)counts.unlabelled, "labels", labels,
        "last_label", weir_figure(learner->last_label == WEIR_NO_TIME ? NAN : last_label),
        "reported_loss", weir_figure(lane->settings.priced ? lane->state.reported_loss : NAN)));
    json_object_set_new(stats, "early_labels", json_integer((json_int_t)counts.early));
    weir_lane_report(lane, stats);
    json_t *shadows = json_object();
    for (size_t i = 1; i < learner->lane_count; i++)
        json_object_set_new(shadows, learner->lanes[i]->settings.name,
                            shadow_json(weir_learner_read_lane(learner, i)));
    json_object_set_new(stats, "shadows", shadows);
    return stats;
}

json_t *weir_learner_details(const weir_learner *learner)
{
    json_t *details = weir_lane_details(weir_learner_read_lane(learner, 0));
    json_t *shadows = json_object();
    for (size_t i = 1; i < learner->lane_count; i++)
        json_object_set_new(shadows, learner->lanes[i]->settings.name,
                            weir_lane_series(weir_learner_read_lane(learner, i)));
    json_object_set_new(details, "shadows", shadows);
    return details;
}
