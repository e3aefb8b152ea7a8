#include "engine/format.h"

const char *const weir_decision_names[3] = {
    [WEIR_PASS] = "pass",
    [WEIR_FLAG] = "flag",
    [WEIR_UNDECIDED] = "error",
};
