#include "learner/feed.h"

#include "base/memory.h"
#include "window/timeline.h"

weir_feed weir_feed_start(int64_t horizon)
{
    return (weir_feed){
        .horizon = horizon,
        .slot_width = (horizon - 1) / WEIR_FEED_SLOTS + 1,
        .newest = WEIR_DAWN,
        .slot = WEIR_DAWN,
        .slot_end = WEIR_DAWN,
        .trusted_from = WEIR_DAWN,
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

void weir_feed_label(weir_feed *feed, const weir_pending *event, int64_t now)
{
    if (now >= feed->slot_end)
        open_slot(feed, now);
    feed->arrivals[(size_t)feed->slot % WEIR_COUNT(feed->arrivals)]++;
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
