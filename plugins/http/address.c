#include "http/address.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* Copies the host of "HOST" or "[HOST]", either of which may have ":REST". Returns what is left. */
static const char *take_host(const char *text, char host[NI_MAXHOST])
{
    bool bracketed = text[0] == '[' && strchr(text, ']');
    size_t size = strcspn(text + bracketed, bracketed ? "]" : ":");
    snprintf(host, NI_MAXHOST, "%.*s", (int)size, text + bracketed);
    return text + size + (bracketed ? 2 : 0);
}

static bool is_port(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits <= 5 && !text[digits] && strtol(text, NULL, 10) <= UINT16_MAX;
}

bool weir_address_parse(const char *text, weir_address *address, weir_error *error)
{
    *address = (weir_address){0};
    const char *port = text;
    if (strchr(text, ':')) {
        const char *rest = take_host(text, address->host);
        port = rest[0] == ':' ? rest + 1 : "";
    }
    if (!is_port(port))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "\"%s\" is not [HOST:]PORT, such as 9464, 0.0.0.0:9464 or [::1]:9464",
                         text);
    if (!address->host[0])
        snprintf(address->host, sizeof address->host, "127.0.0.1");
    snprintf(address->port, sizeof address->port, "%s", port);
    return true;
}

/* Of a name's addresses, more clients can reach that of IPv4. */
static const struct addrinfo *choose(const struct addrinfo *found)
{
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        if (each->ai_family == AF_INET)
            return each;
    return found;
}

/* Returns false with errno set. */
static bool bind_and_listen(int fd, const struct addrinfo *where, weir_address *address)
{
    int yes = 1; /* a restart need not wait for old connections to time out */
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    socklen_t size = sizeof bound;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(fd, where->ai_addr, where->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &bound.any, &size) != 0)
        return false;
    bool is_v4 = where->ai_family == AF_INET;
    address->is_loopback = is_v4 ? ntohl(bound.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                                 : IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
    snprintf(address->port, sizeof address->port, "%d",
             ntohs(is_v4 ? bound.v4.sin_port : bound.v6.sin6_port));
    return true;
}

int weir_address_listen(weir_address *address, weir_error *error)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found;
    int failure = getaddrinfo(address->host, address->port, &hints, &found);
    if (failure) {
        weir_fail(error, WEIR_IO_FAILED, "cannot find %s: %s", address->host,
                  gai_strerror(failure));
        return -1;
    }
    const struct addrinfo *where = choose(found);
    int fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || !bind_and_listen(fd, where, address)) {
        weir_fail(error, WEIR_IO_FAILED, "cannot listen on port %s of %s: %s", address->port,
                  address->host, strerror(errno));
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

/*
 * Any web site can point its own name at 127.0.0.1, and then read what a visitor's browser finds
 * there. So loopback answers only to names that no stranger owns.
 */
bool weir_address_answers_to(const weir_address *address, const char *header)
{
    if (!address->is_loopback || !header)
        return true;
    char host[NI_MAXHOST];
    struct in6_addr number;
    take_host(header, host);
    return strcasecmp(host, "localhost") == 0 || strcasecmp(host, address->host) == 0 ||
           inet_pton(AF_INET, host, &number) == 1 || inet_pton(AF_INET6, host, &number) == 1;
}
