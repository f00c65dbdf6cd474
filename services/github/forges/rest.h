/* Calls to a forge's REST API. GitHub and Gitea agree on most of its paths and shapes. */
#pragma once

#include "common/http/client.h"
#include "services/github/forges/token.h"

#define ERR_GITHUB "github_error"

/* A rate limit, which all the jobs that share a credential wait out. Zero it. */
typedef struct {
    Deadline until;
    int64_t strikes;    /* refusals in a row that named no time */
    Deadline low_until; /* Until then, less than half of the quota is left. */
    Deadline minute_end;
    int64_t looks; /* in that minute */
} Throttle;

/* Whether a person's look at something may call the forge now. Runs come first. */
bool throttle_admit_look(Throttle *throttle, Error *err);

typedef struct {
    HttpClient *http;
    Arena *arena;
    const char *forge; /* its name, for messages */
    const char *url;
    const char *bearer;    /* empty for none */
    const char *page_size; /* the query that asks for the largest pages */
    Throttle *throttle;    /* may be NULL */
    const char *repo;      /* owner/name, as it is called now */
    TokenAge age;          /* of the bearer */
} Rest;

typedef struct {
    int status;
    json_t *body;         /* NULL unless it is JSON */
    const char *moved_to; /* the path that a redirect led to, if any */
    const char *next;     /* the next page's path, if any */
    const char *location; /* of a redirect that leaves the API, which is not followed */
} RestReply;

void rest_reply_free(RestReply *reply);
DEFINE_SCOPED(RestReply, rest_reply_free)

/* A path below the repository's. */
#define REPO_PATH(rest, format, ...) \
    arena_printf((rest)->arena, "/repos/%s" format, (rest)->repo, __VA_ARGS__)

/*
 * Steals `body`, which may be NULL. Fails on any status but 2xx, leaving the reply for the caller
 * to look into. Rate limits and server errors are transient. A young token is given time.
 */
bool rest_send(const Rest *rest, const char *method, const char *path, json_t *body,
               RestReply *reply, Error *err);
bool rest_get(const Rest *rest, const char *path, RestReply *reply, Error *err);

#define REST_PAGES_MAX 30

/* A list's items, from up to REST_PAGES_MAX pages. `member` holds them, or is "" for an array. */
json_t *rest_list(const Rest *rest, const char *path, const char *member, Error *err);

/* Asks what the repository is called now. On failure, it keeps its name. */
bool rest_follow_rename(Rest *rest, Error *err);
