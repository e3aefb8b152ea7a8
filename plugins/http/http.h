/* The read-only server of --listen: a dashboard, /metrics, /stats and /healthz. */
#pragma once

#include "engine/watch.h"

/* What the pages show. It outlives the server, whose threads make these calls. */
typedef struct {
    weir_watch *watch;
    weir_score_kind score_kind;
    bool (*is_healthy)(void *broker); /* may be NULL, as may the next */
    int64_t (*lag)(void *broker);
    void *broker;
} weir_http_subject;

typedef struct weir_http weir_http;

/* Whether `address` has the form [HOST:]PORT, and the server could be loaded. It binds nothing. */
bool weir_http_check(const char *address, weir_error *error);

/* Serves on threads of its own from now on, and logs where. */
weir_http *weir_http_open(const char *address, weir_http_subject subject, weir_error *error);
void weir_http_close(weir_http *http);
