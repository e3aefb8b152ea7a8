/* Tables through the whole filter. */
#include "rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weir_buffer out = {0};
    weir_status status = rig_exercise("csv", (weir_text){(const char *)data, size}, &out);
    CLAIM(status != WEIR_BAD_RECORD || memmem(out.data, out.size, "error", strlen("error")));
    weir_buffer_free(&out);
    return 0;
}
