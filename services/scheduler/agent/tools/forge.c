/* The tools by which an agent uses the forge. The GitHub worker does what they ask. */
#include "common/crypto/hash.h"
#include "proto/messages/forge_talk.h"
#include "proto/session/git_names.h"
#include "services/scheduler/agent/tools/tool.h"
#include "services/shared/secrets/credentials.h"

#include <inttypes.h>

#define QUERY_MAX_BYTES 200
#define TITLE_MAX_BYTES 200
#define TEXT_MAX_BYTES (16 * KIB)
#define NOTES_MAX 50
#define MARK_DIGITS 16

/* A submodule that is read as the public reads it gets no credentials here either. */
static bool is_reachable(const Checkout *checkout) {
    return repo_is_on_forge(checkout->repo) &&
           (!checkout->submodule ||
            strings_have(STRINGS(CHECKOUT_READ, CHECKOUT_WRITE), checkout->access));
}

static Checkout *checkout_named(const ToolUse *use, Error *err) {
    Slice name = json_slice_at(use->arguments, "repo");
    SCOPED(Buf) known = {0};
    EACH (checkout, use->flow->session->checkouts) {
        if (!is_reachable(checkout)) {
            continue;
        }
        if (!name.len || slice_is_any_case(name, repo_short_name(checkout->repo))) {
            return checkout;
        }
        buf_printf(&known, "%s%s", known.len ? ", " : "", repo_short_name(checkout->repo));
    }
    fail(err, ERR_INVALID, "`repo` must be one of the session's own: %s", buf_text(&known));
    return NULL;
}

static bool text_at(const json_t *holder, const char *name, size_t max_bytes, Arena *arena,
                    const char **out, Error *err) {
    Slice text = json_slice_at(holder, name);
    if (text.len > max_bytes) {
        return fail(err, ERR_INVALID, "`%s` may have at most %zu bytes", name, max_bytes);
    }
    *out = arena_text(arena, text);
    return true;
}

/* A key that somebody has pasted is no stored secret, so the worker would not redact it. */
static bool public_text_at(const json_t *holder, const char *name, size_t max_bytes, Arena *arena,
                           const char **out, Error *err) {
    if (!text_at(holder, name, max_bytes, arena, out, err)) {
        return false;
    }
    *out = without_keys(arena, *out);
    return true;
}

static bool always(const ToolUse *use) {
    return true;
}

static bool start_reading(const ToolUse *use, ForgeReading reading, Error *err) {
    const Checkout *checkout = checkout_named(use, err);
    if (!checkout) {
        return false;
    }
    reading.repo = checkout->repo;
    use->call->number = flow_step(use->flow, &JOB_FORGE_READ, &reading, (StepOptions){0});
    return true;
}

static bool read_thread(const ToolUse *use, Error *err) {
    const char *part = json_text_at(use->arguments, "part");
    part = *part ? part : FORGE_PART_THREAD;
    if (!strings_have(STRINGS(FORGE_PART_THREAD, FORGE_PART_DIFF, FORGE_PART_CHECKS), part)) {
        return fail(err, ERR_INVALID, "`part` must be thread, diff or checks");
    }
    ForgeReading reading = {.part = part,
                            .number = json_int_at(use->arguments, "number"),
                            .offset = json_int_at(use->arguments, "offset")};
    return start_reading(use, reading, err);
}

static bool search(const ToolUse *use, Error *err) {
    ForgeReading reading = {.part = FORGE_PART_SEARCH};
    return text_at(use->arguments, "query", QUERY_MAX_BYTES, use->flow->arena, &reading.query,
                   err) &&
           start_reading(use, reading, err);
}

static void take_text(Flow *flow, AgentCall *call, const Input *input) {
    const ForgeText *found = input->value;
    if (found) {
        call_finish(flow, call, (ToolResult){slice_of(found->text)});
    } else {
        call_fail(flow, call, input->failure->message, NULL);
    }
}

const AgentTool agent_tool_forge_read = {always, read_thread, take_text, INPUT_STEP};
const AgentTool agent_tool_forge_search = {always, search, take_text, INPUT_STEP};

static bool opens_pull_requests(const SessionState *session, const Checkout *checkout) {
    return text_equal(session->publish, PUBLISH_MODE_PR) && !session->policy.read_only &&
           (!checkout->submodule || text_equal(checkout->access, CHECKOUT_WRITE));
}

/* A session that publishes nothing may still speak in the thread that has called it. */
static bool start_posting(const ToolUse *use, ForgePost post, Error *err) {
    Flow *flow = use->flow;
    const SessionState *session = flow->session;
    const Checkout *checkout = checkout_named(use, err);
    if (!checkout ||
        !public_text_at(use->arguments, "body", TEXT_MAX_BYTES, flow->arena, &post.text, err)) {
        return false;
    }
    post.repo = checkout->repo;
    post.number = json_int_at(use->arguments, "number");
    bool was_called = checkout == session_root(session) && session->asked_on &&
                      post.number == session->asked_on && !session->policy.read_only;
    if (!was_called && !opens_pull_requests(session, checkout)) {
        return fail(err, ERR_INVALID,
                    "this session may not post there, as it opens no pull requests; put what you "
                    "have to say in your final reply");
    }
    post.commit = was_called ? checkout->asked_commit : "";
    /* The same words from the same run are posted once, however often the step is tried. */
    Digest digest = sha256(use->call->block.text);
    post.mark = arena_printf(flow->arena, "%s.%.*s", flow->run_id, MARK_DIGITS,
                             digest_hex(&digest, flow->arena));
    use->call->number = flow_step(flow, &JOB_FORGE_POST, &post, (StepOptions){0});
    return true;
}

static bool reply(const ToolUse *use, Error *err) {
    return start_posting(use, (ForgePost){.reply_to = json_int_at(use->arguments, "comment_id")},
                         err);
}

/* The fence must be longer than any run of backticks in the code. */
static const char *with_suggestion(const char *text, Slice code, Arena *arena) {
    SCOPED(Buf) fence = {0};
    buf_add(&fence, S("```"));
    while (slice_contains(code, buf_slice(&fence))) {
        buf_add_byte(&fence, '`');
    }
    slice_take_suffix(&code, S("\n"));
    return arena_printf(arena, "%s\n\n%ssuggestion\n%.*s%s%s", text, fence.data, SLICE_ARG(code),
                        code.len ? "\n" : "", fence.data);
}

static bool read_note(const json_t *given, Arena *arena, ReviewNote *out, Error *err) {
    const char *code = NULL;
    *out = (ReviewNote){.first_line = json_int_at(given, "start_line"),
                        .line = json_int_at(given, "line")};
    if (!text_at(given, "path", CHECKOUT_PATH_MAX_BYTES, arena, &out->path, err) ||
        !public_text_at(given, "body", TEXT_MAX_BYTES, arena, &out->text, err) ||
        !text_at(given, "suggestion", KIB * 4, arena, &code, err)) {
        return false;
    }
    if (!*out->path || !*out->text || out->line < 1 || out->first_line < 0 ||
        out->first_line > out->line) {
        return fail(
            err, ERR_INVALID,
            "it needs a `path`, a `body`, and a `line` that is not before its `start_line`");
    }
    /* One click commits a suggestion, so it must not be altered. */
    if (!text_equal(code, without_keys(arena, code))) {
        return fail(err, ERR_INVALID,
                    "its `suggestion` seems to hold a key or a password; leave the suggestion out");
    }
    out->first_line = out->first_line == out->line ? 0 : out->first_line;
    /* Models send "" for what they leave out, so a blank line is how lines are deleted. */
    out->text = *code ? with_suggestion(out->text, slice_of(code), arena) : out->text;
    return true;
}

static bool review(const ToolUse *use, Error *err) {
    Arena *arena = use->flow->arena;
    const json_t *given = json_at(use->arguments, "comments");
    ForgePost post = {.is_review = true};
    if (json_array_size(given) > NOTES_MAX) {
        return fail(err, ERR_INVALID, "a review has at most %d comments", NOTES_MAX);
    }
    for (size_t i = 0; i < json_array_size(given); i++) {
        if (!read_note(json_array_get(given, i), arena, ARRAY_PUSH(arena, &post.notes), err)) {
            return error_wrap(err, "comment %zu", i + 1);
        }
    }
    return start_posting(use, post, err);
}

static void take_posted(Flow *flow, AgentCall *call, const Input *input) {
    if (input->failure) {
        call_fail(flow, call, input->failure->message, NULL);
    } else {
        call_finish(flow, call, (ToolResult){S("Posted.")});
    }
}

const AgentTool agent_tool_forge_reply = {.start = reply, take_posted, INPUT_STEP, .posts = true};
const AgentTool agent_tool_forge_review = {.start = review, take_posted, INPUT_STEP, .posts = true};

/* This only takes note, since the words must not go out before the commits that they tell of. */
static bool describe(const ToolUse *use, Error *err) {
    Flow *flow = use->flow;
    Checkout *checkout = checkout_named(use, err);
    const char *title = NULL;
    const char *body = NULL;
    if (!checkout ||
        !public_text_at(use->arguments, "title", TITLE_MAX_BYTES, flow->arena, &title, err) ||
        !text_at(use->arguments, "body", TEXT_MAX_BYTES, flow->arena, &body, err)) {
        return false;
    }
    RemoteState *remote = &checkout->remote;
    if (!opens_pull_requests(flow->session, checkout) ||
        text_equal(remote->branch, checkout->base)) {
        return fail(err, ERR_INVALID, "this session has no pull request of its own there");
    }
    /* A forge trims a title, which would then pass for a person's edit. */
    title = arena_text(flow->arena, slice_trim(slice_of(title)));
    if (slice_contains(slice_of(title), S("\n"))) {
        return fail(err, ERR_INVALID, "`title` must be one line");
    }
    if (*title) {
        remote->former_title = *remote->former_title ? remote->former_title : checkout->title;
        checkout->title = title;
    }
    if (*body) {
        checkout->description = body;
        checkout->description_ms = flow->now_ms;
    }
    const json_t *draft = json_at(use->arguments, "draft");
    if (draft) {
        remote->readiness = json_is_true(draft) ? PULL_DRAFT : PULL_READY;
    }
    remote->pull_request_owed = true;
    call_finish(flow, use->call, (ToolResult){S("Noted. It takes effect when your turn ends.")});
    return true;
}

const AgentTool agent_tool_forge_describe = {.start = describe, .posts = true};
