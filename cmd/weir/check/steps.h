/* The steps of `weir check`. None writes or commits anything. */
#pragma once

#include "run/run.h"

/*
 * These read some records of each source as a run would. They fail with WEIR_BAD_USAGE if the
 * options suit none of a source's records, and with WEIR_BAD_RECORD if only some are at fault.
 */
bool weir_check_events(weir_run *run, weir_error *error);
bool weir_check_labels(weir_run *run, weir_error *error);

/* Whether a run could take up the --state folder, and go on from it with these files. */
bool weir_check_state(weir_run *run, weir_error *error);
