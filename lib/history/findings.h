/* What a trial found, as JSON and as sentences. docs/tune.md lists the keys. */
#pragma once

#include "history/trial.h"

/* The caller frees it. */
json_t *weir_findings_json(const weir_trial *trial, const weir_examples *examples);

/* Notes which method is best and how surely, and what is odd about the labels or the scores. */
void weir_findings_explain(weir_history *history, const weir_trial *trial,
                           const weir_examples *examples);

/* Notes how another model's scores did beside the first. */
void weir_findings_compare(weir_history *history, const weir_trial *first, const weir_trial *other,
                           const weir_examples *examples);
