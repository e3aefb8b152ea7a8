#include "engine/format.h"

#include "base/memory.h"

const char *const weir_decision_names[3] = {
    [WEIR_PASS] = "pass",
    [WEIR_FLAG] = "flag",
    [WEIR_UNDECIDED] = "error",
};

weir_stretch *weir_stretch_new(const weir_shape *shape)
{
    size_t width = shape->fields.count;
    weir_stretch *stretch =
        weir_alloc(1, sizeof *stretch + WEIR_STRETCH * width * sizeof *stretch->values);
    stretch->width = width;
    return stretch;
}
