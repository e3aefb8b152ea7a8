#include "unit.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"
#include "ledger/join.h"
#include "store_sqlite/spill.h"

#include <math.h>
#include <stdlib.h>

#define SECONDS(count) ((weir_time)(count) * WEIR_SECOND)
#define SMALL ((size_t)8 << 20)

/* A join, and what its observer has heard of each event. */
typedef struct {
    weir_span horizon;
    weir_join_limits limits;
    weir_clock clock;
    weir_join *join;
    weir_pending *heard; /* by sequence */
    bool *matured;
    size_t count;
    size_t matured_count;
} rig;

static void assert_heard(const rig *self, const weir_pending *event)
{
    const weir_pending *heard = &self->heard[event->sequence];
    assert_false(self->matured[event->sequence]);
    assert_true(heard->time == event->time && heard->costs.fp == event->costs.fp &&
                heard->costs.fn == event->costs.fn && heard->costs.tp == event->costs.tp &&
                heard->costs.tn == event->costs.tn && heard->propensity == event->propensity &&
                heard->bin == event->bin && heard->stratum == event->stratum &&
                heard->decision == event->decision && heard->side == event->side &&
                heard->label == event->label && heard->delay == event->delay);
}

static void on_added(void *context, const weir_pending *event)
{
    rig *self = context;
    assert_int_equal(event->sequence, self->count);
    assert_int_equal(event->label, WEIR_NO_LABEL);
    self->heard[self->count++] = *event;
}

static void on_labelled(void *context, const weir_pending *event, weir_label before)
{
    weir_pending *heard = &((rig *)context)->heard[event->sequence];
    assert_int_equal(heard->label, before);
    heard->label = event->label;
    heard->delay = event->delay;
    assert_heard(context, event);
}

static void on_moved(void *context, const weir_pending *event, weir_time time)
{
    assert_heard(context, event);
    ((rig *)context)->heard[event->sequence].time = time;
}

static void on_matured(void *context, const weir_pending *event)
{
    rig *self = context;
    assert_heard(self, event);
    self->matured[event->sequence] = true;
    self->matured_count++;
}

static weir_join *new_join(rig *self)
{
    weir_join_observer observer = {self, on_added, on_labelled, on_matured, on_moved};
    return weir_join_new(self->horizon, &self->clock, observer, self->limits);
}

static rig *new_rig(weir_span horizon, size_t events, weir_join_limits limits)
{
    rig *self = weir_alloc(1, sizeof *self);
    *self = (rig){.horizon = horizon,
                  .limits = limits,
                  .clock = weir_clock_start(horizon),
                  .heard = weir_alloc(events, sizeof *self->heard),
                  .matured = weir_alloc(events, sizeof *self->matured)};
    self->join = new_join(self);
    return self;
}

static rig *small_rig(int horizon_seconds)
{
    return new_rig((weir_span){SECONDS(horizon_seconds), false}, 100000, (weir_join_limits){0});
}

static void free_rig(rig *self)
{
    weir_join_free(self->join);
    free(self->heard);
    free(self->matured);
    free(self);
}

static weir_time see(rig *self, weir_entry_kind kind, uint64_t id, weir_time time)
{
    weir_entry entry = {.kind = (uint8_t)kind, .id = id, .time = time};
    weir_time filed = weir_clock_see(&self->clock, &entry);
    weir_join_expect(self->join, (uint64_t[WEIR_HINT_BURST]){id});
    weir_join_advance(self->join);
    return filed;
}

/* Its values begin to vary one after another, so that rows of every width are in the join. */
static bool event(rig *self, uint64_t id, weir_time time)
{
    uint64_t bits = weir_mix(self->count);
    double cost = (double)(bits >> 11) / 7;
    size_t nth = self->count;
    weir_pending given = {
        .time = see(self, WEIR_ENTRY_EVENT, id, time),
        .costs = {nth > 700 ? cost : 5, nth > 3 ? -cost : 1, nth > 900 ? 1 / cost : 0,
                  nth > 901 ? cost + 1 : 0},
        .propensity = nth > 1500 ? 1 / (float)(bits % 9999 + 1) : 1,
        .bin = (uint16_t)bits,
        .stratum = (uint16_t)(bits >> 16),
        .decision = bits >> 32 & 1,
        .side = bits >> 33 & 1,
    };
    if (!weir_join_event(self->join, id, &given))
        return false;
    const weir_pending *heard = &self->heard[nth];
    assert_true(fabsf(heard->propensity - given.propensity) <= given.propensity / 4000);
    given.sequence = heard->sequence;
    given.propensity = heard->propensity;
    given.label = heard->label;
    given.delay = heard->delay;
    if (!self->matured[nth])
        assert_heard(self, &given);
    return true;
}

static void label(rig *self, uint64_t id, weir_time time, weir_label value)
{
    see(self, WEIR_ENTRY_LABEL, id, time);
    weir_join_label(self->join, id, time, value);
}

static void assert_labels(const rig *self, uint64_t matched, uint64_t duplicate, uint64_t changed,
                          uint64_t orphan)
{
    const uint64_t *labels = weir_join_count(self->join)->labels;
    assert_int_equal(labels[WEIR_MATCHED], matched);
    assert_int_equal(labels[WEIR_DUPLICATE], duplicate);
    assert_int_equal(labels[WEIR_CHANGED], changed);
    assert_int_equal(labels[WEIR_ORPHAN], orphan);
}

typedef struct {
    weir_writer writer;
    weir_buffer bytes;
} saver;

typedef struct {
    weir_reader reader;
    weir_text left;
} loader;

static void put(weir_writer *writer, const void *bytes, size_t size)
{
    weir_buffer_add(&((saver *)writer)->bytes, (weir_text){bytes, size});
}

static bool get(weir_reader *reader, void *bytes, size_t size)
{
    weir_text *left = &((loader *)reader)->left;
    assert_true(size <= left->size);
    memcpy(bytes, left->data, size);
    *left = (weir_text){left->data + size, left->size - size};
    return true;
}

static void restart(rig *self)
{
    saver out = {.writer = {.put = put}};
    weir_join_save(self->join, &out.writer);
    assert_false(out.writer.failed);
    weir_join_free(self->join);
    self->join = new_join(self);
    loader in = {{get}, weir_buffer_text(&out.bytes)};
    assert_true(weir_join_load(self->join, &in.reader));
    assert_int_equal(in.left.size, 0);
    weir_buffer_free(&out.bytes);
}

/* The naive model: for each id, its newest event and the labels that wait for its next. */
typedef struct {
    bool present;
    size_t sequence;
    weir_label label;
    weir_time label_time;
    bool waiting;
    int64_t waiting_since;
    uint64_t repeats[WEIR_MATCH_KINDS];
} model_id;

typedef struct {
    model_id *ids;
    uint64_t labels[WEIR_MATCH_KINDS];
} model;

static int64_t model_position(const rig *self)
{
    return self->horizon.in_events ? (int64_t)self->count : self->clock.now;
}

static model_id *model_look_up(model *naive, const rig *self, uint64_t id)
{
    model_id *each = &naive->ids[id];
    int64_t cutoff = model_position(self) - self->horizon.length;
    if (each->present) {
        const weir_pending *heard = &self->heard[each->sequence];
        bool due = (self->horizon.in_events ? heard->sequence : heard->time) < cutoff;
        assert_int_equal(self->matured[each->sequence], due);
        assert_int_equal(heard->label, each->label);
        if (due)
            *each = (model_id){0};
    } else if (each->waiting && each->waiting_since < cutoff) {
        *each = (model_id){0};
    }
    return each;
}

static void model_event(model *naive, rig *self, model_id *each, uint64_t id, weir_time time)
{
    assert_int_equal(event(self, id, time), !each->present);
    if (each->waiting) {
        for (size_t i = 0; i < WEIR_MATCH_KINDS; i++) {
            naive->labels[i] += each->repeats[i];
            naive->labels[WEIR_ORPHAN] -= each->repeats[i];
        }
        each->waiting = false;
    }
    if (!each->present)
        each->sequence = self->count - 1;
    each->present = true;
}

static void model_label(model *naive, rig *self, model_id *each, uint64_t id, weir_time time,
                        weir_label value)
{
    label(self, id, time, value);
    weir_match match = each->label == value ? WEIR_DUPLICATE : WEIR_CHANGED;
    if (each->label == WEIR_NO_LABEL)
        match = WEIR_MATCHED;
    if (match == WEIR_MATCHED || time >= each->label_time) {
        each->label = value;
        each->label_time = time;
    }
    naive->labels[each->present ? match : WEIR_ORPHAN]++;
    if (!each->present) {
        each->waiting = true;
        each->waiting_since = model_position(self);
        each->repeats[match]++;
    }
}

static void run_model(rig *self, uint64_t seed, size_t steps, uint64_t id_count, size_t restarts)
{
    weir_random random = {seed};
    model naive = {.ids = weir_alloc(id_count + 1, sizeof *naive.ids)};
    weir_time now = SECONDS(1000);
    weir_time tick = SECONDS(100) / (weir_time)steps; /* so that labels' times are kept exactly */
    for (size_t step = 1; step <= steps; step++) {
        uint64_t id = 1 + weir_random_below(&random, id_count);
        now += (weir_time)weir_random_below(&random, 3) * tick;
        weir_time time = now - (weir_random_below(&random, 4) ? 0 : 50 * tick);
        time -= time % (10 * WEIR_MILLISECOND);
        bool is_event = weir_random_below(&random, 3);
        see(self, is_event ? WEIR_ENTRY_EVENT : WEIR_ENTRY_LABEL, id, time);
        model_id *each = model_look_up(&naive, self, id);
        if (is_event)
            model_event(&naive, self, each, id, time);
        else
            model_label(&naive, self, each, id, time,
                        (weir_label)(1 + weir_random_below(&random, 2)));
        if (step % (steps / restarts) == 0)
            restart(self);
        assert_memory_equal(weir_join_count(self->join)->labels, naive.labels, sizeof naive.labels);
    }
    uint64_t unlabelled = 0;
    for (size_t i = 0; i < self->count; i++)
        unlabelled += !self->matured[i] && self->heard[i].label == WEIR_NO_LABEL;
    assert_int_equal(weir_join_count(self->join)->unlabelled, unlabelled);
    assert_null(weir_join_count(self->join)->trouble);
    assert_true(self->matured_count > 0);
    free(naive.ids);
    free_rig(self);
}

static void it_agrees_with_a_naive_model(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        weir_span horizon = {seed % 2 ? 3 << seed / 2 : SECONDS(1 + seed), seed % 2};
        run_model(new_rig(horizon, 10000, (weir_join_limits){0}), seed, 10000, 20U << seed / 2, 5);
    }
}

/* A spill that counts its calls, and fails a range of them. */
typedef struct {
    weir_spill spill;
    weir_spill *real;
    size_t calls;
    size_t small_reads; /* of rows and buckets, as opposed to pages */
    size_t pages;
    size_t fail_from;
    size_t fail_to;
} flaky_spill;

static uint64_t flaky_reserve(weir_spill *spill)
{
    flaky_spill *self = (flaky_spill *)spill;
    self->pages++;
    return self->real->reserve(self->real);
}

static void flaky_release(weir_spill *spill, uint64_t place)
{
    flaky_spill *self = (flaky_spill *)spill;
    self->pages--;
    self->real->release(self->real, place);
}

static bool survives(flaky_spill *self, weir_error *error)
{
    self->calls++;
    return self->calls < self->fail_from || self->calls >= self->fail_to ||
           weir_fail(error, WEIR_IO_FAILED, "the disk is on fire");
}

static bool flaky_read(weir_spill *spill, uint64_t place, void *bytes, size_t size,
                       weir_error *error)
{
    flaky_spill *self = (flaky_spill *)spill;
    self->small_reads += size < WEIR_PAGE_SIZE;
    return survives(self, error) && self->real->read(self->real, place, bytes, size, error);
}

static bool flaky_write(weir_spill *spill, uint64_t place, const void *bytes, size_t size,
                        weir_error *error)
{
    flaky_spill *self = (flaky_spill *)spill;
    return survives(self, error) && self->real->write(self->real, place, bytes, size, error);
}

static flaky_spill open_flaky(size_t fail_from, size_t fail_to)
{
    return (flaky_spill){.spill = {flaky_reserve, flaky_release, flaky_read, flaky_write},
                         .real = weir_spill_open(NULL),
                         .fail_from = fail_from,
                         .fail_to = fail_to};
}

static void close_flaky(flaky_spill *self)
{
    assert_int_equal(self->pages, 0);
    weir_spill_close(self->real);
}

static void it_agrees_with_the_model_while_it_spills(void **state)
{
    (void)state;
    flaky_spill spill = open_flaky(0, 0);
    weir_join_limits limits = {SMALL, &spill.spill};
    run_model(new_rig((weir_span){400000, true}, 1000000, limits), 1, 1000000, 1500000, 2);
    assert_true(spill.small_reads > 10000);
    close_flaky(&spill);
}

static void a_failing_spill_is_trouble_until_a_horizon_has_passed(void **state)
{
    (void)state;
    const size_t failures[][2] = {{1, 50}, {600, 900}};
    for (size_t i = 0; i < WEIR_COUNT(failures); i++) {
        flaky_spill spill = open_flaky(failures[i][0], failures[i][1]);
        rig *self =
            new_rig((weir_span){250000, true}, 700000, (weir_join_limits){SMALL, &spill.spill});
        bool troubled = false;
        for (uint64_t id = 1; id <= 700000; id++) {
            assert_true(event(self, id, 0));
            if (id % 50 == 0)
                label(self, id - id / 4, 0, WEIR_POSITIVE);
            const char *trouble = weir_join_count(self->join)->trouble;
            troubled = troubled || (trouble && strstr(trouble, "on fire"));
        }
        assert_true(troubled);
        assert_null(weir_join_count(self->join)->trouble);
        assert_false(event(self, 460000, 0));
        free_rig(self);
        close_flaky(&spill);
    }
}

static void a_flood_of_orphans_spares_the_events(void **state)
{
    (void)state;
    rig *self = new_rig((weir_span){WEIR_DAY, false}, 10000, (weir_join_limits){SMALL, NULL});
    for (uint64_t id = 1; id <= 10000; id++)
        event(self, id, 0);
    for (uint64_t id = 10001; id <= 1010000; id++)
        label(self, id, 0, WEIR_POSITIVE);
    assert_in_range(weir_join_count(self->join)->held, 10000, SMALL / 28);
    assert_non_null(strstr(weir_join_count(self->join)->trouble, "--max-memory"));
    assert_int_equal(self->matured_count, 0);
    free_rig(self);
}

static void labels_for_one_id_wait_as_one(void **state)
{
    (void)state;
    rig *self = small_rig(100);
    for (int i = 0; i < 60000; i++)
        label(self, 7, 0, WEIR_POSITIVE);
    label(self, 7, 0, WEIR_NEGATIVE);
    assert_labels(self, 0, 0, 0, 60001);
    event(self, 7, 0);
    assert_labels(self, 1, 59999, 1, 0);
    assert_int_equal(self->heard[0].label, WEIR_NEGATIVE);
    free_rig(self);
}

static void the_latest_label_wins_whenever_it_arrives(void **state)
{
    (void)state;
    rig *self = small_rig(1000);
    event(self, 1, 0);
    label(self, 1, SECONDS(10), WEIR_POSITIVE);
    label(self, 1, SECONDS(30), WEIR_POSITIVE);
    label(self, 1, SECONDS(20), WEIR_NEGATIVE);
    assert_int_equal(self->heard[0].label, WEIR_POSITIVE);
    assert_in_range(self->heard[0].delay, 9900000, 10100000);
    label(self, 1, SECONDS(99999999), WEIR_NEGATIVE);
    assert_int_equal(self->heard[0].label, WEIR_NEGATIVE);
    label(self, 1, SECONDS(40), WEIR_POSITIVE);
    assert_int_equal(self->heard[0].label, WEIR_POSITIVE);
    assert_labels(self, 1, 1, 3, 0);
    free_rig(self);
}

static void labels_read_ahead_of_the_stream_never_expire(void **state)
{
    (void)state;
    rig *self = small_rig(10);
    for (uint64_t id = 5000; id >= 1; id--)
        label(self, id, WEIR_NO_TIME, WEIR_POSITIVE);
    for (uint64_t id = 1; id <= 5000; id++) {
        event(self, id, SECONDS(id));
        assert_int_equal(self->heard[id - 1].label, WEIR_POSITIVE);
        assert_int_equal(self->heard[id - 1].delay, 0);
        if (id == 2500)
            restart(self);
    }
    assert_labels(self, 5000, 0, 0, 0);
    assert_int_equal(weir_join_count(self->join)->held, 11);
    free_rig(self);
}

static void each_file_of_labels_waits_for_its_events_and_clears_old_orphans(void **state)
{
    (void)state;
    rig *self = small_rig(10);
    for (uint64_t file = 1; file <= 5; file++) {
        for (uint64_t id = file * 1000; id < file * 1000 + 150; id++)
            label(self, id, WEIR_WITH_ITS_EVENT, WEIR_POSITIVE);
        assert_int_equal(weir_join_count(self->join)->held, 150 + (file > 1 ? 11 : 0));
        for (uint64_t id = file * 1000 + 50; id < file * 1000 + 150; id++)
            event(self, id, SECONDS(id));
        assert_labels(self, file * 100, 0, 0, file * 50);
    }
    free_rig(self);
}

static void events_without_ids_are_all_counted_and_mature(void **state)
{
    (void)state;
    rig *self = small_rig(10);
    for (int i = 0; i < 100; i++)
        assert_true(event(self, WEIR_NO_ID, SECONDS(i)));
    label(self, WEIR_NO_ID, SECONDS(99), WEIR_POSITIVE);
    assert_labels(self, 0, 0, 0, 1);
    assert_int_equal(self->matured_count, 89);
    free_rig(self);
}

static void the_first_event_after_a_long_gap_keeps_its_horizon(void **state)
{
    (void)state;
    rig *self = small_rig(10);
    event(self, 1, SECONDS(1));
    event(self, 2, SECONDS(2));
    event(self, 3, SECONDS(500));
    assert_int_equal(self->matured_count, 0);
    event(self, 4, SECONDS(501));
    assert_int_equal(self->matured_count, 2);
    assert_int_equal(self->heard[2].time, SECONDS(500));
    label(self, 3, SECONDS(505), WEIR_POSITIVE);
    assert_labels(self, 1, 0, 0, 0);
    free_rig(self);
}

static void an_event_with_a_wild_first_time_matures_with_the_rest(void **state)
{
    (void)state;
    rig *self = small_rig(10);
    event(self, 1, SECONDS(4000000000));
    for (uint64_t id = 2; id <= 13; id++)
        event(self, id, SECONDS(id));
    assert_int_equal(self->matured_count, 2);
    assert_true(self->matured[0]);
    free_rig(self);
}

static void partitions_read_one_after_another_mature_on_time(void **state)
{
    (void)state;
    rig *self = small_rig(256);
    see(self, WEIR_ENTRY_WATERMARK, 0, 0);
    for (uint64_t id = 0; id < 4000; id++)
        event(self, id + 1, SECONDS(id % 1000));
    assert_int_equal(self->matured_count, 0);
    for (int second = 0; second < 1000; second += 37) {
        see(self, WEIR_ENTRY_WATERMARK, 0, SECONDS(second));
        for (size_t i = 0; i < self->count; i++)
            assert_int_equal(self->matured[i], self->heard[i].time < SECONDS(second - 256));
        assert_int_equal(weir_join_count(self->join)->unlabelled, 4000 - self->matured_count);
        restart(self);
    }
    free_rig(self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_a_naive_model),
        cmocka_unit_test(it_agrees_with_the_model_while_it_spills),
        cmocka_unit_test(a_failing_spill_is_trouble_until_a_horizon_has_passed),
        cmocka_unit_test(a_flood_of_orphans_spares_the_events),
        cmocka_unit_test(labels_for_one_id_wait_as_one),
        cmocka_unit_test(the_latest_label_wins_whenever_it_arrives),
        cmocka_unit_test(labels_read_ahead_of_the_stream_never_expire),
        cmocka_unit_test(each_file_of_labels_waits_for_its_events_and_clears_old_orphans),
        cmocka_unit_test(events_without_ids_are_all_counted_and_mature),
        cmocka_unit_test(the_first_event_after_a_long_gap_keeps_its_horizon),
        cmocka_unit_test(an_event_with_a_wild_first_time_matures_with_the_rest),
        cmocka_unit_test(partitions_read_one_after_another_mature_on_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
