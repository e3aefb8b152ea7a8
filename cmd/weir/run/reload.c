#include "run/run.h"

#include "base/log.h"
#include "plan.h"

static void free_reloaded(weir_reloaded *reloaded)
{
    weir_plan_free(reloaded->plan);
    weir_options_free(reloaded->options);
}

static bool read_anew(const weir_run *run, weir_reloaded *fresh, weir_error *error)
{
    if (!(fresh->options = weir_options_reload(run->options, error)) ||
        !(fresh->plan = weir_plan_compile(fresh->options, error)))
        return false;
    return fresh->plan->lanes[0].settings.join == run->plan->lanes[0].settings.join ||
           weir_fail(error, WEIR_BAD_USAGE,
                     "this --shadow turns the join on or off, which needs a restart");
}

const weir_plan *weir_run_replan(void *context)
{
    weir_run *run = context;
    weir_reloaded fresh = {0};
    weir_error error;
    if (!read_anew(run, &fresh, &error)) {
        weir_log(WEIR_LOG_ERROR, "reload refused, and nothing has changed: %s", error.message);
        free_reloaded(&fresh);
        return NULL;
    }
    free_reloaded(&run->reloaded[1]);
    run->reloaded[1] = run->reloaded[0];
    run->reloaded[0] = fresh;
    weir_log(WEIR_LOG_INFO, "reloaded %s", run->options->config ? run->options->config : "options");
    return fresh.plan;
}

void weir_run_free_reloads(weir_run *run)
{
    free_reloaded(&run->reloaded[0]);
    free_reloaded(&run->reloaded[1]);
}
