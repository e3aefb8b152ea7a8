/*
 * The two ends of a snapshot: state as a run of bytes, in the machine's own order, which passes
 * through in pieces and so may be larger than memory. Whoever stores it adds the version and the
 * checksums, and a reader yields only bytes that have passed them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct weir_writer weir_writer;
struct weir_writer {
    void (*put)(weir_writer *writer, const void *bytes, size_t size);
    bool failed; /* set by either side: the snapshot is not whole, and must not be kept */
};

typedef struct weir_reader weir_reader;
struct weir_reader {
    bool (*get)(weir_reader *reader, void *bytes, size_t size);
};

static inline void weir_put(weir_writer *writer, const void *bytes, size_t size)
{
    writer->put(writer, bytes, size);
}

/* False if the snapshot ends first, or cannot be read. */
static inline bool weir_get(weir_reader *reader, void *bytes, size_t size)
{
    return reader->get(reader, bytes, size);
}
