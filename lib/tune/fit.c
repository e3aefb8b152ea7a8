/*
 * The logit of a bin's rate is a line through the starting map, plus a random walk along the bins:
 *
 *     logit(rate) = start + tilt * (place - middle) + walk(place)
 *
 * The walk's level is nearly free, so that a few labels undo a class weight. Its roughness is
 * whichever of a few makes the counts likeliest: a model that is merely shifted gets a line, with
 * little noise, and one that bends or jumps gets a curve that follows it.
 *
 * Neighbours alone are coupled, so Newton's matrix is tridiagonal, with one border for the tilt. A
 * step takes linear time, and its Cholesky factor also yields the likelihood of a roughness and
 * the doubt in any figure (Laplace's approximation). The fit is made to rise only afterwards.
 */
#include "tune/fit.h"

#include "base/memory.h"
#include "tune/isotonic.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double base, exposure, positives;
    double start; /* the logit before any label */
    double place; /* in logits, from the anchor */
    double tie;   /* the precision of the walk's step from the node before; 0 for the first */
    double walk, rate;
    double diagonal; /* of the Cholesky factor, inverted */
    double below;    /* the factor's entry that joins the node to the one before */
    double border;   /* and to the tilt */
    double step;
} node;

struct weir_fit {
    size_t count;
    size_t anchor; /* the node at which the walk's level is weighed */
    bool raw;
    bool departs; /* from a pool's curve, and not from the starting map */
    double level_precision, tilt_precision;
    double tilt, tilt_step;
    double corner; /* the tilt's `diagonal` */
    double support;
    node nodes[];
};

static double logit(double p)
{
    p = fmin(fmax(p, 0x1p-53), 1 - 0x1p-53);
    return log(p / (1 - p));
}

static double logistic(double x)
{
    return 1 / (1 + exp(-x));
}

static double departure(const weir_fit *fit, const node *at)
{
    return fit->tilt * at->place + at->walk;
}

/* Sets the rates, and returns the log of their posterior density, less a constant. */
static double weigh(weir_fit *fit)
{
    double level = fit->nodes[fit->anchor].walk;
    double penalty = fit->level_precision * level * level;
    penalty += fit->tilt_precision * fit->tilt * fit->tilt;
    double likelihood = 0;
    for (node *at = fit->nodes; at < fit->nodes + fit->count; at++) {
        double x = at->start + departure(fit, at), tail = exp(-fabs(x));
        at->rate = (x > 0 ? 1 : tail) / (1 + tail);
        if (at->exposure > 0)
            likelihood += at->positives * x - at->exposure * ((x > 0 ? x : 0) + log(1 + tail));
        if (at > fit->nodes)
            penalty += at->tie * (at->walk - at[-1].walk) * (at->walk - at[-1].walk);
    }
    return likelihood - penalty / 2;
}

/* Factors the matrix and finds Newton's step. Returns twice the gain that the step promises. */
static double aim(weir_fit *fit)
{
    double corner = fit->tilt_precision, tilt_pull = -fit->tilt_precision * fit->tilt, promise = 0;
    const node none = {0}, *before = &none;
    for (size_t i = 0; i < fit->count; before = &fit->nodes[i++]) {
        node *at = &fit->nodes[i];
        const node *after = i + 1 < fit->count ? at + 1 : &none;
        double weight = at->exposure * at->rate * (1 - at->rate);
        double surprise = at->positives - at->exposure * at->rate;
        double held = i == fit->anchor ? fit->level_precision : 0;
        double pull = surprise - held * at->walk - at->tie * (at->walk - before->walk) +
                      after->tie * (after->walk - at->walk);
        at->below = -at->tie * before->diagonal;
        at->diagonal = 1 / sqrt(weight + held + at->tie + after->tie - at->below * at->below);
        at->border = (weight * at->place - at->below * before->border) * at->diagonal;
        at->step = (pull - at->below * before->step) * at->diagonal;
        corner += weight * at->place * at->place - at->border * at->border;
        tilt_pull += surprise * at->place - at->border * at->step;
        promise += at->step * at->step;
    }
    corner = fmax(corner, fit->tilt_precision);
    fit->corner = 1 / sqrt(corner);
    fit->tilt_step = tilt_pull / corner;
    const node *after = &none;
    for (size_t i = fit->count; i-- > 0; after = &fit->nodes[i]) {
        node *at = &fit->nodes[i];
        at->step -= after->below * after->step + at->border * fit->tilt_step;
        at->step *= at->diagonal;
    }
    return promise + tilt_pull * fit->tilt_step;
}

static void move(weir_fit *fit, double share)
{
    fit->tilt += share * fit->tilt_step;
    for (size_t i = 0; i < fit->count; i++)
        fit->nodes[i].walk += share * fit->nodes[i].step;
}

/* Fits a walk with this variance per logit. Returns the log of the chance of the counts. */
static double solve(weir_fit *fit, double roughness)
{
    for (size_t i = 1; i < fit->count; i++) {
        /* Across a gulf, as from the lowest real score to a score of 0, little carries over. */
        double gap = fit->nodes[i].place - fit->nodes[i - 1].place, gulf = fmax(gap - 1, 0) / 3;
        fit->nodes[i].tie = 1 / (roughness * fmax(gap, 1e-3) + gulf * gulf);
    }
    double height = weigh(fit);
    for (int round = 0; aim(fit) > 0.01 && round < 50; round++) {
        double before = height, share = 1;
        move(fit, share);
        while (!((height = weigh(fit)) >= before) && share > 0x1p-40)
            move(fit, -(share /= 2));
    }
    double volume = fit->level_precision * fit->tilt_precision * fit->corner * fit->corner;
    for (size_t i = 0; i < fit->count; i++) {
        const node *at = &fit->nodes[i];
        volume *= (i ? at->tie : 1) * at->diagonal * at->diagonal;
        if (volume < 1e-100 || volume > 1e100) {
            height += log(volume) / 2;
            volume = 1;
        }
    }
    return height + log(volume) / 2;
}

/* `rates` are where the bins start, and their logits are the bins' places. */
static weir_fit *begin(const weir_bin *bins, size_t count, const double *rates)
{
    weir_fit *fit = weir_alloc(1, sizeof *fit + count * sizeof(node));
    fit->count = count;
    double information = 0;
    for (size_t i = 0; i < count; i++) {
        fit->nodes[i] = (node){.base = bins[i].base,
                               .exposure = fmax(bins[i].exposure, bins[i].positives),
                               .positives = bins[i].positives,
                               .start = logit(rates[i])};
        information += bins[i].positives + bins[i].exposure / 100;
    }
    double lower = bins[0].positives + bins[0].exposure / 100;
    while (lower < information / 2 && fit->anchor + 1 < count) {
        fit->anchor++;
        lower += bins[fit->anchor].positives + bins[fit->anchor].exposure / 100;
    }
    for (size_t i = 0; i < count; i++)
        fit->nodes[i].place = fit->nodes[i].start - fit->nodes[fit->anchor].start;
    return fit;
}

weir_fit *weir_fit_new(const weir_bin *bins, size_t count, bool raw)
{
    static const double roughness[] = {0.003, 0.02, 0.1, 0.5, 3, 20};
    /* A raw score has no starting map, so its rank stands in, with a looser level and tilt. */
    double *rates = weir_alloc(count, sizeof *rates), events = 0, lower = 0;
    for (size_t i = 0; i < count; i++)
        events += bins[i].events;
    for (size_t i = 0; i < count; i++) {
        rates[i] = raw ? (lower + bins[i].events / 2) / events : bins[i].base;
        lower += bins[i].events;
    }
    weir_fit *fit = begin(bins, count, rates);
    free(rates);
    fit->raw = raw;
    fit->level_precision = raw ? 1 / 100.0 : 1 / 9.0;
    fit->tilt_precision = raw ? 1 : 9;

    size_t size = sizeof *fit + count * sizeof(node);
    weir_fit *rougher = weir_alloc(1, size);
    double best = solve(fit, roughness[0]);
    memcpy(rougher, fit, size);
    for (size_t i = 1; i < WEIR_COUNT(roughness); i++) {
        double support = solve(rougher, roughness[i]);
        /* Doubt that is too small does more harm than doubt that is too large: near ties go on. */
        if (support < best - 0.5)
            break;
        memcpy(fit, rougher, size);
        best = fmax(best, support);
    }
    free(rougher);
    return fit;
}

weir_fit *weir_fit_segment(const weir_bin *bins, size_t count, const double *pooled)
{
    weir_fit *fit = begin(bins, count, pooled);
    fit->departs = true;
    fit->level_precision = 0.5;
    fit->tilt_precision = 9;
    double alike = weigh(fit);
    fit->support = solve(fit, 0.05) - alike;
    return fit;
}

void weir_fit_free(weir_fit *fit)
{
    free(fit);
}

bool weir_fit_is_raw(const weir_fit *fit)
{
    return fit->raw;
}

double weir_fit_support(const weir_fit *fit)
{
    return fit->support;
}

void weir_fit_shrink(weir_fit *fit, double share)
{
    fit->tilt *= share;
    for (size_t i = 0; i < fit->count; i++)
        fit->nodes[i].walk *= share;
    weigh(fit);
}

double weir_fit_rate(const weir_fit *fit, size_t bin)
{
    return fit->nodes[bin].rate;
}

void weir_fit_doubt(const weir_fit *fit, double *slopes)
{
    double along_tilt = 0, before = 0;
    for (size_t i = 0; i < fit->count; i++) {
        const node *at = &fit->nodes[i];
        along_tilt += slopes[i] * at->place;
        before = slopes[i] = (slopes[i] - at->below * before) * at->diagonal;
        along_tilt -= at->border * before;
    }
    slopes[fit->count] = along_tilt * fit->corner;
}

static void add_knot(weir_curve *curve, double base, double probability)
{
    const weir_knot *last = curve->count ? &curve->knots[curve->count - 1] : NULL;
    if (!last || base > last->base)
        curve->knots[curve->count++] =
            (weir_knot){base, last ? fmax(probability, last->probability) : probability};
}

/* Whether a straight line between two knots keeps the odds of those between within 1%. */
static bool is_straight(const weir_knot *from, const weir_knot *to)
{
    double slope = (to->probability - from->probability) / (to->base - from->base);
    for (const weir_knot *at = from + 1; at < to; at++) {
        double error = from->probability + slope * (at->base - from->base) - at->probability;
        if (!(fabs(error) <= 0.01 * at->probability * (1 - at->probability) + 1e-9))
            return false;
    }
    return true;
}

/* Policies are stored, sent and searched for each event, so they keep only the knots they need. */
static weir_curve simplified(weir_curve curve)
{
    size_t kept = 1;
    for (size_t i = 1, from = 0; i < curve.count; i++)
        if (i + 1 == curve.count || !is_straight(&curve.knots[from], &curve.knots[i + 1]))
            curve.knots[kept++] = curve.knots[from = i];
    return (weir_curve){weir_resize(curve.knots, kept, sizeof(weir_knot)), kept};
}

/* A knot `distance` logits beyond an end, where the curve keeps its offset from the start. */
static void add_beyond(weir_curve *curve, const node *end, double probability, double distance)
{
    add_knot(curve, logistic(end->start + distance), logistic(logit(probability) + distance));
}

weir_curve weir_fit_curve(const weir_fit *fit)
{
    static const double beyond[] = {0.5, 1, 2, 3, 5, INFINITY};
    size_t count = fit->count;
    double *rates = weir_alloc(2 * count, sizeof *rates), *weights = rates + count;
    for (size_t i = 0; i < count; i++) {
        rates[i] = fit->nodes[i].rate;
        weights[i] = fit->nodes[i].exposure + 1e-6;
    }
    weir_isotonic(rates, weights, count);

    weir_curve curve = {weir_alloc(count + 2 * WEIR_COUNT(beyond), sizeof(weir_knot)), 0};
    for (size_t i = WEIR_COUNT(beyond); !fit->raw && i-- > 0;)
        if (logistic(fit->nodes[0].start - beyond[i]) < fit->nodes[0].base)
            add_beyond(&curve, &fit->nodes[0], rates[0], -beyond[i]);
    for (size_t i = 0; i < count; i++)
        add_knot(&curve, fit->nodes[i].base, rates[i]);
    for (size_t i = 0; !fit->raw && i < WEIR_COUNT(beyond); i++)
        add_beyond(&curve, &fit->nodes[count - 1], rates[count - 1], beyond[i]);
    free(rates);
    return simplified(curve);
}

weir_curve weir_fit_segment_curve(const weir_fit *fit, const weir_curve *pooled)
{
    if (!fit->departs)
        return weir_fit_curve(fit);
    /* A shift in the logit bends what was straight, so each piece is cut into a few. */
    const size_t parts = 4;
    weir_curve curve = {weir_alloc(parts * pooled->count, sizeof(weir_knot)), 0};
    const node *low = fit->nodes, *last = low + fit->count - 1;
    for (size_t i = 0; i <= parts * (pooled->count - 1); i++) {
        const weir_knot *piece = &pooled->knots[i / parts];
        double base = piece->base;
        if (i % parts)
            base += (piece[1].base - base) * (double)(i % parts) / (double)parts;
        while (low < last && low[1].base <= base)
            low++;
        double shift = departure(fit, low);
        if (low < last && base > low->base)
            shift +=
                (departure(fit, low + 1) - shift) * (base - low->base) / (low[1].base - low->base);
        add_knot(&curve, base, logistic(logit(weir_curve_at(pooled, base)) + shift));
    }
    return simplified(curve);
}
