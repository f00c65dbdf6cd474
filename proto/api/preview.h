/*
 * The names of previews. A base such as http://localhost:7420 gives port 3000 of the session
 * ses_abc the origin http://3000-ses-abc.localhost:7420.
 */
#pragma once

#include "common/base/arena.h"

/* How many a session remembers, beside the usual ones. */
#define PREVIEW_PORTS_MAX 16

/* The usual ports and those that were `asked` for, each in decimal. */
Strings preview_ports(Strings asked, Arena *arena);
bool preview_port_listed(Strings asked, Slice port);

const char *preview_origin(const char *base, const char *session, Slice port, Arena *arena);
/* The host that all previews lie below. */
Slice preview_domain(const char *base);

typedef struct {
    const char *session;
    int64_t port;
} PreviewName;

/* Whether `host`, which may have a port and any letter case, is a preview's. */
bool preview_name_parse(const char *base, Slice host, Arena *arena, PreviewName *out);
