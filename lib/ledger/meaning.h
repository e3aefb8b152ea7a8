/*
 * The meaning of a ledger: the options under which its entries were made, as a JSON object whose
 * keys are long options without their dashes. Entries made under two meanings must never be mixed.
 */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* Fails with WEIR_BAD_USAGE, naming the first option that differs and both of its values. */
bool weir_meaning_agrees(const json_t *stored, const json_t *given, weir_error *error);
