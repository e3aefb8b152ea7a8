#include "history/feedback.h"

#include "base/memory.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

/*
 * Reports are log-normal, with a tenth quicker than half the median and a tenth slower than twice
 * it. That is on purpose not the exponential curve that --label-delay has the learner assume.
 */
#define REPORT_SD 0.6

typedef struct {
    int64_t due;
    size_t row;
} letter;

/* The first that is due is on top. */
typedef struct {
    letter *items;
    size_t count, capacity;
} heap;

struct weir_post {
    weir_world world;
    heap heaps[2]; /* by `in_events` */
};

static bool is_before(letter a, letter b)
{
    return a.due < b.due || (a.due == b.due && a.row < b.row);
}

static void push(heap *letters, letter added)
{
    letters->items =
        weir_grow(letters->items, &letters->capacity, letters->count + 1, sizeof added);
    size_t at = letters->count++;
    for (; at && is_before(added, letters->items[(at - 1) / 2]); at = (at - 1) / 2)
        letters->items[at] = letters->items[(at - 1) / 2];
    letters->items[at] = added;
}

static letter pop(heap *letters)
{
    letter *items = letters->items, top = items[0], last = items[--letters->count];
    size_t at = 0;
    for (size_t child = 1; child < letters->count; at = child, child = 2 * at + 1) {
        child += child + 1 < letters->count && is_before(items[child + 1], items[child]);
        if (!is_before(items[child], last))
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return top;
}

weir_post *weir_post_new(weir_world world)
{
    weir_post *post = weir_alloc(1, sizeof *post);
    post->world = world;
    return post;
}

void weir_post_free(weir_post *post)
{
    free(post->heaps[0].items);
    free(post->heaps[1].items);
    free(post);
}

/* The row is the seed, so an event's report takes as long under one policy as under another. */
static weir_span report_delay(const weir_world *world, int64_t row)
{
    weir_random random = {weir_mix((uint64_t)row)};
    double radius = sqrt(-2 * log(1 - weir_random_unit(&random)));
    double normal = radius * cos(2 * M_PI * weir_random_unit(&random));
    double delay = (double)world->delay.length * exp(REPORT_SD * normal);
    double most = (double)world->delay.length * 100;
    if (world->horizon.in_events == world->delay.in_events &&
        world->delay.length < world->horizon.length)
        most = 0.99 * (double)world->horizon.length;
    return (weir_span){(int64_t)fmin(fmin(delay, most), 0x1p61), world->delay.in_events};
}

void weir_post_send(weir_post *post, const weir_past *row, weir_decision decision, weir_clocks now)
{
    const weir_world *world = &post->world;
    bool all = world->feedback == WEIR_FEEDBACK_ALL, flagged = decision == WEIR_FLAG;
    bool reviewed = flagged && world->review.length && world->feedback != WEIR_FEEDBACK_BLOCKED;
    if (!reviewed && (all ? row->silent : flagged || row->label != WEIR_POSITIVE))
        return;
    weir_span delay = reviewed ? world->review : world->delay;
    if (!reviewed && world->as_recorded && row->labelled_at != WEIR_NO_TIME)
        delay = (weir_span){row->labelled_at > now.at[0] ? row->labelled_at - now.at[0] : 0, false};
    else if (!reviewed && !all)
        delay = report_delay(world, now.at[1]);
    push(&post->heaps[delay.in_events],
         (letter){now.at[delay.in_events] + delay.length, (size_t)now.at[1]});
}

bool weir_post_take(weir_post *post, weir_clocks now, size_t *row, weir_time *time)
{
    for (size_t in_events = 0; in_events < 2; in_events++) {
        heap *letters = &post->heaps[in_events];
        if (!letters->count || letters->items[0].due > now.at[in_events])
            continue;
        letter due = pop(letters);
        *row = due.row;
        *time = in_events ? WEIR_NO_TIME : due.due;
        return true;
    }
    return false;
}
