/*
 * Each connection has a thread, which reads the watch and nothing else of the engine's:
 *
 *   engine -> watch <- pages.c <- a connection's thread <-> client
 *
 * So a client that stalls holds up neither a decision nor another client, at the price of a small
 * stack for each.
 *
 * libmicrohttpd is loaded when it is first needed. It brings GnuTLS and seven more libraries, and
 * linking them would make every start of weir half as long again.
 */
#include "base/log.h"
#include "base/memory.h"
#include "http/address.h"
#include "http/pages.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <stdlib.h>

#define LIBRARY "libmicrohttpd.so.12"
#define MOST_CONNECTIONS 256U
#define MOST_FROM_ONE_ADDRESS 128U
#define IDLE_SECONDS 10U
#define STACK_SIZE ((size_t)512 * 1024)

#define CALLS(X)                                                                                   \
    X(start_daemon)                                                                                \
    X(stop_daemon)                                                                                 \
    X(lookup_connection_value)                                                                     \
    X(create_response_from_buffer)                                                                 \
    X(add_response_header)                                                                         \
    X(queue_response)                                                                              \
    X(destroy_response)

typedef struct {
#define DECLARE(name) __typeof__(MHD_##name) *(name);
    CALLS(DECLARE)
} library;

struct weir_http {
    library mhd;
    struct MHD_Daemon *daemon;
    weir_address address;
    weir_http_subject subject;
};

static const char *const headers[][2] = {
    {"Allow", "GET, HEAD"},
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
};

static bool load(library *mhd, weir_error *error)
{
    void *handle = dlopen(LIBRARY, RTLD_NOW);
#define FIND(name) &&(mhd->name = dlsym(handle, "MHD_" #name)) != NULL
    return (handle CALLS(FIND)) || weir_fail(error, WEIR_IO_FAILED, "%s", dlerror());
}

static enum MHD_Result send_reply(const library *mhd, struct MHD_Connection *connection,
                                  weir_reply reply)
{
    struct MHD_Response *response = weir_must(
        mhd->create_response_from_buffer(reply.body.size, reply.body.data, MHD_RESPMEM_MUST_COPY));
    weir_buffer_free(&reply.body);
    mhd->add_response_header(response, "Content-Type", reply.type);
    for (size_t i = 0; i < WEIR_COUNT(headers); i++)
        mhd->add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = mhd->queue_response(connection, reply.status, response);
    mhd->destroy_response(response);
    return result;
}

static weir_reply reply_to(const weir_http *http, const char *method, const char *host,
                           const char *path)
{
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return weir_plain_reply(MHD_HTTP_METHOD_NOT_ALLOWED, "weir's pages are read-only");
    if (!weir_address_answers_to(&http->address, host))
        return weir_plain_reply(MHD_HTTP_FORBIDDEN,
                                "on loopback, the Host header must be localhost, an IP address or "
                                "the host that --listen names");
    return weir_page(&http->subject, path);
}

/* It answers as soon as the headers are in, so no body is ever read and the connection closes. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, /* NOLINT(readability-non-const-parameter) */
                              void **request)
{
    (void)version, (void)body, (void)body_size, (void)request;
    const weir_http *http = context;
    const char *host = http->mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    return send_reply(&http->mhd, connection, reply_to(http, method, host, path));
}

static bool start(weir_http *http, weir_error *error)
{
    int fd = weir_address_listen(&http->address, error);
    if (fd < 0)
        return false;
    http->daemon = http->mhd.start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        answer, http, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, MOST_FROM_ONE_ADDRESS, MHD_OPTION_CONNECTION_TIMEOUT,
        IDLE_SECONDS, MHD_OPTION_THREAD_STACK_SIZE, STACK_SIZE, MHD_OPTION_END);
    return http->daemon || weir_fail(error, WEIR_IO_FAILED, "cannot start the server");
}

bool weir_http_check(const char *address, weir_error *error)
{
    weir_address parsed;
    library mhd;
    return weir_address_parse(address, &parsed, error) && load(&mhd, error);
}

weir_http *weir_http_open(const char *address, weir_http_subject subject, weir_error *error)
{
    weir_http *http = weir_alloc(1, sizeof *http);
    http->subject = subject;
    if (!weir_address_parse(address, &http->address, error) || !load(&http->mhd, error) ||
        !start(http, error)) {
        free(http);
        return NULL;
    }
    bool is_v6 = strchr(http->address.host, ':');
    weir_log(WEIR_LOG_INFO, "listening on http://%s%s%s:%s/", is_v6 ? "[" : "", http->address.host,
             is_v6 ? "]" : "", http->address.port);
    return http;
}

void weir_http_close(weir_http *http)
{
    if (http)
        http->mhd.stop_daemon(http->daemon);
    free(http);
}
