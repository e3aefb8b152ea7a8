#include "store_sqlite/spill.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "store_sqlite/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    weir_spill spill;
    char *folder;
    int file;
    uint64_t end;
    uint64_t *released; /* places, which are used again before the file grows */
    size_t released_count;
    size_t released_capacity;
} spill_file;

static uint64_t reserve(weir_spill *spill)
{
    spill_file *self = (spill_file *)spill;
    if (self->released_count)
        return self->released[--self->released_count];
    self->end += WEIR_PAGE_SIZE;
    return self->end - WEIR_PAGE_SIZE;
}

static void release(weir_spill *spill, uint64_t place)
{
    spill_file *self = (spill_file *)spill;
    self->released =
        weir_grow(self->released, &self->released_capacity, self->released_count + 1, sizeof place);
    self->released[self->released_count++] = place;
}

static bool fail(const spill_file *self, const char *action, int cause, weir_error *error)
{
    return weir_fail(error, WEIR_IO_FAILED, "cannot %s a file in %s: %s", action, self->folder,
                     strerror(cause));
}

static bool create(spill_file *self, weir_error *error)
{
    (void)weir_folder_make(self->folder); /* a failure shows below */
    weir_buffer path = {0};
    weir_buffer_printf(&path, "%s/weir-spill-XXXXXX", self->folder);
    self->file = mkostemp((char *)weir_buffer_string(&path), O_CLOEXEC);
    bool created = self->file >= 0 || fail(self, "make", errno, error);
    if (created) {
        (void)unlink(path.data);
        (void)posix_fadvise(self->file, 0, 0, POSIX_FADV_RANDOM);
    }
    weir_buffer_free(&path);
    return created;
}

static bool read_bytes(weir_spill *spill, uint64_t place, void *bytes, size_t size,
                       weir_error *error)
{
    const spill_file *self = (spill_file *)spill;
    ssize_t got = pread(self->file, bytes, size, (off_t)place);
    return got == (ssize_t)size || fail(self, "read", got < 0 ? errno : EIO, error);
}

static bool write_bytes(weir_spill *spill, uint64_t place, const void *bytes, size_t size,
                        weir_error *error)
{
    spill_file *self = (spill_file *)spill;
    if (self->file < 0 && !create(self, error))
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t put =
            pwrite(self->file, (const char *)bytes + done, size - done, (off_t)(place + done));
        if (put < 0)
            return fail(self, "write", errno, error);
        done += (size_t)put;
    }
    return true;
}

weir_spill *weir_spill_open(const char *folder)
{
    if (!folder)
        folder = getenv("TMPDIR");
    spill_file *self = weir_alloc(1, sizeof *self);
    self->spill = (weir_spill){reserve, release, read_bytes, write_bytes};
    self->folder = weir_strdup(folder && *folder ? folder : "/var/tmp");
    self->file = -1;
    return &self->spill;
}

void weir_spill_close(weir_spill *spill)
{
    spill_file *self = (spill_file *)spill;
    if (!self)
        return;
    if (self->file >= 0)
        close(self->file);
    free(self->released);
    free(self->folder);
    free(self);
}
