/* Policy files, and configs. One that is accepted must be able to decide and to learn. */
#include "rig.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void try_as(const char *option, const char *path)
{
    static const char events[] = "{\"id\":1,\"ts\":1,\"score\":0.3,\"amount\":9,\"label\":1}\n"
                                 "{\"id\":2,\"ts\":9000,\"score\":1,\"amount\":-1,\"label\":0}\n";
    const weir_plan *plan = rig_plan((const char *[]){option, path, "--explain", NULL});
    if (!plan)
        return;
    weir_buffer out = {0};
    rig_filter(plan, "json", weir_text_of(events), SIZE_MAX, &out);
    weir_buffer_free(&out);
    rig_free(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[32];
    int file = memfd_create("input", 0);
    CLAIM(file >= 0 && write(file, data, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    try_as("--policy-file", path);
    try_as("--config", path);
    close(file);
    return 0;
}
