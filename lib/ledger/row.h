/*
 * How an event is squeezed into a row. Its time and costs are exact. Three things are rounded, each
 * to a small floating-point code whose order is that of its values:
 *
 *   propensity       16 bits, to 1 part in 4,000
 *   label's delay    12 bits, to 1 part in 128
 *   label's moment   20 bits: its distance from the event, to 1 part in 16,000 or a millisecond.
 *                    Of two labels that are closer than that, the last to arrive is the later.
 */
#pragma once

#include "ledger/join.h"
#include "ledger/queue.h"

#define WEIR_DELAY_BITS 12
#define WEIR_DELAY_MASK ((1U << WEIR_DELAY_BITS) - 1)
#define WEIR_DELAY_DIGITS 6
#define WEIR_MOMENT_DIGITS 14
#define WEIR_MOMENT_ZERO (1U << 19)
#define WEIR_PROPENSITY_SHIFT 12                 /* of a float's bits */
#define WEIR_PROPENSITY_BIAS ((127U - 31) << 11) /* so that codes run from 2^-31 up to 2 */

/* The leading `digits` binary digits after the first, under a count of those dropped. */
static inline uint32_t weir_squeeze(uint64_t value, int digits)
{
    int dropped = 63 - __builtin_clzll(value | UINT64_C(1) << digits) - digits;
    return ((uint32_t)dropped << digits) + (uint32_t)(value >> dropped);
}

/* The middle of the values that have this code. */
static inline uint64_t weir_unsqueeze(uint32_t code, int digits)
{
    uint32_t dropped = code >> digits ? (code >> digits) - 1 : 0;
    return ((uint64_t)(code - (dropped << digits)) << dropped) + (UINT64_C(1) << dropped) / 2;
}

/*
 * Rows and events are copied member by member, here and in the queue. A wide load of what narrow
 * stores have just written must wait for them, and for every cache miss that is ahead of them.
 */
static inline void weir_row_of(const weir_pending *event, weir_row *row)
{
    uint32_t bits = 0;
    memcpy(&bits, &event->propensity, sizeof bits);
    uint32_t rounded = (bits + (1U << (WEIR_PROPENSITY_SHIFT - 1))) >> WEIR_PROPENSITY_SHIFT;
    row->time = event->time;
    row->check = 0;
    row->decision = event->decision == WEIR_FLAG;
    row->side = event->side == WEIR_FLAG;
    row->label = WEIR_NO_LABEL;
    row->report = 0;
    row->tags[0] = event->bin;
    row->tags[1] = event->stratum;
    row->weight = (uint16_t)(rounded > WEIR_PROPENSITY_BIAS ? rounded - WEIR_PROPENSITY_BIAS : 0);
    memcpy(&row->words[0], &event->costs.fp, sizeof(double));
    memcpy(&row->words[1], &event->costs.fn, sizeof(double));
    memcpy(&row->words[2], &event->costs.tp, sizeof(double));
    memcpy(&row->words[3], &event->costs.tn, sizeof(double));
}

static inline void weir_row_event(const weir_row *row, int64_t number, weir_pending *event)
{
    uint32_t bits = (row->weight + WEIR_PROPENSITY_BIAS) << WEIR_PROPENSITY_SHIFT;
    event->time = row->time;
    event->sequence = number;
    memcpy(&event->costs.fp, &row->words[0], sizeof(double));
    memcpy(&event->costs.fn, &row->words[1], sizeof(double));
    memcpy(&event->costs.tp, &row->words[2], sizeof(double));
    memcpy(&event->costs.tn, &row->words[3], sizeof(double));
    memcpy(&event->propensity, &bits, sizeof bits);
    event->bin = row->tags[0];
    event->stratum = row->tags[1];
    event->decision = row->decision;
    event->side = row->side;
    event->label = row->label;
    event->delay = (int64_t)weir_unsqueeze(row->report & WEIR_DELAY_MASK, WEIR_DELAY_DIGITS);
}

/* How long `to` is after `from`; 0 if it is not, or if either is unknown. */
static inline weir_time weir_row_age(weir_time from, weir_time to)
{
    if (from == WEIR_NO_TIME || to <= from)
        return 0;
    return (weir_time)(((uint64_t)to - (uint64_t)from) & INT64_MAX);
}

/* The code of a label's time, for an event of this time. */
static inline uint32_t weir_row_moment(weir_time event, weir_time label)
{
    weir_time distance = label < event ? weir_row_age(label, event) : weir_row_age(event, label);
    uint32_t code = weir_squeeze((uint64_t)(distance / WEIR_MILLISECOND), WEIR_MOMENT_DIGITS);
    if (code >= WEIR_MOMENT_ZERO)
        code = WEIR_MOMENT_ZERO - 1;
    return label < event ? WEIR_MOMENT_ZERO - code : WEIR_MOMENT_ZERO + code;
}

static inline uint32_t weir_row_label_moment(const weir_row *row)
{
    return row->report >> WEIR_DELAY_BITS;
}

static inline void weir_row_set_label_moment(weir_row *row, uint32_t moment)
{
    row->report = moment << WEIR_DELAY_BITS | (row->report & WEIR_DELAY_MASK);
}

static inline void weir_row_set_label(weir_row *row, weir_label label, int64_t delay)
{
    row->label = (uint8_t)label;
    row->report =
        (row->report & ~WEIR_DELAY_MASK) | weir_squeeze((uint64_t)delay, WEIR_DELAY_DIGITS);
}
