/* Where repositories live. Adding a forge is a folder here and a row in forge.c. */
#pragma once

#include "common/crypto/rsa.h"
#include "common/http/client.h"
#include "common/queue/worker.h"
#include "proto/git_jobs.h"
#include "proto/service.h"

/* The remote refused the credential, so a fresh one is worth one more try. */
#define ERR_UNAUTHORIZED "repo_unauthorized"
#define ERR_FORBIDDEN "repo_forbidden"
#define ERR_REPO_NOT_FOUND "repo_not_found"

/* What all forges work with. */
typedef struct {
    const Settings *settings;
    HttpClient *http;
    RsaKey *app_key; /* NULL without a GitHub App */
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
} Access;

/* How git reaches a repository. */
typedef struct {
    const char *name; /* for messages */
    const char *url;
    const char *authorization; /* the header's value, or NULL */
    const char *git_program;   /* the shell words that serve a local one, or NULL */
} Remote;

typedef struct {
    bool (*holds)(const char *repo);
    /* Makes a new credential each time, good for no more than `access`. */
    bool (*remote)(Forges *forges, const char *repo, Access access, Arena *arena, Remote *out,
                   Error *err);
    /* NULL if it has no pull requests. It confirms the job before it opens one. */
    bool (*pull_request)(Forges *forges, const PullRequest *request, Job *job,
                         PullRequestResult *out, Error *err);
} Forge;

extern const Forge LOCAL_FORGE;
extern const Forge GITHUB_FORGE;

const Forge *forge_of(const char *repo);
