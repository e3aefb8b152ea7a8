/* weir threshold: what constant costs come to. It asks the filter's own code, so the two agree. */
#include "base/number.h"
#include "commands.h"
#include "plan.h"
#include "policy/decider.h"
#include "report.h"

#include <math.h>

/* A figure that does not exist is NaN. */
typedef struct {
    double threshold;   /* on the score */
    double probability; /* the same, after the class weight and the score's scale */
    double class_weight;
    double keep_negatives;
    const char *note; /* for odd costs, or NULL */
} answer;

static const char *oddity(double gain, double loss)
{
    if (gain <= 0 && loss >= 0)
        return "flagging never pays, so every event passes: a miss costs no more than a catch "
               "(--cost-fn is at most --cost-tp)";
    if (gain >= 0 && loss <= 0)
        return "flagging always pays, so every event is flagged: a false alarm costs no more than "
               "a pass (--cost-fp is at most --cost-tn)";
    if (gain < 0)
        return "each mistake costs less than the right decision, so low scores are flagged and "
               "high ones pass; are these gains, whose signs should be turned?";
    return NULL;
}

static answer work_out(const weir_lane *lane)
{
    const weir_settings *settings = &lane->settings;
    const weir_costs costs = settings->costs;
    double gain = costs.fn - costs.tp, loss = costs.fp - costs.tn;
    const char *note = oddity(gain, loss);
    return (answer){
        .threshold = weir_policy_threshold(lane->policy, settings),
        .probability = weir_judge(settings, lane->policy, &(weir_event){.costs = costs}).threshold,
        .class_weight = note ? NAN : gain / loss,
        .keep_negatives = note ? NAN : loss / gain,
        .note = note,
    };
}

static json_t *number_or_null(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static bool print_json(const answer *found, weir_error *error)
{
    json_t *object = json_object();
    json_object_set_new(object, "threshold", number_or_null(found->threshold));
    json_object_set_new(object, "probability", number_or_null(found->probability));
    json_object_set_new(object, "class_weight", number_or_null(found->class_weight));
    json_object_set_new(object, "keep_negatives", number_or_null(found->keep_negatives));
    json_object_set_new(object, "note", found->note ? json_string(found->note) : json_null());
    return weir_report_json(object, error);
}

/* In full: rounded, a threshold would no longer be the score from which the filter flags. */
static void add_figure(weir_report *report, const char *name, double number)
{
    char digits[WEIR_NUMBER_SIZE] = "none";
    if (isfinite(number))
        weir_number_format(number, digits);
    weir_report_cell(report, "%s", name);
    weir_report_cell(report, "%s", digits);
}

static bool print_table(const answer *found, weir_error *error)
{
    weir_report report = {.alignment = "lll"};
    add_figure(&report, "threshold", found->threshold);
    if (found->note) {
        weir_report_cell(&report, "%s", found->note);
        return weir_report_print(&report, error);
    }
    weir_report_cell(&report, "flag from this score (about %.4f)", found->threshold);
    if (found->probability != found->threshold) {
        add_figure(&report, "probability", found->probability);
        weir_report_cell(&report, "which stands for this probability");
    }
    add_figure(&report, "class_weight", found->class_weight);
    weir_report_cell(&report, "or train with this weight on positives, and cut at 0.5");
    add_figure(&report, "keep_negatives", found->keep_negatives);
    weir_report_cell(&report, "or train on %s, and cut at 0.5",
                     found->keep_negatives > 1 ? "each negative this many times"
                                               : "this share of the negatives");
    return weir_report_print(&report, error);
}

static bool answer_for(const weir_options *options, const weir_lane *lane, weir_error *error)
{
    const weir_settings *settings = &lane->settings;
    if (!settings->priced)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "give what mistakes cost, as in --cost-fp 5 --cost-fn 200");
    if (!settings->constant_costs || isnan(settings->class_weight))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "%s a field, so each event has its own threshold, which weir --explain "
                         "shows; give constants here",
                         settings->constant_costs ? "--class-weight uses" : "the costs use");
    if (settings->score_kind == WEIR_SCORE_RAW)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "costs give no threshold on raw scores, which are not probabilities; weir "
                         "tune finds one from labelled history");
    answer found = work_out(lane);
    return options->json ? print_json(&found, error) : print_table(&found, error);
}

bool weir_threshold_command(const weir_options *options, weir_error *error)
{
    weir_plan *plan = weir_plan_compile(options, error);
    bool good = plan && answer_for(options, &plan->lanes[0], error);
    weir_plan_free(plan);
    return good;
}
