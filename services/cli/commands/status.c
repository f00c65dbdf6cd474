/* What `FCALL outboard_status 0` says, for those without redis-cli at hand. */
#include "services/cli/commands/commands.h"
#include "services/cli/stack/stack.h"
#include "services/shared/service.h"

static bool ask_gateway(const Invocation *invocation, Error *err) {
    bool as_json = invocation->options.json != NULL;
    SCOPED(Client) client = {0};
    SCOPED(HttpReply) reply = {0};
    HttpCall call = {.headers =
                         STRINGS(as_json ? "Accept: application/json" : "Accept: text/plain")};
    if (!client_open(&client, &invocation->settings, NULL, err) ||
        !client_send(&client, "/v1/status", call, &reply, err)) {
        return false;
    }
    show(PLAIN, buf_slice(&reply.body));
    end_line();
    return true;
}

bool invocation_find_redis(Invocation *invocation, Error *err) {
    Settings *settings = &invocation->settings;
    if (!*settings->redis_url) {
        settings->redis_url = client_env_get(settings->data_dir, "REDIS_URL", &settings->arena);
    }
    return *settings->redis_url ||
           fail(err, ERR_MISCONFIGURED,
                "REDIS_URL is not set, and `outboard up` is not running on %s", settings->data_dir);
}

bool command_status(Invocation *invocation, Error *err) {
    Settings *settings = &invocation->settings;
    if (!invocation_load(invocation, err)) {
        return false;
    }
    if (invocation->logged_in) {
        return ask_gateway(invocation, err);
    }
    if (!invocation_find_redis(invocation, err)) {
        return *settings->url && ask_gateway(invocation, err);
    }
    OWNED(Queue) queue = service_open_queue(settings, err);
    Slices call = SLICES(S("FCALL"), S("outboard_status"), S("0"),
                         invocation->options.json ? S("json") : S("text"));
    OWNED(redisReply) lines = queue ? redis_call(queue->redis, call, REDIS_CALL_MS, err) : NULL;
    if (!lines && slice_contains(slice_of(err->message), S("Function not found"))) {
        return fail(err, ERR_UNAVAILABLE, "none of Outboard's services has reached this Redis");
    }
    for (size_t i = 0; redis_element(lines, i); i++) {
        show(PLAIN, redis_slice(redis_element(lines, i)));
        show(PLAIN, S("\n"));
    }
    show(PLAIN, redis_slice(lines));
    end_line();
    return lines != NULL;
}
