#include "policy/stamps.h"

#include "policy/saved.h"

#include <math.h>

#define LONG_RUN 16
#define NEWEST_WEIGHT 0.5 /* of a stamp, in what is usual */

static void take_stamp(weir_stamps *stamps)
{
    bool coarse = stamps->count > stamps->others && stamps->last > stamps->stamp;
    double gap = coarse ? (double)(stamps->last - stamps->stamp) : 0;
    if (coarse && stamps->usual > 0) {
        stamps->spread += NEWEST_WEIGHT * (fabs(stamps->count - stamps->usual) - stamps->spread);
        stamps->usual += NEWEST_WEIGHT * (stamps->count - stamps->usual);
    } else {
        stamps->usual = coarse ? stamps->count : 0;
        stamps->spread = stamps->usual / 16;
        stamps->gaps[0] = gap;
    }
    stamps->gaps[1] = stamps->gaps[0];
    stamps->gaps[0] = gap;
    stamps->stamp = stamps->last;
    stamps->count = stamps->run;
    stamps->others = 0;
}

void weir_stamps_see(weir_stamps *stamps, weir_time time)
{
    if (stamps->run == 0)
        stamps->stamp = time;
    stamps->run = time == stamps->last ? stamps->run + 1 : 1;
    stamps->last = time;
    if (time == stamps->stamp)
        stamps->count++;
    else if (stamps->run < LONG_RUN)
        stamps->others++;
    else
        take_stamp(stamps);
}

double weir_stamps_lag(const weir_stamps *stamps, double limit)
{
    if (stamps->usual == 0 || stamps->last != stamps->stamp)
        return 0;
    /* What is short of the usual count; past that, a few more, fewer the longer it goes on. */
    double short_by = stamps->usual - stamps->count;
    double to_come =
        (short_by + sqrt(short_by * short_by + stamps->spread * stamps->spread)) / 2 + 1;
    /* The shorter gap, since the other may be a weekend. */
    double span = fmin(fmin(stamps->gaps[0], stamps->gaps[1]), limit);
    return span * stamps->count / (stamps->count + to_come);
}

bool weir_stamps_on_first_date(const weir_stamps *stamps)
{
    return stamps->usual == 0 && stamps->count > stamps->others && stamps->last == stamps->stamp &&
           stamps->stamp % WEIR_DAY == 0;
}

json_t *weir_stamps_save(const weir_stamps *stamps)
{
    return weir_must(json_pack("[IIo]", (json_int_t)stamps->stamp, (json_int_t)stamps->last,
                               weir_numbers_save(stamps->sums, WEIR_COUNT(stamps->sums))));
}

bool weir_stamps_load(weir_stamps *stamps, const json_t *saved)
{
    json_int_t stamp, last;
    json_t *sums;
    if (json_unpack((json_t *)saved, "[IIo!]", &stamp, &last, &sums))
        return false;
    stamps->stamp = stamp;
    stamps->last = last;
    return weir_numbers_load(sums, 0, stamps->sums, WEIR_COUNT(stamps->sums));
}
