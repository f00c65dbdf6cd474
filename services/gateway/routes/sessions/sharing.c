/* Sharing a session: with named members, and by links that anyone may read. */
#include "services/gateway/store/sharing.h"
#include "common/crypto/scrub.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/routes/people/people.h"
#include "services/gateway/routes/routes.h"

static bool find_session(Call *call, StoredSession *out) {
    return session_select(call->gateway->database, call->id, call->arena, out, &call->err);
}

bool get_members(Call *call) {
    RowPage page = {0};
    return call_row_page(call, &page) && find_session(call, &(StoredSession){0}) &&
           respond_rows(call, "members",
                        members_select(call->gateway->database, call->id, &page, &call->err),
                        &page);
}

bool post_member(Call *call) {
    StoredSession session;
    NamedUser user;
    if (!find_session(call, &session) || !call_user(call, true, &user)) {
        return false;
    }
    const char *access = user.role == ROLE_VIEWER ? "view" : "prompt";
    if (!call_choice(call, "access", user.role == ROLE_VIEWER ? "view" : "view prompt", &access)) {
        return false;
    }
    if (text_equal(user.id, session.owner)) {
        fail(&call->err, ERR_INVALID, "is the session's owner");
        return call_refuse(call, "user");
    }
    if (!member_put(call->gateway->database, call->id, user.id, access, call->caller.user,
                    &call->err)) {
        return false;
    }
    revoker_alert(call->gateway->revoker);
    return respond_row(
        call, 201, json_pack("{ss ss ss}", "user", user.id, "name", user.name, "access", access));
}

/* Anyone may leave. */
bool delete_member(Call *call) {
    const char *by = call->caller.user;
    return (text_equal(call->inner_id, by) || access_session(call, call->id, MAY_OWN)) &&
           member_delete(call->gateway->database, call->id, call->inner_id, by, &call->err) &&
           respond_withdrawn(call, call->inner_id);
}

bool post_share(Call *call) {
    int64_t expires_ms = 0;
    Creation creation;
    if (!call_expiry(call, EXPIRY_MAX_S, &expires_ms) || !find_session(call, &(StoredSession){0}) ||
        !call_creation(call, "shr", &creation)) {
        return false;
    }
    const char *token = call_secret(call, "obs", &creation);
    json_t *share =
        share_insert(call->gateway->database, &creation, call->id, token, expires_ms, &call->err);
    json_object_set_new(share, "token", json_string(token));
    json_object_set_new(share, "url",
                        json_sprintf("%s/v1/shared/%s/events", call->gateway->site.url, token));
    json_object_set_new(share, "page_url",
                        json_sprintf("%s/shared/%s", call->gateway->site.url, token));
    return respond_row(call, 201, share);
}

bool get_shares(Call *call) {
    RowPage page = {INT64_MAX};
    return call_row_page(call, &page) && find_session(call, &(StoredSession){0}) &&
           respond_rows(call, "shares",
                        shares_select(call->gateway->database, call->id, &page, &call->err), &page);
}

bool delete_share(Call *call) {
    return share_revoke(call->gateway->database, call->id, call->inner_id, call->caller.user,
                        &call->err) &&
           respond_withdrawn(call, call->inner_id);
}

/* A value may have been logged before it became a secret, and a link reaches outsiders. */
static Keyring *outsiders_keyring(Call *call, StoredSession *session) {
    Keyring *keyring =
        find_session(call, session) ? history_keyring(call->gateway, call->id, &call->err) : NULL;
    if (keyring) {
        keyring_redact_branch(keyring, session->state->branch);
    }
    return keyring;
}

/* From here on, the call's id is the session's. */
static bool follow_link(Call *call, Share *out) {
    if (!rate_limit_stranger(call) ||
        !share_open(call->gateway->database, call->id, call->arena, out, &call->err)) {
        return false;
    }
    call->id = out->session;
    http_set_header(call->http, "Referrer-Policy", "no-referrer");
    http_set_header(call->http, "X-Robots-Tag", "noindex");
    return true;
}

bool get_shared(Call *call) {
    Share share;
    StoredSession session;
    OWNED(Keyring) keyring = follow_link(call, &share) ? outsiders_keyring(call, &session) : NULL;
    json_t *authors =
        keyring ? authors_select(call->gateway->database, share.session, &call->err) : NULL;
    if (!authors) {
        return false;
    }
    JsonMember members[] = {
        {"title", json_text_or_null(session.title)},
        {"repo", json_text_or_null(session_root(session.state)->repo)},
        {"branch", json_text_or_null(session.state->branch)},
        {"pull_requests", session_pull_requests(session.state)},
        {"users", authors},
        {"last_seq", json_integer(session.last_seq)},
        {"created_at", json_time(session.created_ms)},
        {"expires_at", json_time(share.expires_ms)},
    };
    OWNED(json_t) whole = JSON_FROM(members);
    Slice clean = scrub_json(keyring->redactor, call->arena, json_dump_in(call->arena, whole));
    return respond_row(call, 200, json_parse(clean, &call->err));
}

/* Somebody who opens the link of the events in a browser wants to read them. */
static bool sent_to_page(Call *call) {
    if (!http_accepts_html(call->http) || !web_is_built(call)) {
        return false;
    }
    http_set_header(call->http, "Location",
                    arena_printf(call->arena, "%s/shared/%s", call->gateway->site.url, call->id));
    http_respond(call->http, 303, "text/plain", S(""));
    return true;
}

bool get_shared_events(Call *call) {
    Share share;
    if (sent_to_page(call)) {
        return true;
    }
    OWNED(Keyring) keyring =
        follow_link(call, &share) ? outsiders_keyring(call, &(StoredSession){0}) : NULL;
    return keyring && serve_events(call, (AccessClaim){share.session, share.id, share.id, MAY_VIEW},
                                   (StreamOptions){keyring, .is_public = true});
}
