/* A model, and the server that it is asked at. */
#pragma once

#include "services/shared/settings.h"

typedef struct Dialect Dialect;
#define DECLARE_DIALECT(name, dialect) extern const Dialect dialect;
EACH_DIALECT(DECLARE_DIALECT)

typedef struct {
    const char *base_url;
    const char *key;          /* It may be empty, for a server of one's own. */
    const char *url_variable; /* Errors name the variables in which those two are set. */
    const char *key_variable;
    bool needs_key;
    const char *chat_url;
    const char *models_url; /* It is NULL if the server has no list. */
    Strings headers;
    Slice body; /* A JSON object of the fields that it wants added to requests, or removed. */
    /* If it is a cloud's, which gives each request its URL and credentials by these settings. */
    const struct Host *host;
    const Settings *settings;
} Endpoint;

typedef struct {
    const char *name; /* This is ENDPOINT/ID. */
    const char *id;
    const Dialect *dialect;
    Endpoint endpoint;
    ModelProfile profile;
    bool chose_responses; /* Its name says Chat Completions, but it needs the newer API. */
} Model;
