#include "run/run.h"

#include "base/memory.h"

json_t *weir_run_meaning(const weir_run *run)
{
    static const char *const kinds[] = {"probability", "logit", "raw"};
    const weir_options *options = run->options;
    const weir_settings *settings = &run->plan->lanes[0].settings;
    const char *horizon = settings->horizon.in_events ? "a count of events" : "a duration";
    return weir_must(json_pack("{s:s, s:s, s:s, s:s, s:s, s:s*, s:s*, s:s*}", "id-field",
                               options->id_field, "time-field", options->time_field, "score-field",
                               options->score_field, "score-kind", kinds[settings->score_kind],
                               "class-weight", options->class_weight, "segment", options->segment,
                               "model-field", options->model_field, "horizon",
                               settings->join ? horizon : NULL));
}
