#include "plan.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "checks.h"
#include "shadow.h"

#include <math.h>

static const char *const note_keys[WEIR_NOTE_COUNT] = {
    [WEIR_NOTE_PROBABILITY] = "weir_probability",
    [WEIR_NOTE_THRESHOLD] = "weir_threshold",
    [WEIR_NOTE_COST_FLAG] = "weir_cost_flag",
    [WEIR_NOTE_COST_PASS] = "weir_cost_pass",
    [WEIR_NOTE_POLICY] = "weir_policy",
    [WEIR_NOTE_REASON] = "weir_reason",
    [WEIR_NOTE_PROPENSITY] = "weir_propensity",
    [WEIR_NOTE_ERROR] = "weir_error",
    [WEIR_NOTE_RAW] = "weir_raw",
};

#define EXPLAINING_NOTES                                                                           \
    (1U << WEIR_NOTE_PROBABILITY | 1U << WEIR_NOTE_THRESHOLD | 1U << WEIR_NOTE_COST_FLAG |         \
     1U << WEIR_NOTE_COST_PASS | 1U << WEIR_NOTE_POLICY | 1U << WEIR_NOTE_REASON)

/* `path` is NULL for a field that the run has no use for. */
static bool add_field(weir_fields *fields, const char *option, const char *path, int *slot,
                      weir_error *error)
{
    *slot = WEIR_NO_SLOT;
    return !path || weir_fields_add(fields, weir_text_of(path), false, slot, error) ||
           weir_fail_in(error, "%s", option);
}

static bool compile_costs(weir_lane *lane, const weir_options *options, weir_fields *fields,
                          weir_error *error)
{
    weir_settings *settings = &lane->settings;
    const struct {
        const char *option, *source;
        double *constant;
    } cells[WEIR_COST_COUNT] = {
        [WEIR_COST_FP] = {"--cost-fp", options->cost_fp, &settings->costs.fp},
        [WEIR_COST_FN] = {"--cost-fn", options->cost_fn, &settings->costs.fn},
        [WEIR_COST_TP] = {"--cost-tp", options->cost_tp, &settings->costs.tp},
        [WEIR_COST_TN] = {"--cost-tn", options->cost_tn, &settings->costs.tn},
    };
    settings->priced = settings->constant_costs = options->cost_fp != NULL;
    for (size_t cell = 0; cell < WEIR_COST_COUNT; cell++) {
        const char *source = cells[cell].source ? cells[cell].source : "0";
        if (!(lane->costs[cell] = weir_expr_compile(source, options->tables, fields, error)))
            return weir_fail_in(error, "%s", cells[cell].option);
        settings->constant_costs &= weir_expr_constant(lane->costs[cell], cells[cell].constant);
    }
    return true;
}

static bool compile_class_weight(weir_lane *lane, const weir_options *options, weir_fields *fields,
                                 weir_error *error)
{
    lane->class_weight = weir_expr_compile(options->class_weight, options->tables, fields, error);
    if (!lane->class_weight)
        return weir_fail_in(error, "--class-weight");
    if (!weir_expr_constant(lane->class_weight, &lane->settings.class_weight))
        lane->settings.class_weight = NAN;
    return true;
}

static void add_window(weir_settings *settings, weir_span span)
{
    weir_window_setting window = {.span = span};
    weir_span_format(span, window.name);
    for (size_t i = 0; i < settings->window_count; i++)
        if (strcmp(settings->windows[i].name, window.name) == 0)
            return;
    settings->windows[settings->window_count++] = window;
}

static void set_windows(weir_settings *settings, const weir_options *options)
{
    memcpy(settings->windows, options->windows.items, sizeof settings->windows);
    settings->window_count = options->windows.count;
    if (settings->window_count)
        return;
    add_window(settings, (weir_span){.length = WEIR_HOUR});
    add_window(settings, (weir_span){.length = WEIR_DAY});
    add_window(settings, (weir_span){.length = 30 * WEIR_DAY});
    add_window(settings, (weir_span){2 * options->horizon.length, options->horizon.in_events});
}

static weir_span retune_window_of(const weir_options *options)
{
    const weir_span month = {.length = 30 * WEIR_DAY};
    if (options->retune_window.length)
        return options->retune_window;
    return options->horizon.in_events || options->horizon.length < month.length ? month
                                                                                : options->horizon;
}

static weir_settings settings_of(const weir_options *options)
{
    weir_settings settings = {
        .score_kind = (weir_score_kind)options->score_kind,
        .threshold = options->threshold,
        .budget = options->budget,
        .explore = isnan(options->explore) ? 0 : options->explore,
        .explore_max_cost = options->explore_max_cost,
        .explore_key = options->explore_key ? weir_id_of(weir_text_of(options->explore_key)) : 0,
        .segmented = options->segment != NULL,
        .by_model = options->model_field != NULL,
        .join = options->labels.count || WEIR_GIVEN(options, horizon) || options->retune.length,
        .horizon = options->horizon,
        .unlabelled = (weir_silence)options->unlabelled,
        .label_delay = options->label_delay,
        .retune = options->retune,
        .retune_window = retune_window_of(options),
        .tuner = (weir_tuner)options->tuner,
        .goal = {(weir_objective)options->objective, options->min_recall, options->min_precision},
    };
    set_windows(&settings, options);
    return settings;
}

static bool add_lane(weir_plan *plan, const weir_options *options, weir_error *error)
{
    weir_lane *lane = &plan->lanes[plan->lane_count++];
    weir_fields *fields = &plan->events.shape.fields;
    lane->settings = settings_of(options);
    lane->policy =
        options->policy ? weir_policy_from_json(options->policy, error) : weir_policy_new();
    if (!lane->policy ||
        !add_field(fields, "--score-field", options->score_field, &lane->score_slot, error))
        return false;
    lane->settings.start = weir_start_hash(lane->policy, options->threshold);
    fields->items[lane->score_slot].numeric = true;
    return compile_costs(lane, options, fields, error) &&
           compile_class_weight(lane, options, fields, error) &&
           add_field(fields, "--segment", options->segment, &lane->segment_slot, error) &&
           add_field(fields, "--model-field", options->model_field, &lane->model_slot, error) &&
           weir_check_lane(options, lane, error);
}

static bool check_shadow_name(const weir_plan *plan, weir_text name, weir_error *error)
{
    if (plan->lane_count == WEIR_MAX_LANES)
        return weir_fail(error, WEIR_BAD_USAGE, "at most %d shadows are allowed",
                         WEIR_MAX_LANES - 1);
    if (name.size >= WEIR_LANE_NAME_SIZE || name.data[0] == '-')
        return weir_fail(error, WEIR_BAD_USAGE,
                         "expected NAME:OPTIONS, with a name of under %d bytes",
                         WEIR_LANE_NAME_SIZE);
    for (size_t at = 0, size; at < name.size; at += size)
        if (!(size = weir_utf8_length((weir_text){name.data + at, name.size - at})))
            return weir_fail(error, WEIR_BAD_USAGE, "the name is not UTF-8");
    for (size_t i = 1; i < plan->lane_count; i++)
        if (weir_text_equal(name, weir_text_of(plan->lanes[i].settings.name)))
            return weir_fail(error, WEIR_BAD_USAGE, "another shadow has this name");
    return true;
}

static bool add_shadow(weir_plan *plan, const weir_options *run, const char *spec,
                       weir_error *error)
{
    weir_text name = {spec, strcspn(spec, ":")};
    weir_options *options = NULL;
    bool good = check_shadow_name(plan, name, error) &&
                (options = weir_shadow_options(run, spec + name.size + 1, error)) &&
                add_lane(plan, options, error);
    weir_options_free(options);
    if (!good)
        return weir_fail_in(error, "--shadow %s",
                            weir_utf8_excerpt(name, (char[WEIR_EXCERPT_SIZE]){0}));
    memcpy(plan->lanes[plan->lane_count - 1].settings.name, name.data, name.size);
    return true;
}

static bool add_lanes(weir_plan *plan, const weir_options *options, weir_error *error)
{
    if (!add_lane(plan, options, error))
        return false;
    for (size_t i = 0; i < options->shadows.count; i++)
        if (!add_shadow(plan, options, options->shadows.items[i], error))
            return false;
    /* Labels are for every lane, so if one needs the join, all have it. */
    bool join = false;
    for (size_t i = 0; i < plan->lane_count; i++)
        join |= plan->lanes[i].settings.join;
    for (size_t i = 0; i < plan->lane_count; i++)
        plan->lanes[i].settings.join = join;
    return true;
}

static void set_notes(weir_shape *shape, const weir_options *options)
{
    memcpy(shape->note_keys, note_keys, sizeof note_keys);
    shape->note_keys[WEIR_NOTE_DECISION] = options->decision_field;
    shape->explain = options->explain;
    shape->notes = 1U << WEIR_NOTE_DECISION | (options->explain ? EXPLAINING_NOTES : 0) |
                   (options->explore > 0 ? 1U << WEIR_NOTE_PROPENSITY : 0);
}

static void mark_fields(weir_schema *schema, const weir_options *options)
{
    if (schema->id_slot != WEIR_NO_SLOT)
        schema->shape.id_slots = UINT64_C(1) << schema->id_slot;
    if (schema->time_slot != WEIR_NO_SLOT && !options->epoch_times)
        schema->shape.time_slots = UINT64_C(1) << schema->time_slot;
}

static bool shape_events(weir_plan *plan, const weir_options *options, weir_error *error)
{
    const weir_settings *settings = &plan->lanes[0].settings;
    bool ids = settings->join || settings->explore > 0;
    bool times = plan->keeps_ledger;
    for (size_t i = 0; i < plan->lane_count; i++) {
        const weir_allowance *budget = &plan->lanes[i].settings.budget;
        times |= budget->share > 0 || budget->count > 0;
    }
    weir_schema *events = &plan->events;
    weir_fields *fields = &events->shape.fields;
    events->shape.key_slot = plan->lanes[0].score_slot;
    events->shape.key_option = "--score-field";
    events->expects_time = times && WEIR_GIVEN(options, time_field);
    set_notes(&events->shape, options);
    bool good =
        add_field(fields, "--id-field", ids ? options->id_field : NULL, &events->id_slot, error) &&
        add_field(fields, "--time-field", times ? options->time_field : NULL, &events->time_slot,
                  error) &&
        add_field(fields, "--label-field", plan->keeps_ledger ? options->label_field : NULL,
                  &events->label_slot, error);
    if (good)
        mark_fields(events, options);
    return good;
}

static bool shape_labels(weir_plan *plan, const weir_options *options, weir_error *error)
{
    const char *id = NULL, *time = NULL, *label = NULL;
    if (options->labels.count) {
        id = options->labels_id_field ? options->labels_id_field : options->id_field;
        time = options->labels_time_field ? options->labels_time_field : options->time_field;
        label = options->label_field;
    }
    weir_schema *labels = &plan->labels;
    weir_fields *fields = &labels->shape.fields;
    set_notes(&labels->shape, options);
    labels->shape.notes = 0;
    labels->expects_time = time && options->labels_time_field;
    labels->shape.key_option = "--labels-id-field";
    bool good = add_field(fields, "--labels-id-field", id, &labels->id_slot, error) &&
                add_field(fields, "--labels-time-field", time, &labels->time_slot, error) &&
                add_field(fields, "--label-field", label, &labels->label_slot, error);
    labels->shape.key_slot = labels->id_slot;
    if (good)
        mark_fields(labels, options);
    return good;
}

static bool set_words(weir_plan *plan, const weir_options *options, weir_error *error)
{
    if (!(plan->words = weir_label_words_new(options->positive, options->negative, error)))
        return false;
    if (!options->labels_value)
        return true;
    weir_value word = {.type = WEIR_STRING, .text = weir_text_of(options->labels_value)};
    plan->labels_value = weir_label_of(plan->words, &word);
    return plan->labels_value == WEIR_POSITIVE || plan->labels_value == WEIR_NEGATIVE ||
           weir_fail(error, WEIR_BAD_USAGE,
                     "--labels-value %s is in neither --positive (%s) nor --negative (%s)",
                     options->labels_value, options->positive, options->negative);
}

static bool fill(weir_plan *plan, const weir_options *options, weir_error *error)
{
    if (!add_lanes(plan, options, error))
        return false;
    plan->on_error = (weir_on_error)options->on_error;
    plan->keeps_ledger =
        plan->lanes[0].settings.join || options->stats || options->state || options->listen;
    return set_words(plan, options, error) && shape_events(plan, options, error) &&
           shape_labels(plan, options, error) && weir_check_run(options, plan, error);
}

weir_plan *weir_plan_compile(const weir_options *options, weir_error *error)
{
    weir_plan *plan = weir_alloc(1, sizeof *plan);
    if (fill(plan, options, error))
        return plan;
    weir_plan_free(plan);
    return NULL;
}
