#include "services/cli/turn.h"

#include "common/base/yaml.h"
#include "common/http/sse.h"
#include "common/io/file.h"
#include "services/cli/render.h"

#include <inttypes.h>

#define STREAM_MS (24 * HOUR_MS)
#define SILENCE_MS MINUTE_MS /* the gateway sends heartbeats */
#define OUTAGE_MS (2 * MINUTE_MS)
#define RECONNECT_PAUSE_MS 300

typedef struct {
    const char *run;
    int64_t seq;
    Deadline patience;
    Renderer renderer;
    json_t *ending; /* the data of run.finished */
} Follower;

static void follower_free(Follower *follower) {
    renderer_free(&follower->renderer);
    json_decref(follower->ending);
}
DEFINE_SCOPED(Follower, follower_free)

static json_t *given(const char *option) {
    return option ? json_text(slice_of(option)) : NULL;
}

static json_t *read_policy(const char *path, Error *err) {
    SCOPED(Buf) text = {.limit = MIB};
    json_t *policy = file_read(path, &text, err) ? yaml_to_json(buf_slice(&text), err) : NULL;
    if (json_is_object(policy)) {
        return policy;
    }
    if (policy) {
        fail(err, ERR_INVALID, "must hold a mapping");
    }
    json_decref(policy);
    error_wrap(err, "--policy");
    return NULL;
}

json_t *turn_session(Client *client, const Options *options, Error *err) {
    json_t *policy = NULL;
    if (options->policy && !(policy = read_policy(options->policy, err))) {
        return NULL;
    }
    if (!options->session) {
        return client_json(client, "/v1/sessions",
                           json_pack("{so* so* so* so* so* so*}", "check", given(options->check),
                                     "repo", given(options->repo), "base", given(options->base),
                                     "model", given(options->model), "publish",
                                     given(options->publish), "policy", policy),
                           err);
    }
    if (!slice_is_word(slice_of(options->session), "_")) {
        fail(err, ERR_INVALID, "%s is not a session's id", options->session);
        return NULL;
    }
    return client_json(client, arena_printf(&client->arena, "/v1/sessions/%s", options->session),
                       NULL, err);
}

static bool on_event(void *arg, const SseEvent *frame, Error *err) {
    Follower *follower = arg;
    OWNED(json_t) event = json_parse(frame->data, err);
    follower->seq = max_int(follower->seq, json_int_at(event, "seq"));
    Slice run = json_slice_at(event, "run_id");
    if (!slice_is(slice_split(&run, '-'), follower->run)) {
        return event != NULL;
    }
    const char *type = json_text_at(event, "type");
    if (run.len) {
        render_child_event(type, json_at(event, "data"));
        return true;
    }
    render_event(&follower->renderer, type, json_at(event, "data"));
    if (text_equal(type, "run.finished")) {
        follower->ending = json_incref(json_at(event, "data"));
        return fail(err, ERR_CLOSED, "the run has finished");
    }
    return true;
}

static bool follow(Client *client, const char *session, Follower *follower, Error *err) {
    do {
        SCOPED(SseParser) parser = {.handler = on_event, .arg = follower};
        SCOPED(HttpReply) reply = {0};
        SCOPED(Buf) path = {0};
        buf_printf(&path, "/v1/sessions/%s/events?after=%" PRId64, session, follower->seq);
        HttpCall call = {.timeout_ms = STREAM_MS,
                         .silence_ms = SILENCE_MS,
                         .sink = sse_feed,
                         .sink_arg = &parser};
        bool closed_cleanly = client_send(client, path.data, call, &reply, err);
        if (follower->ending) {
            return true;
        }
        if (http_reply_ok(&reply)) {
            follower->patience = deadline_in(OUTAGE_MS);
        }
        if (!closed_cleanly && (!err->transient || deadline_left_ms(follower->patience) == 0)) {
            return false;
        }
    } while (fiber_sleep(RECONNECT_PAUSE_MS, err));
    return false;
}

static bool interrupt(Client *client, const char *run, Error *err) {
    if (!client->loan.own) {
        return fail(err, ERR_CANCELLED, "the run goes on; stop it with `outboard cancel %s`", run);
    }
    SCOPED(Shield) shield = fiber_shield();
    OWNED(json_t) ended = client_cancel(client, run, err);
    return ended && fail(err, ERR_CANCELLED, "the run was cancelled");
}

bool turn_run(Client *client, const json_t *session, Slice prompt, const char *model, Error *err) {
    const char *id = json_text_at(session, "id");
    OWNED(json_t) accepted =
        client_json(client, arena_printf(&client->arena, "/v1/sessions/%s/messages", id),
                    json_pack("{so so*}", "text", json_text(prompt), "model", given(model)), err);
    return accepted && turn_follow(client, id, json_int_at(session, "last_seq"),
                                   json_text_at(accepted, "run_id"), err);
}

bool turn_follow(Client *client, const char *session, int64_t after, const char *run, Error *err) {
    SCOPED(Follower) follower = {run, after, deadline_in(OUTAGE_MS)};
    if (!follow(client, session, &follower, err)) {
        return fiber_cancelled() && interrupt(client, follower.run, err);
    }
    return text_equal(json_text_at(follower.ending, "status"), "succeeded") ||
           fail(err, json_text_at(follower.ending, "error.code"), "%s",
                json_text_at(follower.ending, "error.message"));
}
