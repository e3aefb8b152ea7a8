/* Ledger batches. One that is accepted must fold, and survive being written and read again. */
#include "rig.h"

#include "base/memory.h"
#include "base/random.h"
#include "ledger/codec.h"

#include <stdlib.h>
#include <xxhash.h>

static void fold(const weir_entries *entries)
{
    static const weir_plan *plan;
    if (!plan)
        plan = rig_plan((const char *[]){"--cost-fp=1", "--cost-fn=9", "--retune=1h", "--segment=a",
                                         "--model-field=b", "--shadow=s:--threshold 0.5", NULL});
    weir_lane_start starts[WEIR_MAX_LANES];
    weir_plan_starts(plan, starts);
    weir_learner *learner =
        weir_learner_new(starts, plan->lane_count, (weir_join_limits){.max_memory = 64U << 20});
    for (size_t i = 0; i < entries->count && i < 500; i++)
        weir_learner_fold(learner, &entries->items[i]);
    json_decref(weir_learner_stats(learner));
    weir_learner_free(learner);
}

static void check_round_trip(const weir_entries *entries)
{
    weir_buffer once = {0};
    weir_buffer twice = {0};
    weir_entries again = {0};
    weir_error error;
    weir_batch_encode(entries->items, entries->count, &once);
    CLAIM(weir_batch_decode(weir_buffer_text(&once), &again, &error));
    weir_batch_encode(again.items, again.count, &twice);
    CLAIM(weir_text_equal(weir_buffer_text(&once), weir_buffer_text(&twice)));
    weir_buffer_free(&once);
    weir_buffer_free(&twice);
    free(again.items);
}

/* A well-formed batch, for the input to damage. */
static void add_sample(uint8_t seed, weir_buffer *out)
{
    weir_random random = {seed};
    weir_entry entries[12] = {{.kind = WEIR_ENTRY_SEGMENT, .id = 1, .name = "DE"}};
    for (size_t i = 1; i < WEIR_COUNT(entries); i++) {
        entries[i] = (weir_entry){.kind = (uint8_t)weir_random_below(&random, 2),
                                  .id = 1 + weir_random_below(&random, 5),
                                  .time = (weir_time)i * WEIR_HOUR,
                                  .base = weir_random_unit(&random),
                                  .costs = {1, 9 * weir_random_unit(&random), 0, 0},
                                  .segment = 1,
                                  .propensity = 1,
                                  .label = (uint8_t)(1 + weir_random_below(&random, 2))};
    }
    weir_batch_encode(entries, WEIR_COUNT(entries), out);
}

/* The checksum is made right, or nothing behind it would ever be reached. */
static void check_batch(weir_buffer *batch)
{
    uint64_t checksum = 0;
    if (batch->size >= sizeof checksum) {
        checksum = XXH3_64bits(batch->data, batch->size - sizeof checksum);
        memcpy(batch->data + batch->size - sizeof checksum, &checksum, sizeof checksum);
    }
    weir_entries entries = {0};
    weir_error error;
    if (weir_batch_decode(weir_buffer_text(batch), &entries, &error)) {
        check_round_trip(&entries);
        if (checksum % 32 == 0) /* a learner is slow to set up */
            fold(&entries);
    }
    free(entries.items);
    weir_buffer_free(batch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weir_buffer batch = {0};
    weir_buffer_add(&batch, (weir_text){(const char *)data, size});
    check_batch(&batch);
    if (size == 0)
        return 0;

    add_sample(data[0], &batch);
    for (size_t at = 1; at + 2 < size; at += 3)
        batch.data[(size_t)(data[at] << 8 | data[at + 1]) % batch.size] = (char)data[at + 2];
    check_batch(&batch);
    return 0;
}
