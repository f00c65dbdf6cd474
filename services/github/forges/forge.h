/* Where repositories live. Adding a forge is a folder here and a row in EACH_FORGE. */
#pragma once

#include "common/crypto/jwt.h"
#include "common/queue/worker.h"
#include "proto/messages/forge_jobs.h"
#include "services/github/forges/rest.h"
#include "services/shared/service.h"

#define GITHUB_THROTTLES 64
#define GITHUB_TOKENS_KEPT 512

/* Who makes the commits. */
typedef struct {
    const char *name;
    const char *email;
    int signing_key; /* This is a descriptor from signing_key_open, or 0 if commits are not signed.
                      */
} Author;

/* An installation's token, which is kept until it is about to expire. */
typedef struct {
    Buf scope; /* This names the installation, the repository and the permissions. */
    Buf text;
    Deadline young_until;
    Deadline kept_until;
} KeptToken;

/* What all forges work with. */
typedef struct {
    const Settings *settings;
    HttpClient *http;
    json_t *app_key; /* NULL without a GitHub App */
    Author author;
    Throttle github_throttles[GITHUB_THROTTLES]; /* by owner, as each installation has its limit */
    Throttle throttles[FORGE_COUNT];
    KeptToken github_tokens[GITHUB_TOKENS_KEPT];
} Forges;

/* Checks the credentials' form. */
bool forges_open(Forges *forges, const Settings *settings, Error *err);
void forges_close(Forges *forges);
DEFINE_SCOPED(Forges, forges_close)

typedef enum {
    ACCESS_PUBLIC, /* with no credential at all */
    ACCESS_READ,
    ACCESS_PUSH,
    ACCESS_PUSH_WORKFLOWS, /* a push that changes the forge's own CI files */
    ACCESS_PULL_REQUESTS,
    ACCESS_DRAFTS, /* to make an open pull request a draft, or ready */
    ACCESS_COMMENTS,
    ACCESS_CHECKS,
} Access;

/* How git reaches a repository. */
typedef struct {
    const char *name; /* for messages */
    const char *url;
    const char *authorization; /* the header's value, or NULL */
    const char *git_program;   /* the shell words that serve a local one, or NULL */
    TokenAge age;
} Remote;

typedef struct {
    const char *name;
    /* Its credential is good for no more than `access`. */
    bool (*remote)(Forges *forges, const char *repo, Access access, Arena *arena, Remote *out,
                   Error *err);
    /* The same for its API. If it has none, this and all that follow are NULL. */
    bool (*api)(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
                Error *err);
    Throttle *(*throttle)(Forges *forges, const char *repo);
    /* These leave `*pull` NULL if none is open, or if there is nothing to merge. */
    bool (*find_pull)(const Rest *rest, const PullRequest *request, json_t **pull, Error *err);
    bool (*create_pull)(const Rest *rest, const PullRequest *request, json_t **pull, Error *err);
    bool (*set_draft)(const Rest *rest, const json_t *pull, bool draft, Error *err);
    /* A list that has the open ones with this head, and may have others. NULL on failure. */
    json_t *(*pulls_with)(const Rest *rest, const char *commit, Error *err);
    bool (*checks)(const Rest *rest, const char *commit, PullChecks *out, Error *err);
    /* Appends all that it can tell of the failed ones, as bytes. */
    bool (*failures)(const Rest *rest, const char *commit, Buf *out, Error *err);
    const char *template_folders; /* separated by colons; an empty one is the top */
    /* Begins the logins that its webhooks give. NULL if the gateway takes none of its webhooks. */
    const char *login_prefix;
    /* Asks it who we are. Returns a line for `outboard doctor`, or NULL. */
    const char *(*identify)(Forges *forges, Arena *arena, Error *err);
    /* The repositories that our credentials reach, as the API describes them. NULL on failure. */
    json_t *(*repos)(Forges *forges, Arena *arena, Error *err);
} Forge;

extern const Forge LOCAL_FORGE, UPLOAD_FORGE, GITHUB_FORGE;
#define DECLARE_FORGE(name) extern const Forge name##_FORGE;
EACH_FORGE(DECLARE_FORGE)
extern const Forge *const OTHER_FORGES[FORGE_COUNT];

const Forge *forge_of(const Forges *forges, const char *repo);

/* The API of the repository's forge. Fails as ERR_REPO_NOT_FOUND if there is none. */
bool forge_api(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
               Error *err);
/* A Forge's `remote`, for one that serves git at `server` to its API's credential. */
bool forge_remote(Forges *forges, const char *repo, Access access, const char *server, Arena *arena,
                  Remote *out, Error *err);
/* A copy, in the arena of `rest`. */
const char *forge_text_at(const Rest *rest, const json_t *value, const char *path);
