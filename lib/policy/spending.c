#include "policy/spending.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

#define FARTHEST (INT64_C(1) << 62)

/* How many runs start at or before the period. Most often that is all but the last. */
static size_t runs_up_to(const weir_spending *spending, int64_t period)
{
    size_t count = spending->count;
    while (count && spending->runs[count - 1].first > period)
        count--;
    return count;
}

int64_t weir_spending_in(const weir_spending *spending, int64_t period)
{
    size_t count = runs_up_to(spending, period);
    return count ? spending->runs[count - 1].spent : 0;
}

/* Gives the run that starts at the period, splitting another if need be. */
static weir_spending_run *split_at(weir_spending *spending, int64_t period)
{
    size_t count = runs_up_to(spending, period);
    weir_spending_run *run = &spending->runs[count];
    if (count && run[-1].first == period)
        return run - 1;
    memmove(run + 1, run, (spending->count++ - count) * sizeof *run);
    *run = (weir_spending_run){period, count ? run[-1].spent : 0};
    return run;
}

/* The flags by which joining a run with the next would overstate, less the longer ago they are. */
static double harm_of_joining(const weir_spending_run *run, int64_t present)
{
    const weir_spending_run *raised = run[0].spent < run[1].spent ? run : run + 1;
    double end = (double)raised[1].first;
    double flags = fabs((double)(run[0].spent - run[1].spent)) * (end - (double)raised->first);
    return end > (double)present ? flags * WEIR_SPENDING_RUNS : flags / ((double)present - end + 1);
}

static void coarsen(weir_spending *spending, int64_t present)
{
    weir_spending_run *runs = spending->runs;
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i + 2 < spending->count && least > 0; i++) {
        double harm = harm_of_joining(&runs[i], present);
        if (harm < least) {
            least = harm;
            best = i;
        }
    }
    if (runs[best].spent < runs[best + 1].spent)
        runs[best].spent = runs[best + 1].spent;
    memmove(&runs[best + 1], &runs[best + 2], (--spending->count - best - 1) * sizeof *runs);
}

void weir_spending_shrink(weir_spending *spending, size_t runs, int64_t present)
{
    while (spending->count > runs)
        coarsen(spending, present);
}

void weir_spending_set(weir_spending *spending, int64_t period, int64_t spent)
{
    split_at(spending, period + 1);
    split_at(spending, period)->spent = spent;
    weir_spending_shrink(spending, WEIR_SPENDING_RUNS, period);
}

int64_t weir_spending_sum(const weir_spending *spending, int64_t first, int64_t last, int64_t most)
{
    double sum = 0;
    for (size_t i = 0; i + 1 < spending->count; i++) {
        const weir_spending_run *run = &spending->runs[i];
        int64_t from = run->first > first ? run->first : first;
        int64_t to = run[1].first <= last ? run[1].first : last + 1;
        if (from < to)
            sum += (double)(to - from) * (double)run->spent;
    }
    return sum < (double)most ? (int64_t)sum : most;
}

json_t *weir_spending_save(const weir_spending *spending)
{
    json_t *list = weir_must(json_array());
    for (size_t i = 0; i < spending->count; i++) {
        weir_spending_run run = spending->runs[i];
        json_array_append_new(
            list, weir_must(json_pack("[II]", (json_int_t)run.first, (json_int_t)run.spent)));
    }
    return list;
}

bool weir_spending_load(weir_spending *spending, const json_t *saved)
{
    if (!json_is_array(saved) || json_array_size(saved) > WEIR_SPENDING_RUNS)
        return false;
    spending->count = json_array_size(saved);
    json_int_t before = -FARTHEST - 1;
    json_int_t spent = 0;
    for (size_t i = 0; i < spending->count; i++) {
        json_int_t first;
        if (json_unpack(json_array_get(saved, i), "[II!]", &first, &spent) || first <= before ||
            first > FARTHEST || spent < 0)
            return false;
        spending->runs[i] = (weir_spending_run){first, spent};
        before = first;
    }
    return spent == 0; /* the last run has no end */
}
