#include "http/metrics.h"
#include "unit.h"

#include <math.h>

static const char stats_text[] =
    "{\"pending\": 7, \"last_label\": null, \"labels\": {\"matched\": 3},"
    " \"policy\": {\"state\": \"holding\"},"
    " \"windows\": {\"1h\": {\"known\": {\"cost\": 2.5, \"recall\": null},"
    "                      \"estimated\": {\"cost\": 4, \"recall\": 0.5}}},"
    " \"segments\": {\"a\\\"} 1\\n\\\\<b>\": {\"events\": 9}}}";

static weir_buffer page;

static const char *write_page(const weir_pulse *pulse, const char *text)
{
    json_t *stats = text ? json_loads(text, 0, NULL) : NULL;
    page.size = 0;
    weir_metrics_write(pulse, stats, WEIR_SCORE_PROBABILITY, &page);
    json_decref(stats);
    return weir_buffer_string(&page);
}

static void figures_come_from_the_stats(void **state)
{
    (void)state;
    const char *text = write_page(&(weir_pulse){0}, stats_text);
    assert_non_null(strstr(text, "# TYPE weir_window_cost gauge\n"
                                 "weir_window_cost{window=\"1h\",kind=\"known\"} 2.5\n"
                                 "weir_window_cost{window=\"1h\",kind=\"estimated\"} 4\n"));
    assert_non_null(strstr(text, "\nweir_labels_total{result=\"matched\"} 3\n"));
    assert_non_null(strstr(text, "\nweir_pending_events 7\n"));
    assert_non_null(strstr(text, "\nweir_policy_holding 1\n"));
}

static void what_is_undefined_has_no_sample(void **state)
{
    (void)state;
    const char *text = write_page(&(weir_pulse){.meter.lag = {NAN}}, stats_text);
    assert_null(strstr(text, "weir_window_recall{window=\"1h\",kind=\"known\"}"));
    assert_null(strstr(text, "weir_last_label"));
    assert_null(strstr(text, "weir_source_lag"));
}

static void a_segment_stays_text(void **state)
{
    (void)state;
    assert_non_null(strstr(write_page(&(weir_pulse){0}, stats_text),
                           "\nweir_segment_events{segment=\"a\\\"} 1\\n\\\\<b>\"} 9\n"));
}

static void only_the_learner_has_figures(void **state)
{
    (void)state;
    weir_pulse pulse = {.meter.decisions[WEIR_FLAG] = 2, .follows = true};
    const char *text = write_page(&pulse, stats_text);
    assert_non_null(strstr(text, "\nweir_decisions_total{decision=\"flag\"} 2\n"));
    assert_null(strstr(text, "weir_pending_events"));
    assert_null(strstr(write_page(&(weir_pulse){0}, NULL), "weir_policy_holding"));
}

static void buckets_add_up(void **state)
{
    (void)state;
    weir_pulse pulse = {.meter.scores = {[0] = 1, [10] = 2, [WEIR_SCORE_BUCKETS] = 0.75}};
    const char *text = write_page(&pulse, NULL);
    assert_non_null(strstr(text, "{le=\"0.3\"} 1\nweir_score_bucket{le=\"0.5\"} 3\n"));
    assert_non_null(strstr(text, "{le=\"+Inf\"} 3\nweir_score_sum 0.75\nweir_score_count 3\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_come_from_the_stats),
        cmocka_unit_test(what_is_undefined_has_no_sample),
        cmocka_unit_test(a_segment_stays_text),
        cmocka_unit_test(only_the_learner_has_figures),
        cmocka_unit_test(buckets_add_up),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    weir_buffer_free(&page);
    return failed;
}
