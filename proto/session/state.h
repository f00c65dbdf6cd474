/* What a session's runs share. It is stored whole in the session's row. */
#pragma once

#include "common/base/json.h"
#include "proto/session/checkout.h"
#include "proto/session/network.h"
#include "proto/session/policy.h"
#include "proto/session/sandbox_state.h"
#include "proto/session/stack.h"
#include "proto/session/turn.h"

#define ERR_ARCHIVED "session_archived"

#define PUBLISH_MODE_NONE "none"
#define PUBLISH_MODE_COMMIT "commit"
#define PUBLISH_MODE_PUSH "push"
#define PUBLISH_MODE_PR "pr"

/* A side session is a fork that does one piece of work for another session. These say which. */
#define SIDE_ATTEMPT "attempt"
#define SIDE_EVIDENCE "evidence"
#define SIDE_REVIEW "review"

/* This names one of the reports that drivers send of what happens outside any step. */
typedef struct {
    const char *source;
    int64_t number; /* A source's reports are numbered from 1. */
} ReportMark;
extern const WireType WIRE_REPORT_MARK;

/* How a session's first turn began. A later one with the same key begins alike, before it knows. */
typedef struct {
    int64_t key;  /* This is a hash of what the session was asked for, or 0. */
    int64_t head; /* The conversation up to here has its briefing. It is 0 until that is known. */
    const char *model;
    const char *effort;
    int64_t cost_micros; /* This was the turn's budget, or 0. */
    bool has_browser;
} Opening;
extern const WireType WIRE_OPENING;

typedef struct {
    const char *model; /* It is empty for the scheduler's default. */
    const char *publish;
    const char *branch;
    Checkouts checkouts;
    SandboxState sandbox;
    int64_t head; /* This is the conversation's latest message. */
    int64_t message_count;
    bool archived;
    int64_t turn_count;
    /* The files and the conversation are at this turn, which is the last but for a rewind. */
    int64_t turn;
    int64_t used_ms;      /* A user's run last ended then. */
    const char *notice;   /* The model is told this before its next reply. */
    Strings ports;        /* Previews were asked for on these, beside the usual ones. */
    const char *provider; /* It was asked to have this provider, or any if this is empty. */
    bool builds;          /* The session builds a template. */
    bool fresh;           /* It starts from no prebuild. */
    bool exposed;         /* Its files may hold a secret's real value. */
    NetworkPolicy network;
    const char *default_network; /* This is its driver's default mode, as of the last start. */
    Strings refused_hosts;       /* Its commands were refused these, each a NAME:PORT. */
    SessionPolicy policy;
    /* These mark the last report that was logged of each recent source. */
    ARRAY(ReportMark) reports;
    /* This is set once it has been given or generated, and the row's column follows it. */
    const char *title;
    bool wants_title;
    Budget budget;
    Check check;
    Strings standing;    /* These topics stand in its conversation, as conversation.h says. */
    int64_t skills_mark; /* This is a hash of the skills that were last logged. */
    Turn current;
    const char *name; /* A lasting sandbox has a name. */
    const char *submodules;
    /* A repository names its own submodules, so these decide which get Outboard's credentials. */
    Strings repo_patterns; /* Its user held these patterns when it was made, or at its last task. */
    /* For any other repository, the forge is asked what this account may do. */
    const char *forge_login;
    OutsideAgent outside;
    bool draft;            /* Its pull requests are opened as drafts. */
    const char *co_author; /* Its commits name this one, as NAME <ADDRESS>. */
    int64_t issue;         /* Its pull request closes this issue of the root's repository. */
    bool asked_on_issue;
    bool untrusted;          /* Its files came from a fork, so it gets no secrets. */
    const char *forked_from; /* It was forked from this session, at the end of `forked_turn`. */
    int64_t forked_turn;
    const char *effort; /* It is empty for the model's default. */
    WorkLog work;
    int64_t asked_on; /* Its present task was asked for in this thread of the root's repository. */
    Checkouts layers; /* These are the layers of its stacks that no checkout is on. */
    bool review;      /* A second agent reviews its changes before they are published. */
    /* Neither its creator nor an admin has chosen these, so the repository's own file may. */
    bool model_is_default;
    bool review_is_default;
    const char *review_model; /* It is empty for the model of the turn that is reviewed. */
    Evidence evidence;
    const char *side_of; /* A side session works for this session, and has one of those purposes. */
    const char *purpose;
    bool for_pull_request; /* It is an attempt, for a session that opens pull requests. */
    Opening opening;
} SessionState;
extern const WireType WIRE_SESSION_STATE;

/* Fails on what is damaged. What it returns has a root. */
SessionState *session_decode(Arena *arena, Slice stored, Error *err);
Checkout *session_root(const SessionState *session);
/*
 * Gives `session` the files that `then`, the state in a snapshot's row, had; its sandbox must not
 * be running. What has been pushed stays as it is.
 */
void session_take_files(SessionState *session, const SessionState *then, Arena *arena);
/* What a snapshot's row would hold, had one been taken before anything was checked out. */
Slice session_beginning(const SessionState *session, Arena *arena);
/* The mode of its network in force, as far as it is known, with the lists that go with that. */
NetworkPolicy session_network(const SessionState *session);
/* Whether its files may hold code that neither a person nor the base commit put there. */
bool session_may_be_tainted(const SessionState *session);
/* Its terms have changed, so its opening no longer answers to its key, unless that is settled. */
void session_forget_opening(SessionState *session);
/* Whether any of its folders is a repository. */
bool session_has_repo(const SessionState *session);
/* Whether all its repositories are in the sandbox, and set up. */
bool session_is_provisioned(const SessionState *session);
/* The branch that a checkout's work is pushed to. */
const char *session_branch_of(const SessionState *session, const Checkout *checkout);
/* The session's own branch, or that of the layer which its root is on. */
const char *session_present_branch(const SessionState *session);
/* Finds the stack that has that pull request. Returns false if none has. */
bool session_find_stack(const SessionState *session, const char *repo, int64_t number,
                        PullStack *out);
/* Whether the stored patch is sure to be right, so that the sandbox need not be asked. */
bool session_diff_is_stored(const SessionState *session);
/* Whether its `publish` goes as far as the remote. */
bool session_pushes(const SessionState *session);
/* Whether its mode and its policy let it open pull requests. */
bool session_opens_pull_requests(const SessionState *session);
/* Gives a layer's pull request as the API lists it. */
json_t *pull_request_json(const PullStack *stack, const Checkout *layer);
/* Gives them as the API lists them. */
json_t *session_pull_requests(const SessionState *session);
