#include "policy/ranking.h"

#include "policy/saved.h"

#include <math.h>
#include <string.h>

#define GRAIN (1.0 / 12) /* a mark's greatest weight, as a share of the weight above it */

/* Joins neighbours that are light for their place. The heavier keeps its value. */
static void join_marks(weir_ranking *ranking, double grain)
{
    double *above = ranking->above;
    size_t kept = 1;
    for (size_t i = 1; i < ranking->count; i++) {
        if (above[i + 1] - above[kept - 1] > grain * (above[kept - 1] + 1)) {
            ranking->values[kept] = ranking->values[i];
            above[kept++] = above[i];
        } else if (above[i + 1] - above[i] > above[i] - above[kept - 1]) {
            ranking->values[kept - 1] = ranking->values[i];
        }
    }
    above[kept] = above[ranking->count];
    ranking->count = kept;
}

static void make_room(weir_ranking *ranking)
{
    double grain = GRAIN;
    while (ranking->count > WEIR_RANKING_MARKS * 3 / 4) {
        join_marks(ranking, grain);
        grain *= 1.25;
    }
}

static size_t marks_above(const weir_ranking *ranking, double value)
{
    size_t first = 0;
    for (size_t left = ranking->count; left > 1; left -= left / 2)
        first += ranking->values[first + left / 2] > value ? left / 2 : 0;
    return first + (ranking->count && ranking->values[first] > value);
}

/* The mark that will stand for a value with `at` marks above it: a near one, or a new one. */
static size_t mark_for(weir_ranking *ranking, size_t at, double value)
{
    double *values = ranking->values;
    double *above = ranking->above;
    if (at < ranking->count && values[at] == value)
        return at;
    if (at > 0 && at < ranking->count) {
        size_t near = at - (values[at - 1] - value < value - values[at]);
        if (above[near + 1] - above[near] + 1 <= 2 * GRAIN * above[near])
            return near;
    }
    size_t below = ranking->count++ - at;
    memmove(&values[at + 1], &values[at], below * sizeof *values);
    memmove(&above[at + 1], &above[at], (below + 1) * sizeof *above);
    values[at] = value;
    return at;
}

double weir_ranking_add(weir_ranking *ranking, double value)
{
    if (ranking->count == WEIR_RANKING_MARKS)
        make_room(ranking);
    size_t at = marks_above(ranking, value);
    double weight = ranking->above[at];
    for (size_t i = mark_for(ranking, at, value) + 1; i <= ranking->count; i++)
        ranking->above[i]++;
    return weight;
}

void weir_ranking_fade(weir_ranking *ranking, double factor)
{
    for (size_t i = 1; i <= ranking->count; i++)
        ranking->above[i] *= factor;
}

double weir_ranking_at(const weir_ranking *ranking, double weight)
{
    for (size_t i = 0; i < ranking->count; i++)
        if (ranking->above[i + 1] > weight)
            return ranking->values[i];
    return NAN;
}

json_t *weir_ranking_save(const weir_ranking *ranking)
{
    return weir_must(json_pack("{so so}", "values",
                               weir_numbers_save(ranking->values, ranking->count), "above",
                               weir_numbers_save(ranking->above, ranking->count + 1)));
}

bool weir_ranking_load(weir_ranking *ranking, const json_t *saved)
{
    const json_t *values = json_object_get(saved, "values");
    size_t count = json_array_size(values);
    if (count > WEIR_RANKING_MARKS ||
        !weir_numbers_load(values, -INFINITY, ranking->values, count) ||
        !weir_numbers_load(json_object_get(saved, "above"), 0, ranking->above, count + 1))
        return false;
    ranking->count = count;
    return true;
}
