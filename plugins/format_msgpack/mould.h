/*
 * Walking a record is slow, as each item's place hangs on the one before. But the records of a
 * stream come in a few forms, and a form is told by its heads and keys alone:
 *
 *   record   82 a2 i  d  cd 04 d2 a5 s  c  o  r  e  ca 3f 00 00 00
 *   mask     ff ff ff ff ff 00 00 ff ff ff ff ff ff ff 00 00 00 00
 *
 * A record that equals an earlier one under that mask has the same structure, size and places of
 * values, so a few vector compares prove all that a walk would. Where forms keep changing, moulds
 * run up a debt, and are seldom tried until it is paid.
 */
#pragma once

#include "engine/format.h"

#define WEIR_MSGPACK_MOULD_SIZE 512
#define WEIR_MSGPACK_MOULDS 6
#define WEIR_MSGPACK_MOST_DEBT 128

typedef uint64_t weir_msgpack_chunk __attribute__((vector_size(16), aligned(1), may_alias));

typedef struct {
    size_t size; /* 0 if it is not in use */
    uint32_t form;
    uint16_t places[WEIR_MAX_FIELDS]; /* of each slot's value, or 0 */
    char bytes[WEIR_MSGPACK_MOULD_SIZE];
    unsigned char mask[WEIR_MSGPACK_MOULD_SIZE];
} weir_msgpack_mould;

/* Zeroed, it is empty. */
typedef struct {
    weir_msgpack_mould items[WEIR_MSGPACK_MOULDS];
    size_t latest; /* the last to fit */
    size_t cast;   /* how many were ever made */
    size_t misses; /* ever */
    size_t debt;   /* a miss adds several, and any other record pays one */
} weir_msgpack_moulds;

static inline bool weir_msgpack_fits(const weir_msgpack_mould *mould, weir_text text)
{
    if (mould->size - 1 >= text.size)
        return false;
    weir_msgpack_chunk differs = {0};
    for (size_t at = 0; at < mould->size; at += 2 * sizeof differs) {
        const weir_msgpack_chunk *seen = (const void *)(text.data + at);
        const weir_msgpack_chunk *known = (const void *)(mould->bytes + at);
        const weir_msgpack_chunk *mask = (const void *)(mould->mask + at);
        differs |= ((seen[0] ^ known[0]) & mask[0]) | ((seen[1] ^ known[1]) & mask[1]);
    }
    return !(differs[0] | differs[1]);
}

const weir_msgpack_mould *weir_msgpack_search(weir_msgpack_moulds *moulds, weir_text text);

/* The mould of the record that starts `text`, or NULL. */
static inline const weir_msgpack_mould *weir_msgpack_match(weir_msgpack_moulds *moulds,
                                                           weir_text text)
{
    const weir_msgpack_mould *latest = &moulds->items[moulds->latest];
    moulds->debt -= moulds->debt > 0;
    if (moulds->debt >= WEIR_MSGPACK_MOST_DEBT)
        return NULL;
    return weir_msgpack_fits(latest, text) ? latest : weir_msgpack_search(moulds, text);
}

/* Whether moulds should sit out the next window of records. They get a try after it. */
static inline bool weir_msgpack_moulds_rest(weir_msgpack_moulds *moulds)
{
    if (moulds->debt < WEIR_MSGPACK_MOST_DEBT)
        return false;
    moulds->debt = WEIR_MSGPACK_MOST_DEBT - 1;
    return true;
}

/*
 * Offers a valid record that fitted no mould. If it is taken, the caller fills in the new mould's
 * form and places; if not, it returns NULL.
 */
weir_msgpack_mould *weir_msgpack_cast(weir_msgpack_moulds *moulds, weir_text record);
