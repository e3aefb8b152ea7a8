#include "history/page.h"

#include "base/memory.h"
#include "files.h"
#include "options/layer.h"
#include "web/assets.h"

#include <math.h>
#include <stdlib.h>

extern const weir_text weir_asset_report_html;
extern const weir_text weir_asset_report_js;

/* Only those that were given, and no secret. */
static json_t *options_json(const weir_options *options)
{
    json_t *json = json_array();
    WEIR_EACH_OPTION (option) {
        const weir_strings *words = &options->given[weir_option_id_of(option)].words;
        for (size_t i = 0; i < words->count && !(option->traits & SECRET); i++)
            json_array_append_new(json,
                                  json_pack("[so]", option->name, weir_text_json(words->items[i])));
    }
    return json;
}

static json_t *data_json(const weir_study *study, json_t *findings, json_t *plots)
{
    const weir_options *options = study->options;
    const weir_settings *settings = &study->plan->lanes[0].settings;
    json_t *sources = json_array();
    for (size_t i = 0; i < options->operands.count; i++)
        json_array_append_new(sources, weir_text_json(options->operands.items[i]));
    const char *kind = isnan(settings->class_weight)
                           ? "corrected"
                           : (const char *[]){"probability", "logit", "raw"}[settings->score_kind];
    return json_pack("{ss ss so so ss sb sO so}", "command",
                     weir_command_table[options->command].name, "version", WEIR_VERSION, "sources",
                     sources, "options", options_json(options), "kind", kind, "constantCosts",
                     settings->constant_costs || !settings->priced, "findings", findings, "plots",
                     plots);
}

/* With no "<" in it, no text of the user's can end the element that holds it. */
static void add_data(weir_buffer *page, const json_t *data)
{
    char *text = weir_must(json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(12)));
    for (const char *c = text; *c; c++)
        weir_buffer_add(page, *c == '<' ? WEIR_TEXT("\\u003c") : (weir_text){c, 1});
    free(text);
}

bool weir_write_page(const weir_study *study, json_t *findings, json_t *plots, weir_error *error)
{
    json_t *data = data_json(study, findings, plots);
    weir_buffer page = {0};
    weir_buffer_add(&page, weir_asset_report_html);
    weir_buffer_printf(&page, "<style>\n%.*s</style>\n", WEIR_TEXT_ARGS(weir_asset_charts_css));
    weir_buffer_printf(&page, "<script id=\"data\" type=\"application/json\">");
    add_data(&page, data);
    weir_buffer_printf(&page, "</script>\n<script>\n%.*s%.*s</script>\n",
                       WEIR_TEXT_ARGS(weir_asset_charts_js), WEIR_TEXT_ARGS(weir_asset_report_js));
    bool good = weir_replace_file(study->options->report, weir_buffer_text(&page), error);
    weir_buffer_free(&page);
    json_decref(data);
    return good;
}
