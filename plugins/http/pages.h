/* What each path answers. Any thread may call. */
#pragma once

#include "http/http.h"

typedef struct {
    unsigned status;
    const char *type;
    weir_buffer body; /* the caller frees it */
} weir_reply;

weir_reply weir_page(const weir_http_subject *subject, const char *path);

/* A status, and a line of plain text. */
weir_reply weir_plain_reply(unsigned status, const char *line);
