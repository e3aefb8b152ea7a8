/* Chooses the events of one side that get the other decision, so that labels can reach them. */
#pragma once

#include "policy/settings.h"

/* Zeroed, it has seen nothing. */
typedef union {
    struct {
        double seen;  /* events that could be chosen */
        double stake; /* their recent mean */
        double ease;  /* likewise, of the weights that their stakes gave them */
    };
    double sums[3];
} weir_explorer;

/* The chance to give an event that is decided as `side`, at probability `p` or NaN. */
double weir_explorer_chance(weir_explorer *explorer, const weir_settings *settings,
                            const weir_event *event, weir_decision side, double p);

/* The event's draw, in [0, 1): it is chosen if that is under its chance. */
double weir_explorer_draw(const weir_explorer *explorer, const weir_settings *settings,
                          const weir_event *event);
