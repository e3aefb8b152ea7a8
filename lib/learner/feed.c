#include "learner/feed.h"

#include "base/memory.h"
#include "window/timeline.h"

#define NEARLY_ALL 0.98 /* of an event's chance of a report */

weir_feed weir_feed_start(weir_span horizon)
{
    return (weir_feed){
        .horizon = horizon.length,
        .by_time = !horizon.in_events,
        .slot_width = (horizon.length - 1) / WEIR_FEED_SLOTS + 1,
        .newest = WEIR_DAWN,
        .slot = WEIR_DAWN,
        .slot_end = WEIR_DAWN,
        .trusted_from = WEIR_DAWN,
        .outages[0] = {.to = WEIR_DAWN, .closed = true},
    };
}

static double delay_of(const weir_feed *feed, const weir_pending *event)
{
    return (double)event->delay / (double)feed->horizon;
}

static void open_slot(weir_feed *feed, int64_t now)
{
    int64_t slot = weir_floor_divide(now, feed->slot_width);
    for (size_t i = 0; i < WEIR_COUNT(feed->arrivals) && slot - (int64_t)i > feed->slot; i++)
        feed->arrivals[((size_t)slot - i) % WEIR_COUNT(feed->arrivals)] = 0;
    feed->slot = slot;
    feed->slot_end = (slot + 1) * feed->slot_width;
}

void weir_feed_follow_clock(weir_feed *feed, weir_time now)
{
    if (feed->slot != WEIR_DAWN || feed->labels == 0)
        return;
    open_slot(feed, now);
    feed->arrivals[(size_t)feed->slot % WEIR_COUNT(feed->arrivals)] = feed->labels;
    feed->newest = now;
}

/*
 * While a source catches up, `now` stands still and then leaps. Counted there, its labels would
 * leave the time in between empty, so one that is ahead counts at its own time.
 */
static void count_arrival(weir_feed *feed, const weir_pending *event, int64_t now)
{
    int64_t came =
        feed->by_time && event->time + event->delay > now ? event->time + event->delay : now;
    if (came >= feed->slot_end)
        open_slot(feed, came);
    int64_t slot = feed->slot;
    if (came < feed->slot_end - feed->slot_width)
        slot = weir_floor_divide(came, feed->slot_width);
    if (feed->slot - slot < (int64_t)WEIR_COUNT(feed->arrivals))
        feed->arrivals[(size_t)slot % WEIR_COUNT(feed->arrivals)]++;
    feed->labels++;
}

void weir_feed_label(weir_feed *feed, const weir_pending *event, int64_t now)
{
    count_arrival(feed, event, now);
    if (now - feed->newest > feed->usual_gap && feed->newest != WEIR_DAWN)
        feed->usual_gap = now - feed->newest < feed->horizon ? now - feed->newest : feed->horizon;
    feed->newest = now;
    if (weir_feed_matured_labels(feed) < WEIR_FEW_LABELS && !feed->starved)
        weir_delays_add(&feed->early, delay_of(feed, event));
}

/* A feed is not measured while it fails, or its failure would become what is expected of it. */
void weir_feed_mature(weir_feed *feed, const weir_pending *event, int64_t position)
{
    if (feed->starved || position < feed->trusted_from)
        return;
    feed->matured++;
    if (event->label != WEIR_NO_LABEL)
        weir_delays_add(&feed->delays[event->label == WEIR_POSITIVE], delay_of(feed, event));
}

void weir_feed_starve(weir_feed *feed, int64_t from, double came, const weir_delay_curve *reported)
{
    size_t bin = 0;
    while (reported->shares[bin] < NEARLY_ALL * reported->shares[WEIR_DELAY_BINS - 1])
        bin++;
    weir_outage *last = feed->outages;
    if (last->lost > 0 && from < last->to)
        last->to = from > last->from ? from : last->from;
    memmove(last + 1, last, (WEIR_OUTAGES - 1) * sizeof *last);
    *last =
        (weir_outage){.from = from,
                      .first_event = from - (int64_t)(weir_delay_end(bin) * (double)feed->horizon),
                      .labels = feed->labels - came};
    feed->starved = true;
}

/*
 * A feed may have been failing long before it starved, so no policy rests on what came earlier. But
 * while the policy holds, estimates have nothing better.
 */
bool weir_feed_is_trusted(const weir_feed *feed, int64_t oldest, int64_t newest)
{
    return newest >= feed->trusted_from ||
           (feed->starved && newest < feed->outages[0].first_event &&
            oldest >= feed->outages[1].to);
}

/* An outage that is not over takes in all events to come. */
bool weir_feed_went_unheard(const weir_feed *feed, int64_t position)
{
    if (feed->starved && position >= feed->outages->first_event)
        return true;
    for (const weir_outage *at = feed->outages;
         position < feed->outages->to && at < feed->outages + WEIR_OUTAGES; at++)
        if (at->lost >= WEIR_MADE_UP && position >= at->first_event && position < at->to)
            return true;
    return false;
}

/* Delays that are not known are taken to be none. */
static double reported_by(const weir_feed *feed, const weir_delay_curve *reported, int64_t age)
{
    return reported->shares[WEIR_DELAY_BINS - 1] > 0
               ? weir_delay_share(reported, (double)age / (double)feed->horizon)
               : age > 0;
}

double weir_feed_lost(const weir_feed *feed, int64_t position, const weir_delay_curve *reported)
{
    double lost = 0;
    for (const weir_outage *at = feed->outages; at < feed->outages + WEIR_OUTAGES; at++)
        if (at->lost > 0)
            lost += at->lost * (reported_by(feed, reported, at->to - position) -
                                reported_by(feed, reported, at->from - position));
    return lost;
}

void weir_feed_fade(weir_feed *feed)
{
    feed->usual_gap /= 2;
    if (feed->starved || feed->delays[1].total < 5 * WEIR_FEW_LABELS)
        return;
    feed->matured /= 2;
    for (weir_delays *delays = feed->delays; delays < feed->delays + 2; delays++) {
        delays->total /= 2;
        for (size_t bin = 0; bin < WEIR_DELAY_BINS; bin++)
            delays->counts[bin] /= 2;
    }
}

void weir_feed_forget(weir_feed *feed)
{
    static const weir_delays none;
    feed->delays[0] = feed->delays[1] = feed->early = none;
    feed->matured = 0;
    feed->starved = false;
    feed->outages->lost = 0;
    feed->outages->closed = true;
}

double weir_feed_arrivals(const weir_feed *feed, int64_t *since)
{
    int64_t first = weir_floor_divide(*since, feed->slot_width);
    *since = first * feed->slot_width;
    double count = 0;
    for (size_t i = 0; i < WEIR_COUNT(feed->arrivals) && feed->slot - (int64_t)i >= first; i++)
        count += feed->arrivals[((size_t)feed->slot - i) % WEIR_COUNT(feed->arrivals)];
    return count;
}
