/* Lists of doubles in saved state. JSON carries finite ones exactly. */
#pragma once

#include "base/memory.h"

#include <jansson.h>
#include <stdbool.h>

static inline json_t *weir_numbers_save(const double *numbers, size_t count)
{
    json_t *list = weir_must(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, weir_must(json_real(numbers[i])));
    return list;
}

/* Whether `list` is `count` numbers, none under `least`. */
static inline bool weir_numbers_load(const json_t *list, double least, double *numbers,
                                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        numbers[i] = json_number_value(json_array_get(list, i));
        if (!json_is_number(json_array_get(list, i)) || numbers[i] < least)
            return false;
    }
    return json_is_array(list) && json_array_size(list) == count;
}
