/* The join's spill: one file with no name, so that it goes when the process does. */
#pragma once

#include "ledger/spill.h"

/*
 * The file is made in `folder` when the first page comes. If `folder` is NULL it is made in $TMPDIR
 * or else /var/tmp, since /tmp is often memory itself.
 */
weir_spill *weir_spill_open(const char *folder);
void weir_spill_close(weir_spill *spill);
