/*
 * What a use case is given besides its arguments: who is acting, and where a failure is recorded. A
 * route, a webhook and an automation each make one.
 *
 * A use case that is given a session's id takes it that the caller may act on that session, as the
 * table of routes has checked. It checks for itself any session or repository that it comes upon.
 */
#pragma once

#include "services/gateway/core/gateway.h"
#include "services/gateway/store/callers.h"

#define ID_MAX_BYTES 100
#define ERR_RATE_LIMITED "rate_limited"

/* What a failure is put down to, where the error's code does not tell. */
typedef enum {
    CAUSE_UNSAID,
    CAUSE_ARGUMENT, /* An argument cannot be taken. */
    CAUSE_SIZE,     /* What is to be transferred is too large. */
    CAUSE_STATE,    /* The session or its sandbox is in no state for this. */
    CAUSE_SETUP,    /* The operator has not set this up. */
    CAUSE_PEER,     /* Another server is at fault. */
    CAUSE_DELAY,    /* It may work later. */
} Cause;

typedef struct {
    Gateway *gateway;
    Db db;
    Arena *arena;
    Error *err;
    Caller caller;
    /* If it is set, this says whether the client has gone, so that a long wait can end. */
    bool (*client_left)(const void *client);
    const void *client;

    Cause cause;
    const char *field; /* This argument is at fault, by the name that the API has for it. */
} Context;

static inline Context context_of(Gateway *gateway, Arena *arena, Caller caller) {
    Error *err = arena_alloc(arena, sizeof *err);
    return (Context){gateway, {gateway->database, arena, err}, arena, err, caller};
}

/* Puts the error down to an argument, whose name then begins the message. It returns false. */
static inline bool blame(Context *ctx, const char *field) {
    ctx->cause = CAUSE_ARGUMENT;
    ctx->field = field;
    return error_wrap(ctx->err, "%s", field);
}

/* These evaluate to false, as `fail` does. */
#define refuse(ctx, field, ...) \
    (error_set((ctx)->err, ERR_INVALID, false, __VA_ARGS__), blame((ctx), (field)))
#define fail_for(ctx, reason, code, ...) \
    ((ctx)->cause = (reason), fail((ctx)->err, (code), __VA_ARGS__))
