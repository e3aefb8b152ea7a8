/* What the tests of the JSON format share. */
#pragma once

#include "base/memory.h"
#include "base/simd.h"
#include "format_json/format_json.h"
#include "format_json/scanner.h"
#include "reel.h"
#include "unit.h"

#include <stdlib.h>

/* Takes paths up to a NULL. All are numeric but "id". Release with rig_shape_free. */
static inline weir_shape *rig_shape(const char *const *paths)
{
    weir_shape *shape = weir_alloc(1, sizeof *shape);
    *shape =
        (weir_shape){.note_keys = {"decision", "weir_probability", "weir_threshold",
                                   "weir_cost_flag", "weir_cost_pass", "weir_policy", "weir_reason",
                                   "weir_propensity", "weir_error", "weir_raw"}};
    for (int slot = 0; *paths; paths++) {
        weir_error error;
        bool numeric = strcmp(*paths, "id") != 0;
        assert_true(weir_fields_add(&shape->fields, weir_text_of(*paths), numeric, &slot, &error));
    }
    return shape;
}

static inline void rig_shape_free(weir_shape *shape)
{
    weir_fields_free(&shape->fields);
    free(shape);
}

/* NULL if this processor lacks the path. */
static inline void *rig_scanner(const weir_shape *shape, weir_simd path)
{
    if (!weir_simd_usable(path))
        return NULL;
    setenv("WEIR_SIMD", weir_simd_names[path], 1);
    assert_int_equal(weir_simd_chosen(), path);
    return weir_format_json.scanner_new(shape);
}

/* A copy with exactly the promised padding, full of bytes that would mislead. Release with free().
 */
static inline char *rig_padded(weir_text text)
{
    char *copy = weir_resize(NULL, text.size + WEIR_PADDING, 1);
    memcpy(copy, text.data, text.size);
    for (size_t i = 0; i < WEIR_PADDING; i++)
        copy[text.size + i] = "1\"}\n"[i % 4];
    return copy;
}
