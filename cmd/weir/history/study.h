/* What `weir tune` and `weir replay` share: from options to history, and from findings to text. */
#pragma once

#include "history/history.h"
#include "options.h"
#include "report.h"

typedef struct {
    const weir_options *options;
    weir_plan *plan; /* for `weir tune`, each lane after the first is a --compare */
    weir_history *history;
} weir_study;

/* Reads the history, in which every row then has a label. Close the study even if that fails. */
bool weir_study_open(weir_study *study, const weir_options *options, weir_error *error);
void weir_study_close(weir_study *study);

/* An object with the counts of rows and positives, for a command to add its findings to. */
json_t *weir_study_findings(const weir_study *study);

/* Adds a cell of "mean ± sd", or of a lone number; a dash for null. */
void weir_study_cell(weir_report *table, const json_t *figure, int decimals);

/* For weir's own words only: users' text belongs in cells. */
bool weir_study_print(weir_error *error, const char *format, ...) WEIR_PRINTF(2);

/* Prints a blank line, and then the notes. */
bool weir_study_print_notes(const weir_study *study, weir_error *error);

/* Fails with WEIR_BAD_RECORD if some records could not be used. */
bool weir_study_verdict(const weir_study *study, weir_error *error);
