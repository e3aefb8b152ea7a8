#include "run/run.h"

static bool is_healthy(void *kafka)
{
    return weir_kafka_healthy(kafka);
}

static int64_t lag(void *kafka)
{
    return weir_kafka_lag(kafka);
}

bool weir_run_check_server(const weir_run *run, weir_error *error)
{
    return !run->options->listen || weir_http_check(run->options->listen, error) ||
           weir_fail_in(error, "--listen");
}

bool weir_run_open_server(weir_run *run, weir_error *error)
{
    if (!run->options->listen)
        return true;
    weir_http_subject subject = {
        .watch = run->watch,
        .score_kind = run->plan->lanes[0].settings.score_kind,
        .is_healthy = run->kafka ? is_healthy : NULL,
        .lag = run->event_topics.count ? lag : NULL,
        .broker = run->kafka,
    };
    run->server = weir_http_open(run->options->listen, subject, error);
    return run->server || weir_fail_in(error, "--listen");
}
