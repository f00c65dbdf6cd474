#include "services/cli/here.h"

#include "common/io/file.h"
#include "proto/session/state.h"
#include "services/cli/turn.h"

#include <ctype.h>
#include <string.h>

#define UPLOAD_MS HOUR_MS
#define NAME_MAX_BYTES 100

static json_t *session_on(Client *client, Options options, const OwnCheckout *here, bool by_origin,
                          Error *err) {
    bool follows = by_origin && !options.base;
    options.repo = by_origin ? here->origin : here->top;
    options.base = follows ? here->upstream : options.base;
    json_t *session = turn_session(client, &options, err);
    if (session && follows && here->unpushed) {
        complain("the agent starts from %s%s on origin, without the commits that you have not "
                 "pushed there; --upload would send them",
                 here->upstream ? "" : "the default branch", here->upstream ? here->upstream : "");
    }
    return session;
}

static const char *name_of(const OwnCheckout *here, Arena *arena) {
    char *name =
        (char *)arena_text(arena, slice_head(slice_of(basename(here->top)), NAME_MAX_BYTES));
    for (char *at = name; *at; at++) {
        *at = isalnum((unsigned char)*at) || strchr("._", *at) ? *at : '-';
    }
    return name;
}

static json_t *session_by_upload(Client *client, Options options, const OwnCheckout *here,
                                 Error *err) {
    SCOPED(Fd) bundle = own_checkout_bundle(here, options.base, err);
    struct stat file;
    if (bundle < 0 || fstat(bundle, &file) != 0) {
        error_wrap(err, "cannot bundle this checkout");
        return NULL;
    }
    complain("uploading this checkout's recent commits (%ld KiB)", (file.st_size + KIB - 1) / KIB);
    const char *path =
        arena_printf(&client->arena, "/v1/bundles?name=%s", name_of(here, &client->arena));
    HttpCall call = {"POST", .headers = STRINGS("Content-Type: application/octet-stream"),
                     .timeout_ms = UPLOAD_MS, .upload = &(HttpFile){bundle, file.st_size}};
    SCOPED(HttpReply) reply = {0};
    OWNED(json_t) stored = client_send(client, path, call, &reply, err)
                               ? json_parse(buf_slice(&reply.body), err)
                               : NULL;
    options.bundle = json_text_at(stored, "id");
    return stored ? turn_session(client, &options, err) : NULL;
}

/* Whether it is the repository that Outboard will not take, so that another way may do. */
static bool repo_was_refused(const Error *err) {
    return error_is(err, "repo_access_denied") ||
           (error_is(err, ERR_INVALID) && slice_starts_with(slice_of(err->message), S("repo: ")));
}

/* The checkout itself needs no forge, but a pull request does, as may a gateway elsewhere. */
static json_t *find_way(Client *client, const Invocation *invocation, const OwnCheckout *here,
                        Error *err) {
    const Options *options = &invocation->options;
    bool wants_pull = text_equal(options->publish, PUBLISH_PR);
    bool pushes = wants_pull || text_equal(options->publish, PUBLISH_PUSH);
    if (options->upload && pushes) {
        fail(err, ERR_USAGE, "what is uploaded cannot be pushed; bring it back with `apply`");
        return NULL;
    }
    if (options->upload) {
        return session_by_upload(client, *options, here, err);
    }
    bool by_origin = here->origin && (wants_pull || *invocation->settings.url);
    json_t *session = session_on(client, *options, here, by_origin, err);
    if (!session && here->origin && repo_was_refused(err)) {
        session = session_on(client, *options, here, !by_origin, IGNORE_ERROR);
    }
    return session || pushes || !repo_was_refused(err)
               ? session
               : session_by_upload(client, *options, here, err);
}

json_t *session_here(Client *client, const Invocation *invocation, const OwnCheckout *here,
                     Error *err) {
    json_t *session = find_way(client, invocation, here, err);
    if (session && here->dirty) {
        complain("the agent starts from what is committed, without your other changes");
    }
    return session;
}
