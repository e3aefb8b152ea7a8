/* weir check: finds what would stop or spoil a run, without being one. */
#include "base/log.h"
#include "check/steps.h"
#include "commands.h"
#include "io_file/io_file.h"
#include "plan.h"

static bool check_kafka(weir_run *run, weir_error *error)
{
    if (weir_run_open_kafka(run, error) && weir_run_check_kafka(run, error))
        return true;
    weir_run_close_kafka(run); /* so that no later step waits for it again */
    return false;
}

static bool check_outputs(weir_run *run, weir_error *error)
{
    const char *names[WEIR_MAX_SINKS];
    weir_sink_names(run->options, names);
    for (size_t i = 0; i < WEIR_MAX_SINKS; i++)
        if (names[i] && !weir_topic_of(names[i]) &&
            !weir_file_is_writable(names[i], run->options->state, error))
            return false;
    return true;
}

static bool check_server(weir_run *run, weir_error *error)
{
    return weir_run_check_server(run, error);
}

/* Each step is taken whatever the others found, so that one check shows every mistake. */
static bool check_all(weir_run *run, weir_error *error)
{
    static bool (*const steps[])(weir_run *, weir_error *) = {
        check_kafka,   weir_check_events, weir_check_labels,
        check_outputs, weir_check_state,  check_server,
        NULL};
    weir_status gravest = WEIR_OK;
    for (size_t i = 0; steps[i]; i++) {
        if (steps[i](run, error))
            continue;
        weir_log(WEIR_LOG_ERROR, "%s", error->message);
        gravest = error->status > gravest ? error->status : gravest;
    }
    if (gravest == WEIR_OK)
        weir_log(WEIR_LOG_INFO, "the check found nothing wrong");
    *error = (weir_error){.status = gravest};
    return gravest == WEIR_OK;
}

bool weir_check_command(const weir_options *options, weir_error *error)
{
    weir_run run = {.options = options, .plan = weir_plan_compile(options, error)};
    bool fine = run.plan && weir_run_list_endpoints(&run, error) && check_all(&run, error);
    weir_run_close_kafka(&run);
    weir_run_free_endpoints(&run);
    weir_plan_free(run.plan);
    return fine;
}
