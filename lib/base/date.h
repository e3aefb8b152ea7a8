/* Times written by the calendar. Callers want weir_time_parse, which also reads numbers. */
#pragma once

#include "base/time.h"

/* Reads only what most programs write, 2026-01-31T14:05:00[.123][Z], and does so quickly. */
bool weir_date_parse_usual(weir_text text, weir_time *time);

/* Likewise for 1769868300[.123456]. */
bool weir_epoch_parse_usual(weir_text text, weir_time *time);

/* Reads a date in any form that can mean one thing, with an optional time of day and zone. */
bool weir_date_parse(weir_text text, weir_time *time, weir_error *error);
