/* redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS. */
#pragma once

#include "common/io/net.h"

typedef struct {
    Address address;
    const char *user;
    const char *password;
    int64_t database;
    bool tls;
} RedisUrl;

/* Errors never quote the URL, which may hold a password. */
bool redis_url_parse(const char *text, Arena *arena, RedisUrl *out, Error *err);
