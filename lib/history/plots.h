/* The points that a report draws, from all rows. There are at most a few thousand. */
#pragma once

#include "history/examples.h"

/*
 * The caller frees it.
 *
 *   cuts         from the highest down: `score`, and the `cost`, `recall` and `precision` of
 * flagging from it; its `base`, unless raw, and its fitted `probability` reliability  groups of
 * like scores: the mean `score`, `events` and `positives` stakes       where costs vary: a sample
 * of `positives` and `negatives` as [score, stake]. At a probability p a flag pays from the stake
 * `fee` + `loss` * (1 - p) / p. The stake is what a miss costs if that `alone` varies, and else the
 * gain of a flag over its loss
 */
json_t *weir_plots_json(const weir_examples *examples, double best_cut);
