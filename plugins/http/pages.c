#include "http/pages.h"

#include "base/memory.h"
#include "http/metrics.h"
#include "web/assets.h"

#include <microhttpd.h>
#include <stdlib.h>

/* The engine beats several times a second, on idle input too. */
#define LONGEST_SILENCE (5 * WEIR_SECOND)

#define TEXT(kind) "text/" kind "; charset=utf-8"

extern const weir_text weir_asset_dashboard_html;
extern const weir_text weir_asset_dashboard_css;
extern const weir_text weir_asset_dashboard_js;
extern const weir_text weir_asset_figures_js;
extern const weir_text weir_asset_plots_js;
extern const weir_text weir_asset_tables_js;
extern const weir_text weir_asset_verdicts_js;

weir_reply weir_plain_reply(unsigned status, const char *line)
{
    weir_reply reply = {.status = status, .type = TEXT("plain")};
    weir_buffer_printf(&reply.body, "%s\n", line);
    return reply;
}

/* Takes over `json`. */
static weir_reply json_reply(json_t *json, size_t digits)
{
    char *text = weir_must(json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(digits)));
    weir_reply reply = weir_plain_reply(MHD_HTTP_OK, text);
    reply.type = "application/json";
    free(text);
    json_decref(json);
    return reply;
}

/* Why weir cannot decide and deliver, or NULL if it can. */
static const char *trouble(const weir_http_subject *subject)
{
    weir_time beat = weir_watch_pulse(subject->watch).beat;
    if (subject->is_healthy && !subject->is_healthy(subject->broker))
        return "no broker answers, or commits keep failing";
    if (!beat)
        return "weir is still starting";
    if (weir_steady_clock() - beat > LONGEST_SILENCE)
        return "decisions have stalled: an output or the state may be blocked";
    return NULL;
}

static weir_reply health_page(const weir_http_subject *subject)
{
    const char *why = trouble(subject);
    return weir_plain_reply(why ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK, why ? why : "ok");
}

static weir_reply metrics_page(const weir_http_subject *subject)
{
    weir_reply reply = {.status = MHD_HTTP_OK, .type = WEIR_METRICS_TYPE};
    json_t *stats = weir_watch_view(subject->watch, WEIR_VIEW_STATS);
    weir_pulse pulse = weir_watch_pulse(subject->watch);
    if (subject->lag)
        pulse.meter.lag[0] = (double)subject->lag(subject->broker);
    weir_metrics_write(&pulse, stats, subject->score_kind, &reply.body);
    json_decref(stats);
    return reply;
}

static weir_reply stats_page(const weir_http_subject *subject)
{
    json_t *stats = weir_watch_view(subject->watch, WEIR_VIEW_STATS);
    return stats ? json_reply(stats, 15)
                 : weir_plain_reply(MHD_HTTP_SERVICE_UNAVAILABLE, "there are no figures yet");
}

/* All that the dashboard shows, from one moment. */
static weir_reply dashboard_data(const weir_http_subject *subject)
{
    json_t *view = weir_watch_view(subject->watch, WEIR_VIEW_DETAILS);
    json_t *lag = subject->lag ? json_integer(subject->lag(subject->broker)) : NULL;
    json_t *data =
        json_pack("{sO? sO? ss? sb so?}", "stats", json_object_get(view, "stats"), "details",
                  json_object_get(view, "details"), "trouble", trouble(subject), "follows",
                  weir_watch_pulse(subject->watch).follows, "lag", lag);
    json_decref(view);
    return json_reply(weir_must(data), 12);
}

static const struct {
    const char *path;
    weir_reply (*make)(const weir_http_subject *subject);
} live_pages[] = {
    {"/healthz", health_page},
    {"/metrics", metrics_page},
    {"/stats", stats_page},
    {"/dashboard.json", dashboard_data},
};

static const struct {
    const char *path;
    const char *type;
    const weir_text *text;
} files[] = {
    {"/", TEXT("html"), &weir_asset_dashboard_html},
    {"/dashboard.css", TEXT("css"), &weir_asset_dashboard_css},
    {"/dashboard.js", TEXT("javascript"), &weir_asset_dashboard_js},
    {"/figures.js", TEXT("javascript"), &weir_asset_figures_js},
    {"/plots.js", TEXT("javascript"), &weir_asset_plots_js},
    {"/tables.js", TEXT("javascript"), &weir_asset_tables_js},
    {"/verdicts.js", TEXT("javascript"), &weir_asset_verdicts_js},
    {"/charts.css", TEXT("css"), &weir_asset_charts_css},
    {"/charts.js", TEXT("javascript"), &weir_asset_charts_js},
};

weir_reply weir_page(const weir_http_subject *subject, const char *path)
{
    for (size_t i = 0; i < WEIR_COUNT(live_pages); i++)
        if (strcmp(path, live_pages[i].path) == 0)
            return live_pages[i].make(subject);
    for (size_t i = 0; i < WEIR_COUNT(files); i++)
        if (strcmp(path, files[i].path) == 0) {
            weir_reply reply = {.status = MHD_HTTP_OK, .type = files[i].type};
            weir_buffer_add(&reply.body, *files[i].text);
            return reply;
        }
    return weir_plain_reply(MHD_HTTP_NOT_FOUND, "weir serves /, /metrics, /stats and /healthz");
}
