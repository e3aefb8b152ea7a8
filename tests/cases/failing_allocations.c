/*
 * Preloaded into weir, it fails the allocation whose number is in $FAIL_ALLOCATION, counting from
 * 1, and makes the file $FAILED_MARK when it does. It needs glibc.
 *
 * Counting starts at main(): the libraries' constructors are beyond weir's reach.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-*, readability-*): these names are glibc's */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static atomic_long left;
static const char *mark;

static bool fails(void)
{
    if (--left != 0)
        return false;
    close(creat(mark, 0600));
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return fails() ? NULL : __libc_realloc(old, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails() ? NULL : __libc_memalign(alignment, size);
}

typedef int starter(void *main, int argc, char **argv, void *init, void *fini, void *unload,
                    void *stack);

int __libc_start_main(void *main, int argc, char **argv, void *init, void *fini, void *unload,
                      void *stack)
{
    starter *start = (starter *)dlsym(RTLD_NEXT, "__libc_start_main");
    const char *number = getenv("FAIL_ALLOCATION");
    mark = getenv("FAILED_MARK");
    left = number ? strtol(number, NULL, 10) : 0;
    return start(main, argc, argv, init, fini, unload, stack);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-*, readability-*) */
