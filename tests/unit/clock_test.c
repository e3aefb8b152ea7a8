#include "unit.h"

#include "base/random.h"
#include "ledger/clock.h"

#define HORIZON 100
#define WILD INT64_C(4000000000000000)

static weir_clock start(void)
{
    return weir_clock_start((weir_span){HORIZON, false});
}

static weir_time see(weir_clock *clock, weir_entry_kind kind, weir_time time)
{
    static uint64_t id;
    return weir_clock_see(clock, &(weir_entry){.kind = (uint8_t)kind, .id = ++id, .time = time});
}

static weir_time event(weir_clock *clock, weir_time time)
{
    return see(clock, WEIR_ENTRY_EVENT, time);
}

static void a_late_or_timeless_event_is_filed_at_the_clock(void **state)
{
    (void)state;
    weir_clock clock = start();
    assert_int_equal(event(&clock, WEIR_NO_TIME), WEIR_NO_TIME);
    assert_int_equal(event(&clock, 100), 100);
    assert_int_equal(event(&clock, 100), 100);
    assert_int_equal(event(&clock, 99), 100);
    assert_int_equal(event(&clock, -WILD), 100);
    assert_int_equal(event(&clock, -WILD), 100);
    assert_int_equal(event(&clock, WEIR_NO_TIME), 100);
    assert_int_equal(clock.now, 100);
}

static void one_wild_time_moves_nothing_even_with_its_label_and_shadow(void **state)
{
    (void)state;
    weir_clock clock = start();
    event(&clock, 10);
    weir_entry wild = {.kind = WEIR_ENTRY_EVENT, .id = UINT64_MAX, .time = WILD};
    assert_int_equal(weir_clock_see(&clock, &wild), 10);
    wild.lane = 1;
    assert_int_equal(weir_clock_see(&clock, &wild), 10);
    wild.kind = WEIR_ENTRY_LABEL;
    assert_int_equal(weir_clock_see(&clock, &wild), 10);
    assert_int_equal(event(&clock, 11), 11);
    assert_int_equal(event(&clock, WILD), 11);
    assert_int_equal(clock.settled, 11);
}

static void a_producer_that_is_often_wild_never_captures_the_clock(void **state)
{
    (void)state;
    weir_random random = {1};
    weir_clock clock = start();
    for (weir_time time = 0; time < 2000000; time++)
        event(&clock, weir_random_below(&random, 100) ? time : WILD + time);
    assert_in_range(clock.now, 1999990, 2000000);
}

static void a_real_gap_is_believed_once_confirmed(void **state)
{
    (void)state;
    weir_clock clock = start();
    event(&clock, 10);
    event(&clock, 11);
    assert_int_equal(event(&clock, 5000), 11);
    assert_int_equal(event(&clock, 5001), 5001);
    assert_int_equal(clock.landing, 5000);
    assert_int_equal(event(&clock, 6000), 5001);
}

static void a_wild_time_that_confirms_a_gap_is_not_believed_itself(void **state)
{
    (void)state;
    weir_clock clock = start();
    event(&clock, 10);
    event(&clock, 5000);
    assert_int_equal(event(&clock, WILD), 5000);
    assert_int_equal(event(&clock, 5002), 5002);
}

static void a_sparse_stream_is_filed_at_its_own_times(void **state)
{
    (void)state;
    weir_clock clock = start();
    event(&clock, 0);
    event(&clock, 1000);
    for (weir_time time = 2000; time < 500000; time += 1000)
        assert_int_equal(event(&clock, time), time);
    assert_int_equal(event(&clock, WILD), 499000);
}

static void a_wild_first_time_is_taken_back(void **state)
{
    (void)state;
    weir_clock clock = start();
    event(&clock, WILD);
    event(&clock, 10);
    assert_int_equal(event(&clock, 11), 11);
    assert_int_equal(clock.settled, 11);
    assert_int_equal(clock.landing, 10);
}

static void a_horizon_in_events_still_doubts_wild_times(void **state)
{
    (void)state;
    weir_clock clock = weir_clock_start((weir_span){5, true});
    event(&clock, 0);
    assert_int_equal(event(&clock, WEIR_DAY), WEIR_DAY);
    assert_int_equal(event(&clock, WILD), WEIR_DAY);
}

static void a_watermark_holds_settled_back(void **state)
{
    (void)state;
    weir_clock clock = start();
    see(&clock, WEIR_ENTRY_WATERMARK, 20);
    event(&clock, 50);
    assert_int_equal(clock.settled, 20);
    assert_int_equal(event(&clock, 30), 30);
    assert_int_equal(event(&clock, 10), 20);
    see(&clock, WEIR_ENTRY_WATERMARK, 5);
    assert_int_equal(clock.settled, 20);
    see(&clock, WEIR_ENTRY_WATERMARK, WEIR_END_OF_TIME);
    assert_int_equal(clock.settled, 50);
}

static void ticks_move_a_clock_but_do_not_start_it(void **state)
{
    (void)state;
    weir_clock clock = start();
    assert_int_equal(see(&clock, WEIR_ENTRY_TICK, WILD), WEIR_NO_TIME);
    event(&clock, 10);
    assert_int_equal(see(&clock, WEIR_ENTRY_TICK, 9000), 9000);
    assert_int_equal(event(&clock, 11), 9000);
    assert_int_equal(event(&clock, 12), 9000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_or_timeless_event_is_filed_at_the_clock),
        cmocka_unit_test(one_wild_time_moves_nothing_even_with_its_label_and_shadow),
        cmocka_unit_test(a_producer_that_is_often_wild_never_captures_the_clock),
        cmocka_unit_test(a_real_gap_is_believed_once_confirmed),
        cmocka_unit_test(a_wild_time_that_confirms_a_gap_is_not_believed_itself),
        cmocka_unit_test(a_sparse_stream_is_filed_at_its_own_times),
        cmocka_unit_test(a_wild_first_time_is_taken_back),
        cmocka_unit_test(a_horizon_in_events_still_doubts_wild_times),
        cmocka_unit_test(a_watermark_holds_settled_back),
        cmocka_unit_test(ticks_move_a_clock_but_do_not_start_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
