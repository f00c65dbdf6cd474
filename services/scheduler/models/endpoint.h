/* A model, and the server that it is asked at. */
#pragma once

#include "services/shared/settings.h"

typedef struct Dialect Dialect;
#define DECLARE_DIALECT(name, dialect) extern const Dialect dialect;
EACH_DIALECT(DECLARE_DIALECT)

typedef struct {
    const char *base_url;
    const char *key;          /* may be empty, for a server of one's own */
    const char *url_variable; /* where those two are set, for errors to name */
    const char *key_variable;
    bool needs_key;
    const char *chat_url;
    const char *models_url; /* NULL if it has no list */
    Strings headers;
    Slice body; /* A JSON object of the fields that it wants added to requests, or removed. */
    /* If it is a cloud's, which gives each request its URL and credentials by these settings. */
    const struct Host *host;
    const Settings *settings;
} Endpoint;

typedef struct {
    const char *name; /* ENDPOINT/ID */
    const char *id;
    const Dialect *dialect;
    Endpoint endpoint;
    ModelProfile profile;
    bool chose_responses; /* Its name says Chat Completions, but it needs the newer API. */
} Model;
