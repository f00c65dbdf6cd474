/*
 * Where somebody who is not the operator may have us connect: to the public internet, and to what
 * the operator lists. All of this is pure; common/io/guard.h applies it.
 */
#pragma once

#include "common/io/net.h"

#define HOST_MAX_BYTES 253

#define ERR_PRIVATE_ADDRESS "private_address"

/* An IPv6 address, or an IPv4 one in its mapped form. */
typedef struct {
    unsigned char bytes[16];
} Ip;
typedef ARRAY(Ip) Ips;

/* Takes only the standard forms. An IPv6 address may be in brackets. */
bool ip_parse(Slice text, Ip *out);
const char *ip_format(Ip ip, Arena *arena);
/* Returns NULL for a public address, and otherwise its kind, such as "loopback". */
const char *ip_kind(Ip ip);

/* Returns it in lower case without a final dot, or NULL unless it is a name or an IPv4 address. */
const char *host_clean(Slice text, Arena *arena);

/* NAME or *.NAME, either of which may have :PORT. The second does not cover NAME itself. */
const char *host_pattern_clean(Slice text, Arena *arena, Error *err);
/* Says whether a clean pattern covers it. One with no port has `implied_port`, where 0 is any. */
bool host_pattern_covers(const char *pattern, int64_t implied_port, Address address);

typedef struct {
    const char *pattern; /* If it is NULL, the next two apply. */
    Ip network;
    int64_t prefix_bits;
    int64_t port; /* Zero means any port. */
} Destination;
typedef ARRAY(Destination) Destinations;

/* Takes the next item of a list that commas or white space separate. Empty at the end. */
Slice next_listed(Slice *list);
/* Such a list of host patterns, addresses and ADDRESS/BITS, each of which may have :PORT. */
bool destinations_parse(Slice list, Arena *arena, Destinations *out, Error *err);
/* Whether they cover `address`: by its name, or by `ip` unless that is NULL. */
bool destinations_cover(Destinations destinations, Address address, const Ip *ip);

/* `ip` is what `address` has resolved to. Fails as ERR_PRIVATE_ADDRESS, without naming `ip`. */
bool destination_check(Destinations allowed, Address address, Ip ip, Error *err);
