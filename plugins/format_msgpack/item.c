#include "format_msgpack/item.h"

uint8_t weir_msgpack_sizes[256];

__attribute__((constructor)) static void measure(void)
{
    for (int first = 0; first < 256; first++) {
        weir_msgpack_item item = weir_msgpack_item_at((char[16]){(char)first});
        if (item.head == 1 && item.kind < WEIR_MSGPACK_ARRAY)
            weir_msgpack_sizes[first] = (uint8_t)(1 + item.body);
    }
}
