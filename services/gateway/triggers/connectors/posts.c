#include "services/gateway/triggers/connectors/posts.h"

#include "proto/session/network.h"
#include "proto/session/question.h"
#include "services/shared/forges.h"
#include "services/shared/secrets/credentials.h"

#include <inttypes.h>

#define BODY_MAX_BYTES (8 * KIB)
#define EXCERPT_MAX_BYTES 200
#define OPTIONS_MAX 10
#define PULLS_MAX 10

/* It is redacted before it is cut to length, which could leave half a secret. */
static const char *fit(const Audience *audience, Slice text, size_t max_bytes, bool *cut) {
    Arena *arena = audience->arena;
    SCOPED(Buf) clean = {0};
    EACH_PART (part, scrub(audience->keyring->redactor, arena, text), '\0') {
        buf_add_text(&clean, clean.len ? UTF8_REPLACEMENT : "");
        buf_add(&clean, part);
    }
    Slice whole = slice_of(
        keyring_name_marks(audience->keyring, without_keys(arena, buf_text(&clean)), arena));
    Slice head = utf8_head(whole, max_bytes);
    *cut |= head.len < whole.len;
    return arena_printf(arena, "%.*s%s", SLICE_ARG(head), head.len < whole.len ? "…" : "");
}

const char *post_excerpt(const Audience *audience, Slice text) {
    Slice fitted = slice_of(fit(audience, text, EXCERPT_MAX_BYTES, &(bool){0}));
    return arena_text(audience->arena, slice_first_line(slice_trim(fitted)));
}

const char *post_subject(const Audience *audience, const json_t *arguments) {
    EACH (name, STRINGS("command", "pattern", "path", "url", "name")) {
        if (json_is_string(json_at(arguments, *name))) {
            return post_excerpt(audience, json_slice_at(arguments, *name));
        }
    }
    return "";
}

void post_link_session(const Audience *audience, Post *post) {
    *ARRAY_PUSH(audience->arena, &post->links) =
        (PostLink){"Open the session", audience->session_url};
}

static Post post_of(const Audience *audience, PostKind kind, const char *headline) {
    Post post = {kind, .headline = headline};
    if (audience->title) {
        post.headline = arena_printf(audience->arena, "%s: %s", audience->title, headline);
    }
    post_link_session(audience, &post);
    return post;
}

static const char *minutes_of(int64_t ms, const char *before, Arena *arena) {
    return ms < MINUTE_MS ? "" : arena_printf(arena, "%s%" PRId64 " min", before, ms / MINUTE_MS);
}

Post post_progress(const Audience *audience, const json_t *activity, bool waits, int64_t now_ms) {
    Arena *arena = audience->arena;
    const StoredRun *run = audience->run;
    if (json_at(audience->result, "joined_run_id")) {
        return (Post){POST_PROGRESS, .headline = "Passed on to the agent."};
    }
    Post post = post_of(audience, POST_PROGRESS, "Waiting for an answer.");
    post.settled = waits || run->finished_ms;
    post.todos = audience->details ? json_at(activity, "todos") : NULL;
    if (run->finished_ms) {
        post.headline = arena_printf(
            arena, "Ended%s.", minutes_of(run->finished_ms - run->created_ms, " after ", arena));
        return post;
    }
    if (!waits) {
        post.headline = arena_printf(arena, "Working on it%s.",
                                     minutes_of(now_ms - run->created_ms, ", so far ", arena));
        post.tool = audience->details ? json_text_at(activity, "tool") : "";
        post.subject = audience->details ? json_text_at(activity, "subject") : "";
    }
    *ARRAY_PUSH(arena, &post.choices) =
        (PostChoice){"Stop", arena_printf(arena, "stop %s", run->id)};
    return post;
}

static const char *headline_of(const char *kind) {
    static const char *const HEADLINES[][2] = {
        {"question", "The agent has a question."},
        {PLAN_APPROVAL, "The agent has a plan for you to approve."},
        {NETWORK_APPROVAL, "The agent asks to reach the network."},
        {"push_approval", "The agent asks to push."},
        {"tool_approval", "The agent asks to use a tool."},
    };
    for (size_t i = 0; i < COUNT_OF(HEADLINES); i++) {
        if (text_equal(kind, HEADLINES[i][0])) {
            return HEADLINES[i][1];
        }
    }
    return "The agent is waiting for you.";
}

/* This is what a yes would allow. */
static void write_request(Buf *out, const json_t *question) {
    JSON_EACH (host, json_at(question, "hosts")) {
        buf_printf(out, "%s\n", json_text_at(host, ""));
    }
    if (json_at(question, "branch")) {
        buf_printf(out, "%s to %s of %s\n\n%s\n\n%s", json_text_at(question, "commit"),
                   json_text_at(question, "branch"), json_text_at(question, "repo"),
                   json_text_at(question, "message"), json_text_at(question, "summary"));
    }
    buf_add(out, json_slice_at(question, "tool"));
    JSON_EACH_MEMBER (name, value, json_at(question, "arguments")) {
        buf_printf(out, "\n%s: ", name);
        if (json_is_string(value)) {
            buf_add(out, json_slice_at(value, ""));
        } else {
            json_write(out, value);
        }
    }
}

static void offer(Post *post, Arena *arena, const char *label, const char *verb,
                  const json_t *question, const char *value) {
    *ARRAY_PUSH(arena, &post->choices) =
        (PostChoice){label, arena_printf(arena, "%s %s%s%s", verb, json_text_at(question, "id"),
                                         *value ? " " : "", value)};
}

static void offer_answers(const Audience *audience, const json_t *question, bool cut, Post *post) {
    Arena *arena = audience->arena;
    JSON_EACH (option, json_at(question, "options")) {
        if (post->choices.count < OPTIONS_MAX) {
            offer(post, arena, post_excerpt(audience, json_slice_at(option, "")), "choose",
                  question, SLICE_INT((int64_t)post->choices.count + 1).data);
        }
    }
    if (!text_equal(json_text_at(question, "expects"), "approve")) {
        return;
    }
    bool is_network = text_equal(json_text_at(question, "kind"), NETWORK_APPROVAL);
    if (cut) {
        post->headline = arena_printf(
            arena, "%s It is too long to show here, so approve it in the session.", post->headline);
    } else {
        offer(post, arena, is_network ? "Allow" : "Approve", "approve", question, "");
    }
    if (!cut && is_network && json_array_size(json_at(question, "repos"))) {
        offer(post, arena, "Allow for the repository", "approve", question, ALLOW_FOR_REPOSITORY);
    }
    offer(post, arena, "Reject", "reject", question, "");
}

Post post_question(const Audience *audience, const json_t *question) {
    Post post = post_of(audience, POST_QUESTION, headline_of(json_text_at(question, "kind")));
    if (!audience->details) {
        post.markdown = "Answer it in the session, or in your direct messages if they are on.";
        return post;
    }
    SCOPED(Buf) words = {0};
    SCOPED(Buf) request = {0};
    EACH (field, STRINGS("question", "plan", "reason")) {
        buf_add(&words, json_slice_at(question, *field));
    }
    write_request(&request, question);
    bool cut = false;
    size_t room = words.len && request.len ? BODY_MAX_BYTES / 2 : BODY_MAX_BYTES;
    post.markdown = fit(audience, buf_slice(&words), room, &cut);
    post.verbatim = fit(audience, slice_trim(buf_slice(&request)), room, &cut);
    offer_answers(audience, question, cut, &post);
    return post;
}

const char *post_verdict(const Audience *audience, const json_t *answer, const char *name) {
    const json_t *approved = json_at(answer, "approved");
    Slice text = json_slice_at(answer, "text");
    bool is_quoted = audience->details && text.len;
    const char *verb = json_is_true(approved) ? "Approved" : "Answered";
    verb = json_is_false(approved) && !text.len ? "Rejected" : verb;
    return arena_printf(audience->arena, "%s by %s%s%s", verb, name, is_quoted ? ": " : ".",
                        is_quoted ? post_excerpt(audience, text) : "");
}

Post post_result(const Audience *audience) {
    Arena *arena = audience->arena;
    const StoredRun *run = audience->run;
    bool succeeded = text_equal(run->status, "succeeded");
    bool failed = text_equal(run->status, "failed");
    const char *headline = succeeded ? "Done." : "Stopped.";
    if (json_is_true(json_at(audience->result, "plan_rejected"))) {
        headline = "The plan was rejected, so nothing has been changed.";
    }
    Post post = post_of(audience, POST_RESULT,
                        failed ? arena_printf(arena, "Failed: %s.", run->error_code) : headline);
    post.failed = failed;
    JSON_EACH (pull, json_at(audience->result, "pull_requests")) {
        const char *label = arena_printf(
            arena, "Pull request %s",
            pull_reference(json_text_at(pull, "url"), json_int_at(pull, "number"), arena));
        if (post.links.count <= PULLS_MAX) {
            *ARRAY_PUSH(arena, &post.links) = (PostLink){label, json_text_at(pull, "url"), true};
        }
    }
    if (audience->details && succeeded) {
        Slice text = json_slice_at(audience->result, "text");
        text = text.len ? text : json_slice_at(audience->result, "report");
        post.markdown = fit(audience, text, BODY_MAX_BYTES, &(bool){0});
    }
    /* A failure's message may name the operator's hosts and files. */
    if (audience->is_direct && failed) {
        post.verbatim = fit(audience, slice_of(run->error_message), BODY_MAX_BYTES, &(bool){0});
    }
    return post;
}
