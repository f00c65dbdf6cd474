/* Where repositories live. docs/contribute/extending.md lists what a new forge needs. */
#pragma once

#include "common/crypto/jwt.h"
#include "common/queue/worker.h"
#include "proto/messages/forge_talk.h"
#include "services/github/forges/rest.h"
#include "services/shared/line_comment.h"
#include "services/shared/service.h"

#define GITHUB_THROTTLES 64
#define GITHUB_TOKENS_KEPT 512

/* Who makes the commits. */
typedef struct {
    const char *name;
    const char *email;
    int signing_key; /* This is from signing_key_open, or 0 if commits are not signed. */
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
    json_t *app_key; /* It is NULL without a GitHub App. */
    Author author;
    /* Each installation has its own limit, so the owner picks one. */
    Throttle github_throttles[GITHUB_THROTTLES];
    Throttle throttles[FORGE_COUNT];
    KeptToken github_tokens[GITHUB_TOKENS_KEPT];
} Forges;

/* Checks the credentials' form. */
bool forges_open(Forges *forges, const Settings *settings, Error *err);
void forges_close(Forges *forges);
DEFINE_SCOPED(Forges, forges_close)

typedef enum {
    ACCESS_PUBLIC, /* This uses no credential at all. */
    ACCESS_READ,
    ACCESS_PUSH,
    ACCESS_PUSH_WORKFLOWS, /* The push changes the forge's own CI files. */
    ACCESS_PULL_REQUESTS,
    ACCESS_DRAFTS, /* This makes an open pull request a draft, or ready. */
    ACCESS_COMMENTS,
    ACCESS_CHECKS,
    ACCESS_THREADS, /* This only reads issues and pull requests. */
} Access;

/* How git reaches a repository. */
typedef struct {
    const char *name; /* Messages use this name. */
    const char *url;
    const char *authorization; /* It is the header's value, or NULL. */
    const char *git_program;   /* These shell words serve a local repository. Others have NULL. */
    TokenAge age;
    bool is_anothers; /* Those words make git act as the folder's owner. */
} GitRemote;

/* A pull request, with what only this worker needs of it. */
typedef struct {
    PullState state; /* Its `head_repo` lacks the forge's URL, and it has no checks. */
    const char *body;
    const char *id;           /* This is any other id that the forge's own calls need. */
    const char *merge_commit; /* This is the last commit that merging it put on the base. */
    const char *base_before;  /* A forge that knows where the base was until then sets this. */
    const char *trial_merge;  /* Its checks may run on this merge of its head and its base. */
    bool is_preparing;        /* It is so new that the forge does not show its head yet. */
} Pull;
typedef ARRAY(Pull) Pulls;

/* Checks are those of a commit that is, or was, the head of a pull request. */
typedef struct {
    int64_t number;
    const char *commit;
} PullHead;

/* A forge that has one series of numbers for issues and pull requests ignores `is_issue`. */
typedef struct {
    int64_t number;
    bool is_issue;
} Topic;

/* Something that somebody has written in a thread: a comment, a review or a comment on a line. */
typedef struct {
    int64_t id;
    const char *author;
    const char *at; /* The times of one thread sort as text. */
    const char *text;
    const char *verdict;    /* A review has one, in the forge's own word. */
    int64_t answers;        /* A reply names the first comment on its line. */
    LineComment place;      /* Its path is set for a comment on a line. */
    const char *discussion; /* This is any other id that the forge needs for a reply. */
} Posting;
typedef ARRAY(Posting) Postings;

/* What an issue has, and so has a pull request. */
typedef struct {
    int64_t number;
    bool is_pull;
    const char *title;
    const char *state;
    Posting opening;
} Issue;
typedef ARRAY(Issue) Issues;

#define SEARCH_RESULTS_MAX 30
/* So many failed checks are told of in full. */
#define FAILURES_SHOWN_MAX 5

/*
 * Nothing outside a forge's folder knows its paths or its JSON. Results are zeroed by the caller,
 * and live in the arena of the Rest. What does not exist is ERR_REPO_NOT_FOUND.
 */
typedef struct {
    const char *name;
    /* Its credential is good for no more than `access`. */
    bool (*remote)(Forges *forges, const char *repo, Access access, Arena *arena, GitRemote *out,
                   Error *err);

    /* This does the same for the API. A forge sets it and all that follows, or none of it. */
    bool (*api)(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
                Error *err);
    Throttle *(*throttle)(Forges *forges, const char *repo);
    /* Asks the forge who we are. Returns a line for `outboard doctor`, or NULL. */
    const char *(*identify)(Forges *forges, Arena *arena, Error *err);
    /* Adds the names of the repositories that our credentials reach, except archived ones. */
    bool (*repos)(Forges *forges, Arena *arena, Strings *out, Error *err);
    /* Gives one of the PERMISSION_ values. */
    bool (*permission)(const Rest *rest, const char *login, const char **out, Error *err);

    bool (*read_pull)(const Rest *rest, int64_t number, Pull *out, Error *err);
    /* These leave `state.found` false if the branch has no open one, or has nothing to merge. */
    bool (*find_pull)(const Rest *rest, const char *branch, Pull *out, Error *err);
    bool (*create_pull)(const Rest *rest, const PullRequest *request, Pull *out, Error *err);
    /* Lists the open ones with this head or trial merge. It may list others too. */
    bool (*pulls_with)(const Rest *rest, const char *commit, Pulls *out, Error *err);
    bool (*set_body)(const Rest *rest, int64_t number, const char *body, Error *err);
    bool (*set_title)(const Rest *rest, int64_t number, const char *title, Error *err);
    bool (*set_base)(const Rest *rest, int64_t number, const char *base, Error *err);
    bool (*set_draft)(const Rest *rest, const Pull *pull, bool draft, Error *err);
    /* Lists the messages of a pull request's commits, except those of merges. */
    bool (*commit_messages)(const Rest *rest, int64_t number, Strings *out, Error *err);
    bool (*checks)(const Rest *rest, PullHead head, PullChecks *out, Error *err);
    /* Appends all that it can tell of the failed checks, as bytes. */
    bool (*failures)(const Rest *rest, PullHead head, Buf *out, Error *err);

    bool (*diff)(const Rest *rest, int64_t number, Buf *out, Error *err);

    bool (*read_issue)(const Rest *rest, Topic topic, Issue *out, Error *err);
    /* It finds only this repository's, whatever the words say. */
    bool (*search)(const Rest *rest, const char *words, Issues *out, Error *err);
    /* These append. The second gives a pull request's reviews, and their comments on lines. */
    bool (*comments)(const Rest *rest, Topic topic, Postings *out, Error *err);
    bool (*reviews)(const Rest *rest, int64_t number, Postings *out, Error *err);
    /*
     * The review neither approves nor asks for changes. If it takes several calls, its summary
     * comes last, and a second try adds only what is missing.
     */
    bool (*post_review)(const Rest *rest, const ForgePost *review, Error *err);
    bool (*post_reply)(const Rest *rest, const ForgePost *reply, const Posting *parent, Error *err);
    /* Rewrites the comment `*id`. If that is 0, it adds one and sets it. */
    bool (*write_comment)(const Rest *rest, Topic topic, const char *text, int64_t *id, Error *err);

    /* These look at the default branch. The path of its top is "". */
    bool (*list_folder)(const Rest *rest, const char *path, Strings *out, Error *err);
    bool (*read_file)(const Rest *rest, const char *path, Buf *out, Error *err);
    const char *template_folders[3]; /* A pull request's template is looked for in these. */
    const char *template_names;      /* It has one of these names, which spaces separate. */
    /* A draft has this before its title. It is "" if the forge has none. */
    const char *draft_prefix;

    /* A forge may leave the rest out. */

    /* Lists the line comments of somebody's latest review, if its webhooks lack them. */
    bool (*review)(const Rest *rest, int64_t number, const char *login, LineComments *out,
                   Error *err);
    /* Returns Markdown for a pull request's body, with no command that the forge would run. */
    const char *(*defuse)(const char *text, Arena *arena);
    /* Reports what `outboard doctor` should warn of, once `identify` has succeeded. */
    void (*diagnose)(Forges *forges, Arena *arena, CheckReport *report);
} Forge;

extern const Forge LOCAL_FORGE, GITHUB_FORGE;
#define DECLARE_FORGE(name, ...) extern const Forge name##_FORGE;
EACH_FORGE(DECLARE_FORGE)
extern const Forge *const OTHER_FORGES[FORGE_COUNT];

const Forge *forge_of(const Forges *forges, const char *repo);
/* How git reads a session's repository. */
bool forge_read_remote(Forges *forges, Origin origin, Arena *arena, GitRemote *out, Error *err);

/* The API of the repository's forge. Fails as ERR_REPO_NOT_FOUND if there is none. */
bool forge_api(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
               Error *err);
/* A Forge's `remote`, for one that serves git at `server` to its API's credential. */
bool forge_remote(Forges *forges, const char *repo, Access access, const char *server, Arena *arena,
                  GitRemote *out, Error *err);
