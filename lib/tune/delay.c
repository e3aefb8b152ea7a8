#include "tune/delay.h"

#include <math.h>

/* The leading bits of a double, three of them from its fraction, where bin 0 would start. */
#define FIRST_BITS (1023 * 8 - WEIR_DELAY_BINS)

size_t weir_delay_bin(double delay)
{
    int64_t bits;
    memcpy(&bits, &delay, sizeof bits);
    int64_t bin = bits / (INT64_C(1) << 49) - FIRST_BITS;
    return bin < 0 ? 0 : bin < WEIR_DELAY_BINS ? (size_t)bin : WEIR_DELAY_BINS - 1;
}

double weir_delay_end(size_t bin)
{
    uint64_t bits = (uint64_t)(FIRST_BITS + bin + 1) << 49;
    double delay;
    memcpy(&delay, &bits, sizeof delay);
    return delay;
}

void weir_delays_add(weir_delays *delays, double delay)
{
    delays->counts[weir_delay_bin(delay)]++;
    delays->total++;
}

weir_delay_curve weir_delay_curve_of(const weir_delays *delays)
{
    weir_delay_curve curve = {0};
    double sum = 0;
    for (size_t i = 0; i < WEIR_DELAY_BINS && delays->total > 0; i++)
        curve.shares[i] = fmin((sum += delays->counts[i]) / delays->total, 1);
    return curve;
}

weir_delay_curve weir_delay_curve_exponential(double median)
{
    weir_delay_curve curve;
    for (size_t i = 0; i < WEIR_DELAY_BINS; i++)
        curve.shares[i] = 1 - exp2(-weir_delay_end(i) / median);
    return curve;
}

double weir_delay_share(const weir_delay_curve *curve, double age)
{
    size_t bin = weir_delay_bin(age);
    if (age < 0)
        return 0;
    if (bin == 0 || age >= 1)
        return curve->shares[bin];
    double start = weir_delay_end(bin - 1), before = curve->shares[bin - 1];
    return before + (curve->shares[bin] - before) * (age - start) / (weir_delay_end(bin) - start);
}

static double in_units(weir_span horizon)
{
    return (double)horizon.length / (horizon.in_events ? 1 : (double)WEIR_SECOND);
}

json_t *weir_delay_curve_to_json(const weir_delay_curve *curve, weir_span horizon)
{
    json_t *points = json_array();
    const double *shares = curve->shares;
    for (size_t i = 0, kept = 0; i < WEIR_DELAY_BINS; i++)
        if (i == 0 || i + 1 == WEIR_DELAY_BINS || shares[i + 1] > shares[kept] + 0.02)
            json_array_append_new(
                points, json_pack("[ff]", weir_delay_end(i) * in_units(horizon), shares[kept = i]));
    return points;
}

bool weir_delay_curve_from_json(weir_delay_curve *curve, const json_t *json, weir_span horizon)
{
    double last_age = 0, last_share = 0, age, share;
    size_t bin = 0;
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (json_unpack(json_array_get(json, i), "[FF!]", &age, &share) != 0)
            return false;
        age /= in_units(horizon);
        if (age <= last_age || share < last_share || share > 1)
            return false;
        for (; bin < WEIR_DELAY_BINS && weir_delay_end(bin) <= age; bin++)
            curve->shares[bin] = last_share + (share - last_share) *
                                                  (weir_delay_end(bin) - last_age) /
                                                  (age - last_age);
        last_age = age;
        last_share = share;
    }
    while (bin < WEIR_DELAY_BINS)
        curve->shares[bin++] = last_share;
    return last_share > 0;
}
