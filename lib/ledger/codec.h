/* Entries to and from a batch: one MessagePack message that stands alone. Any thread may call. */
#pragma once

#include "base/buffer.h"
#include "ledger/entry.h"

#define WEIR_BATCH_MAX_ENTRIES 65536

/* A batch takes at most this many bytes, and sizeof(weir_entry) more for each entry. */
#define WEIR_BATCH_OVERHEAD 512

/* Zeroed, it is empty and ready. Release `items` with free(). */
typedef struct {
    weir_entry *items;
    size_t count;
    size_t capacity;
} weir_entries;

void weir_entries_add(weir_entries *entries, const weir_entry *entry);

/* Adds a batch of at most WEIR_BATCH_MAX_ENTRIES to `out`. What a kind does not use is dropped. */
void weir_batch_encode(const weir_entry *entries, size_t count, weir_buffer *out);

/* Replaces the contents of `out`. Any bytes are safe: a newer or damaged batch is refused. */
bool weir_batch_decode(weir_text batch, weir_entries *out, weir_error *error);
