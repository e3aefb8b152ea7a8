/* Where pages go when memory is short. The calls fail as a disk fails. One thread at a time. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define WEIR_PAGE_SIZE ((size_t)16 << 10)

typedef struct weir_spill weir_spill;
struct weir_spill {
    /* Room for one page. `read` and `write` reach its bytes at this place and after. */
    uint64_t (*reserve)(weir_spill *spill);
    void (*release)(weir_spill *spill, uint64_t place);
    bool (*read)(weir_spill *spill, uint64_t place, void *bytes, size_t size, weir_error *error);
    bool (*write)(weir_spill *spill, uint64_t place, const void *bytes, size_t size,
                  weir_error *error);
};
