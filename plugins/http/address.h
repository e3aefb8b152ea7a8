/* Where the server listens, and under which names it answers. */
#pragma once

#include "base/error.h"

#include <netdb.h>

typedef struct {
    char host[NI_MAXHOST]; /* as the user named it, without brackets */
    char port[NI_MAXSERV];
    bool is_loopback; /* known once it is bound */
} weir_address;

/* Reads [HOST:]PORT. */
bool weir_address_parse(const char *text, weir_address *address, weir_error *error);

/* Returns a listening socket, or -1. Port 0 becomes the one that was given. */
int weir_address_listen(weir_address *address, weir_error *error);

/* Whether a request with this Host header, which may be NULL, is meant for this address. */
bool weir_address_answers_to(const weir_address *address, const char *header);
