/* weir run: the filter. */
#include "run/run.h"
#include "commands.h"
#include "plan.h"

/* Outputs are opened last, so that no other mistake costs the user a file. */
static bool filter(weir_run *run, weir_engine **engine, weir_error *error)
{
    weir_time start = weir_steady_clock();
    weir_controls controls = {
        .reload = weir_catch_hangups(run->options), .replan = weir_run_replan, .context = run};
    bool summary = weir_summary_is_wanted(run->options);
    if (summary || run->options->listen)
        run->watch = weir_watch_new();
    if (!weir_run_check_server(run, error) || !weir_run_open_kafka(run, error) ||
        !weir_run_open_server(run, error) || !weir_run_open_sources(run, error) ||
        !weir_run_open_keeper(run, error))
        return false;
    weir_job job = weir_run_job(run);
    *engine = weir_engine_new(&job, error);
    if (!*engine || !weir_run_open_sinks(run, job.events, error))
        return false;

    controls.stop = weir_catch_signals();
    bool fine = weir_engine_run(*engine, run->routes, controls, error);
    if (summary && (fine || error->status == WEIR_BAD_RECORD))
        weir_run_summarise(run, weir_steady_clock() - start);
    return fine;
}

bool weir_run_command(const weir_options *options, weir_error *error)
{
    weir_run run = {.options = options, .plan = weir_plan_compile(options, error)};
    weir_engine *engine = NULL;
    bool fine = run.plan && weir_run_list_endpoints(&run, error) && filter(&run, &engine, error);

    weir_http_close(run.server);
    /* The keeper's thread and a source's last commit may still call the engine and the sinks. */
    weir_run_close_keeper(&run);
    if (engine)
        weir_engine_halt(engine);
    weir_run_close_sources(&run);
    weir_error closing;
    if (!weir_run_close_sinks(&run, &closing) && (fine || error->status == WEIR_BAD_RECORD)) {
        *error = closing;
        fine = false;
    }
    weir_engine_free(engine);
    weir_run_close_kafka(&run);
    weir_watch_free(run.watch);
    weir_run_free_reloads(&run);
    weir_plan_free(run.plan);
    weir_run_free_endpoints(&run);
    return fine;
}
