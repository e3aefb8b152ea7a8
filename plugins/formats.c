#include "formats.h"

#include "format_csv/format_csv.h"
#include "format_json/format_json.h"
#include "format_msgpack/format_msgpack.h"

const weir_format *const weir_all_formats[] = {&weir_format_json, &weir_format_msgpack,
                                               &weir_format_csv, &weir_format_tsv, NULL};
