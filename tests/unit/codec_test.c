#include "unit.h"

#include "base/random.h"
#include "ledger/codec.h"

#include <endian.h>
#include <msgpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* Values of every width, of which one batch varies only some. */
static uint64_t some_bits(weir_random *random, uint64_t varying, unsigned member)
{
    if (!(varying >> member & 1))
        return member % 3 ? weir_mix(member) : 0;
    return weir_random_next(random) >> (varying >> 32) % 64;
}

static weir_entry some_entry(weir_random *random, uint64_t varying)
{
    weir_entry entry;
    memset(&entry, 0, sizeof entry);
    entry.kind = varying & 1 ? (uint8_t)weir_random_below(random, WEIR_ENTRY_COMMAND + 1) : 0;
    entry.id = some_bits(random, varying, 1);
    entry.time = (weir_time)some_bits(random, varying, 2) / 256;
    entry.label = (uint8_t)(some_bits(random, varying, 3) % 4);
    if (entry.kind == WEIR_ENTRY_EVENT) {
        uint64_t words[7];
        for (unsigned i = 0; i < 7; i++)
            words[i] = some_bits(random, varying, 4 + i);
        for (unsigned i = 0; i < 5; i++)
            words[i] &= ~(UINT64_C(1) << 61); /* so that each is a finite double */
        memcpy(&entry.base, &words[0], sizeof entry.base);
        memcpy(&entry.costs, &words[1], sizeof entry.costs);
        entry.segment = words[5];
        entry.model = words[6];
        entry.propensity = (float)(some_bits(random, varying, 11) % 100) / 100;
        entry.version = (uint32_t)some_bits(random, varying, 12);
        entry.lane = (uint8_t)(some_bits(random, varying, 13) % 9);
        entry.decision = (uint8_t)(some_bits(random, varying, 14) % 2);
        entry.side = (uint8_t)(some_bits(random, varying, 15) % 2);
    } else if (entry.kind == WEIR_ENTRY_COMMAND) {
        entry.command = (uint8_t)(some_bits(random, varying, 16) % 3);
        entry.version = (uint32_t)some_bits(random, varying, 17);
    } else if (entry.kind == WEIR_ENTRY_SEGMENT || entry.kind == WEIR_ENTRY_MODEL) {
        (void)snprintf(entry.name, sizeof entry.name, "%063u", (unsigned)weir_random_next(random));
    }
    return entry;
}

static weir_entries some_entries(weir_random *random, size_t count, uint64_t varying)
{
    weir_entries entries = {0};
    for (size_t i = 0; i < count; i++) {
        weir_entry entry = some_entry(random, varying);
        weir_entries_add(&entries, &entry);
    }
    return entries;
}

static void entries_come_back_bit_for_bit(void **state)
{
    (void)state;
    weir_random random = {1};
    weir_entries decoded = {0};
    for (size_t round = 0; round < 2000; round++) {
        weir_entries entries = some_entries(&random, round % 200, weir_random_next(&random));
        weir_buffer batch = {0};
        weir_batch_encode(entries.items, entries.count, &batch);
        assert_true(batch.size <= WEIR_BATCH_OVERHEAD + entries.count * sizeof(weir_entry));
        weir_error error;
        assert_true(weir_batch_decode(weir_buffer_text(&batch), &decoded, &error));
        assert_int_equal(decoded.count, entries.count);
        for (size_t i = 0; i < entries.count; i++)
            assert_memory_equal(&decoded.items[i], &entries.items[i],
                                offsetof(weir_entry, command) + 1);
        weir_buffer_free(&batch);
        free(entries.items);
    }
    free(decoded.items);
}

static void a_batch_is_messagepack_and_constants_take_no_room(void **state)
{
    (void)state;
    weir_random random = {2};
    weir_entries entries = some_entries(&random, 1000, 1 << 1);
    weir_buffer batch = {0};
    weir_batch_encode(entries.items, entries.count, &batch);
    assert_in_range(batch.size, 8000, 8300);

    msgpack_unpacked message;
    msgpack_unpacked_init(&message);
    size_t used = 0;
    assert_int_equal(msgpack_unpack_next(&message, batch.data, batch.size, &used),
                     MSGPACK_UNPACK_SUCCESS);
    assert_int_equal(used, batch.size);
    assert_int_equal(message.data.via.array.ptr[1].via.u64, 1000);
    msgpack_unpacked_destroy(&message);
    weir_buffer_free(&batch);
    free(entries.items);
}

/* From an allocation of exactly its size, so that a sanitizer sees any read past the end. */
static bool decodes(const char *bytes, size_t size, bool mend_checksum, weir_error *error)
{
    char *copy = memcpy(malloc(size ? size : 1), bytes, size);
    if (mend_checksum && size >= 8) {
        uint64_t checksum = htole64(XXH3_64bits(copy, size - 8));
        memcpy(copy + size - 8, &checksum, 8);
    }
    weir_entries entries = {0};
    bool decoded = weir_batch_decode((weir_text){copy, size}, &entries, error);
    for (size_t i = 0; i < entries.count; i++)
        assert_true(entries.items[i].kind <= WEIR_ENTRY_COMMAND && entries.items[i].lane < 9);
    free(entries.items);
    free(copy);
    return decoded;
}

static void damage_is_refused_and_forgery_is_harmless(void **state)
{
    (void)state;
    weir_random random = {3};
    weir_entries entries = some_entries(&random, 20, 0xffffffff);
    weir_buffer batch = {0};
    weir_batch_encode(entries.items, entries.count, &batch);
    weir_error error;
    for (size_t at = 0; at < batch.size; at++) {
        assert_false(decodes(batch.data, at, false, &error));
        decodes(batch.data, at, true, &error);
        char kept = batch.data[at];
        for (unsigned change = 1; change < 256; change += 23) {
            batch.data[at] = (char)((unsigned)kept ^ change);
            assert_false(decodes(batch.data, batch.size, false, &error));
            decodes(batch.data, batch.size, true, &error);
        }
        batch.data[at] = kept;
    }
    batch.data[3] = 2;
    assert_false(decodes(batch.data, batch.size, true, &error));
    assert_non_null(strstr(error.message, "format version 2"));
    weir_buffer_free(&batch);
    free(entries.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_come_back_bit_for_bit),
        cmocka_unit_test(a_batch_is_messagepack_and_constants_take_no_room),
        cmocka_unit_test(damage_is_refused_and_forgery_is_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
