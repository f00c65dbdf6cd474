/* What a webhook calls for, in terms that are the same for every source. */
#pragma once

#include "common/http/headers.h"
#include "proto/messages/thread.h"
#include "services/shared/settings.h"

#define TRIGGER_REQUEST "request" /* A person has written something, or has set the label. */
#define TRIGGER_CLOSED "closed"   /* The thread has been closed. */
#define TRIGGER_REOPENED "reopened"
#define TRIGGER_CHECKS "checks"   /* A pull request's checks have failed. */
#define TRIGGER_STATUS "status"   /* A commit's status has failed, and no pull request is named. */
#define TRIGGER_RENAMED "renamed" /* The repository has a new name or owner. */
#define TRIGGER_REVIEW "review"   /* A pull request is ready to be reviewed unasked. */
#define TRIGGER_BASE_MOVED "base_moved" /* One of our pull requests may have come to conflict. */
#define TRIGGER_CONFLICT "conflict"     /* It has, at the head `commit`. */
#define TRIGGER_CONNECT "connect"       /* Its text is the hash of a code that proves a user. */
#define TRIGGER_PUSHED "pushed" /* Its default branch has moved. This kind is never stored. */

typedef struct {
    const char *kind;
    ThreadRef thread;      /* For a kind that concerns no one thread, only its place is named. */
    const char *repo;      /* The work would be on this repository, which has been resolved. */
    bool on_pull;          /* The thread is a pull request. */
    bool addressed;        /* It is meant for Outboard, as a mention or the label shows. */
    bool remark;           /* Its text is only approval, or is meant for somebody else. */
    const char *login;     /* This is the sender's, as PermissionRequest takes it. */
    const char *account;   /* This is the sender's id, if people can sign in with the source. */
    const char *co_author; /* Commits credit the sender with this. */
    const char *title;     /* This and the description are the thread's own. */
    const char *description;
    const char *text;
    const char *batch; /* All the parts of one review have the same. */
    bool with_review;  /* The review's line comments must be asked for. */
    const char *commit;
    const char *former_repo;
    Strings doubtful_names; /* It is no remark unless these are people who may write. */
    /* Only connectors set these three. */
    const char *channel; /* Its settings apply. */
    const char *message; /* This is the source's id for the message, and is empty for a button. */
    bool has_files;

    const char *challenge; /* The source wants only to have this echoed. It is not stored. */
    /* A forge that does not tell of renames sets this id, which outlasts them. It is not stored. */
    const char *repo_id;

    /* These are not stored. They make a repeat known, as do the webhook's own bytes. */
    const char *occasion; /* If it is set, all the webhooks that count as one have the same. */
    const char *given_id; /* This is the source's id for the delivery, if it has one. */
} Trigger;
extern const WireType WIRE_TRIGGER;

/* A webhook, exactly as it arrived. */
typedef struct {
    const HttpHeaders *headers;
    Slice body;
} Webhook;

/* How one source's webhooks are read. All of it is pure, and trusts nobody with any permission. */
typedef struct {
    /* Returns the name of a variable that the source needs and lacks, or NULL. */
    const char *(*missing_setting)(const Settings *settings);
    /* Fails as ERR_UNAUTHORIZED unless the raw bytes are the source's. */
    bool (*verify)(const Webhook *webhook, const Settings *settings, Error *err);
    /* Leaves the kind NULL if the webhook calls for nothing. An unreadable one is ERR_INVALID. */
    bool (*read)(const Webhook *webhook, const Settings *settings, Arena *arena, Trigger *out,
                 Error *err);
} WebhookReader;

/* All of a commit's failed checks and statuses come to this one trigger. */
Trigger trigger_for_checks(ThreadRef pull, const char *commit, Arena *arena);
/* Decodes the stored parts of a batch into one trigger, which has the text of them all. */
bool trigger_decode(Slices parts, Arena *arena, Trigger *out, Error *err);
