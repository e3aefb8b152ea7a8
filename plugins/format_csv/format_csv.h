/* Tables as people save them. The two differ only in the separator of a table of one column. */
#pragma once

#include "engine/format.h"

extern const weir_format weir_format_csv;
extern const weir_format weir_format_tsv;
