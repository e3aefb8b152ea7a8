/* The parts of `weir run`. Each opens one kind of thing into a weir_run, and closes it again. */
#pragma once

#include "engine/engine.h"
#include "http/http.h"
#include "io_kafka/io_kafka.h"
#include "options.h"

typedef struct {
    weir_source **items;
    size_t count;
} weir_source_list;

typedef struct weir_kafka_wiring weir_kafka_wiring;

typedef struct {
    weir_options *options;
    weir_plan *plan;
} weir_reloaded;

typedef struct {
    const weir_options *options;
    weir_plan *plan;

    weir_strings event_topics; /* these point into the options */
    weir_strings label_topics;
    weir_strings output_topics;
    weir_kafka *kafka; /* NULL unless there are topics */
    weir_kafka_wiring *kafka_wiring;

    weir_source_list events;
    weir_source_list labels;
    weir_spill *spill;
    weir_keeper *keeper;

    weir_sink *sinks[WEIR_MAX_SINKS];
    const char *sink_names[WEIR_MAX_SINKS];
    size_t sink_count;
    weir_routes routes;

    weir_watch *watch; /* NULL unless there is --listen, or a summary to give */
    weir_http *server;
    weir_reloaded reloaded[2]; /* the newest, and the one that the engine may still hold */
} weir_run;

/* endpoints.c: the names of sources and sinks */

/* The topic of "kafka:TOPIC", or NULL for a file. */
const char *weir_topic_of(const char *name);

/* The sources of events; "-" if none was named. */
weir_strings weir_source_names(const weir_options *options);

/* The DEST of each decision, and then that of the statistics. NULL drops them. */
void weir_sink_names(const weir_options *options, const char *names[WEIR_MAX_SINKS]);

/* Refuses a sink that would write over one of `inputs`, which may hold NULLs. */
bool weir_spares(const char *sink, weir_strings inputs, weir_error *error);

/* Lists the topics, and refuses sources and sinks that cannot go together. It opens nothing. */
bool weir_run_list_endpoints(weir_run *run, weir_error *error);
void weir_run_free_endpoints(weir_run *run);

/* kafka.c */

bool weir_run_open_kafka(weir_run *run, weir_error *error);
void weir_run_close_kafka(weir_run *run);

/* Checks the topics, the group and its ledger, and commits and creates nothing. */
bool weir_run_check_kafka(const weir_run *run, weir_error *error);

/* Opens the keeper, if one is needed, of a run whose events are read by a Kafka group. */
bool weir_run_open_group(weir_run *run, const weir_lane_start *lanes, weir_join_limits limits,
                         weir_error *error);

/* listen.c */

bool weir_run_check_server(const weir_run *run, weir_error *error);
bool weir_run_open_server(weir_run *run, weir_error *error);

/* meaning.c */

/* The options that a ledger must keep for life, for ledger/meaning.h. The caller frees it. */
json_t *weir_run_meaning(const weir_run *run);

/* sources.c */

bool weir_run_open_sources(weir_run *run, weir_error *error);
void weir_run_close_sources(weir_run *run);

weir_job weir_run_job(const weir_run *run);

/* keeper.c */

bool weir_run_open_keeper(weir_run *run, weir_error *error);
void weir_run_close_keeper(weir_run *run);

/* weir_store_inspect, for the run's --state. */
bool weir_run_inspect_store(const weir_run *run, json_t **progress, weir_error *error);

/* sinks.c */

/* Changes no file unless all of them can be used. */
bool weir_run_open_sinks(weir_run *run, weir_sources events, weir_error *error);
bool weir_run_close_sinks(weir_run *run, weir_error *error);

/* Whether the outputs are those that a state's `progress` recorded. It changes none. */
bool weir_run_check_sinks(const weir_run *run, weir_sources events, const json_t *progress,
                          weir_error *error);

/* reload.c */

/* The engine's `replan`, for a weir_run. It logs the outcome. */
const weir_plan *weir_run_replan(void *context);
void weir_run_free_reloads(weir_run *run);

/* summary.c */

/* Whether a person is watching stderr. */
bool weir_summary_is_wanted(const weir_options *options);
void weir_run_summarise(const weir_run *run, weir_time elapsed);

/* signals.c */

const atomic_bool *weir_stop_flag(void);

/* From now on, SIGHUP sets the flag that this returns. */
atomic_bool *weir_catch_hangups(const weir_options *options);

/* From now on, SIGTERM and SIGINT set the flag that this returns. */
const atomic_bool *weir_catch_signals(void);
