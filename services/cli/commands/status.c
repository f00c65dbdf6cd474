/* What `FCALL outboard_status 0` says, for those without redis-cli at hand. */
#include "proto/service.h"
#include "services/cli/commands/commands.h"
#include "services/cli/stack/stack.h"

bool command_status(Invocation *invocation, Error *err) {
    Settings *settings = &invocation->settings;
    if (!invocation_load(invocation, err)) {
        return false;
    }
    if (!*settings->redis_url) {
        settings->redis_url = client_env_get(settings->data_dir, "REDIS_URL", &settings->arena);
    }
    if (!*settings->redis_url) {
        return fail(err, ERR_MISCONFIGURED,
                    "REDIS_URL is not set, and `outboard up` is not running on %s",
                    settings->data_dir);
    }
    OWNED(Queue) queue = service_open_queue(settings, err);
    Slices call = SLICES(S("FCALL"), S("outboard_status"), S("0"));
    OWNED(redisReply) lines = queue ? redis_call(queue->redis, call, REDIS_CALL_MS, err) : NULL;
    if (!lines && slice_contains(slice_of(err->message), S("Function not found"))) {
        return fail(err, ERR_UNAVAILABLE, "none of Outboard's services has reached this Redis");
    }
    for (size_t i = 0; redis_element(lines, i); i++) {
        show(PLAIN, redis_slice(redis_element(lines, i)));
        show(PLAIN, S("\n"));
    }
    return lines != NULL;
}
