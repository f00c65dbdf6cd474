#include "services/gateway/triggers/connectors/linear/linear.h"

#include "common/base/log.h"
#include "common/crypto/hash.h"
#include "services/gateway/triggers/connectors/linear/api.h"
#include "services/gateway/triggers/connectors/linear/body.h"
#include "services/gateway/triggers/connectors/linear/events.h"
#include "services/shared/picture.h"

#include <string.h>

#define DOWNLOADS_MS (30 * SECOND_MS)

static const char CREATE_ACTIVITY[] = "mutation($input: AgentActivityCreateInput!) { "
                                      "agentActivityCreate(input: $input) { success } }";
static const char FIND_ACTIVITY[] = "query($id: String!) { agentActivity(id: $id) { id } }";
static const char UPDATE_SESSION[] = "mutation($id: String!, $input: AgentSessionUpdateInput!)"
                                     " { agentSessionUpdate(id: $id, input: $input) { success } }";
static const char ATTACH[] =
    "mutation($input: AttachmentCreateInput!) { attachmentCreate(input: $input) { success } }";
static const char READ_ISSUE[] =
    "query($id: String!) { issue(id: $id) { delegate { isMe } state { type }"
    " team { states(filter: {type: {eq: \"started\"}}) { nodes { id position } } } } }";
static const char UPDATE_ISSUE[] = "mutation($id: String!, $input: IssueUpdateInput!)"
                                   " { issueUpdate(id: $id, input: $input) { success } }";
static const char WHO_AM_I[] = "query { viewer { displayName organization { name } } }";

/* Says whether to go on after a call that only adds to a post, and steals its `data`. */
static bool is_settled(ConnectorCall call, json_t *data) {
    if (data) {
        json_decref(data);
        return true;
    }
    if (call.err->transient) {
        return false;
    }
    log_failure(call.err, "a change in Linear is left out");
    return true;
}

static bool update_session(ConnectorCall call, const Post *post, json_t *input) {
    return is_settled(call,
                      linear_call(call, UPDATE_SESSION,
                                  json_pack("{ss so}", "id", post->thread.key, "input", input)));
}

static bool add_link(ConnectorCall call, const Post *post, const PostLink *link) {
    OWNED(json_t) url = json_text(slice_of(link->url));
    if (!update_session(
            call, post,
            json_pack("{s[{ss sO}]}", "addedExternalUrls", "label", link->label, "url", url))) {
        return false;
    }
    /* An issue has one attachment for each URL, so this may be repeated. */
    return !link->is_pull || !*post->thread.place ||
           is_settled(call,
                      linear_call(call, ATTACH,
                                  json_pack("{s{ss ss sO}}", "input", "issueId", post->thread.place,
                                            "title", link->label, "url", url)));
}

static bool update_plan(ConnectorCall call, const Post *post) {
    json_t *plan = json_array();
    JSON_EACH (todo, post->todos) {
        const char *status = json_text_at(todo, "status");
        json_array_append_new(
            plan, json_pack("{ss ss}", "content", json_text_at(todo, "content"), "status",
                            text_equal(status, "in_progress") ? "inProgress" : status));
    }
    return update_session(call, post, json_pack("{so}", "plan", plan));
}

/* Linear asks that an agent move an issue that it was given to the team's first started status. */
static bool start_issue(ConnectorCall call, const char *id) {
    OWNED(json_t) data = linear_call(call, READ_ISSUE, json_pack("{ss}", "id", id));
    if (!data) {
        return is_settled(call, NULL);
    }
    const json_t *first = NULL;
    JSON_EACH (state, json_at(data, "issue.team.states.nodes")) {
        if (!first || json_number_value(json_at(state, "position")) <
                          json_number_value(json_at(first, "position"))) {
            first = state;
        }
    }
    if (!first || !json_is_true(json_at(data, "issue.delegate.isMe")) ||
        !slice_is_among(json_slice_at(data, "issue.state.type"), "triage backlog unstarted")) {
        return true;
    }
    return is_settled(call, linear_call(call, UPDATE_ISSUE,
                                        json_pack("{ss s{ss}}", "id", id, "input", "stateId",
                                                  json_text_at(first, "id"))));
}

/* Linear takes an id in the form of a version 4 UUID, and refuses to create the same one twice. */
static const char *uuid_of(const Post *post, Arena *arena) {
    const char *hex = sha256_hex(slice_of(post->id), arena);
    return arena_printf(arena, "%.8s-%.4s-4%.3s-8%.3s-%.12s", hex, hex + 8, hex + 12, hex + 15,
                        hex + 18);
}

/* The type of the last activity tells Linear how the session stands. */
static json_t *content_of(const Post *post, Arena *arena) {
    if (post->kind == POST_PROGRESS && !text_empty(post->tool)) {
        return json_pack("{ss ss ss}", "type", "action", "action", post->tool, "parameter",
                         post->subject);
    }
    if (post->kind == POST_PROGRESS) {
        return json_pack("{ss ss}", "type", "thought", "body", post->headline);
    }
    const char *type = post->failed ? "error" : "response";
    type = post->turn_runs ? "thought" : type;
    bool asks = post->kind == POST_QUESTION || post->choices.count || post->turn_waits;
    return json_pack("{ss so}", "type", asks ? "elicitation" : type, "body",
                     json_text(slice_of(linear_body(post, arena))));
}

static bool add_activity(ConnectorCall call, const Post *post) {
    /* Later progress replaces itself, so it needs no id. */
    const char *id = text_empty(post->message) ? uuid_of(post, call.arena) : NULL;
    json_t *input = json_pack("{ss so ss* sb}", "agentSessionId", post->thread.key, "content",
                              content_of(post, call.arena), "id", id, "ephemeral",
                              !id && post->kind == POST_PROGRESS);
    if (post->kind != POST_PROGRESS && post->choices.count) {
        json_t *options = json_array();
        EACH (choice, post->choices) {
            json_array_append_new(options,
                                  json_pack("{so so}", "label", json_text(slice_of(choice->label)),
                                            "value", json_text(slice_of(choice->words))));
        }
        json_object_update_new(input, json_pack("{ss s{so}}", "signal", "select", "signalMetadata",
                                                "options", options));
    }
    OWNED(json_t) made = linear_call(call, CREATE_ACTIVITY, json_pack("{so}", "input", input));
    if (made || !id || call.err->transient) {
        return made != NULL;
    }
    Error refusal = *call.err;
    OWNED(json_t) earlier = linear_call(call, FIND_ACTIVITY, json_pack("{ss}", "id", id));
    if (!earlier && !call.err->transient) {
        *call.err = refusal;
    }
    return earlier != NULL;
}

/* The activity comes first, since Linear wants the first within ten seconds. */
static bool show(ConnectorCall call, Post *post) {
    bool begins = post->kind == POST_PROGRESS && text_empty(post->message);
    if (!post->settled && !add_activity(call, post) && !is_settled(call, NULL)) {
        return false;
    }
    EACH (link, post->links) {
        if ((begins || link->is_pull) && !add_link(call, post, link)) {
            return false;
        }
    }
    if ((post->todos && !update_plan(call, post)) ||
        (begins && *post->thread.place && !start_issue(call, post->thread.place))) {
        return false;
    }
    post->message = uuid_of(post, call.arena);
    return true;
}

static void find_uploads(ConnectorCall call, const char *text, Strings *out) {
    const char *storage = linear_storage_url(call);
    while (out->count <= THREAD_PICTURES_MAX && (text = strstr(text, storage))) {
        const char *path = text + strlen(storage);
        Slice id = {path, strspn(path, "0123456789abcdef-/")};
        const char *url = arena_printf(call.arena, "%s%.*s", storage, SLICE_ARG(id));
        if (id.len && !strings_have(*out, url)) {
            strings_add(call.arena, out, url);
        }
        text = path + id.len;
    }
}

/*
 * The webhook has the words, so only pictures are left to read. A link may be to a long video, so
 * one that fails is left out and not waited for.
 */
static bool read_pictures(ConnectorCall call, const Trigger *trigger, const char *since,
                          ThreadContext *out) {
    Strings urls = {0};
    find_uploads(call, trigger->text, &urls);
    find_uploads(call, *since ? "" : trigger->description, &urls);
    Deadline deadline = deadline_in(DOWNLOADS_MS);
    EACH (url, urls) {
        Slice picture;
        if (url - urls.items == THREAD_PICTURES_MAX || !deadline_left_ms(deadline)) {
            strings_add(call.arena, &out->omissions, "The issue's other files are left out.");
            break;
        }
        if (linear_download(call, *url, &picture) &&
            picture_check(picture, &(Picture){0}, call.err)) {
            *ARRAY_PUSH(call.arena, &out->pictures) = picture;
        } else {
            strings_add(
                call.arena, &out->omissions,
                arena_printf(call.arena, "The file %s is left out: %s.", *url, call.err->message));
        }
    }
    return !fiber_cancelled();
}

static const char *check(ConnectorCall call) {
    const Settings *settings = call.state->settings;
    const char *missing = LINEAR_WEBHOOKS.missing_setting(settings);
    if (missing) {
        bool is_begun = *settings->linear.client_id || *settings->linear.client_secret ||
                        *settings->linear.webhook_secret;
        return fail_null(call.err, is_begun ? ERR_MISCONFIGURED : ERR_NOT_SET_UP, "%s is not set",
                         missing);
    }
    OWNED(json_t) data = linear_call(call, WHO_AM_I, NULL);
    return data ? arena_printf(call.arena, "the agent is @%s in %s",
                               json_text_at(data, "viewer.displayName"),
                               json_text_at(data, "viewer.organization.name"))
                : NULL;
}

const Connector LINEAR_CONNECTOR = {
    .source = SOURCE_LINEAR,
    .name = "Linear",
    .reader = &LINEAR_WEBHOOKS,
    .where_to_connect = "to the agent, as a reply or after a mention of it",
    .channel_noun = "team",
    .post = show,
    .check = check,
    .read_thread = read_pictures,
};
