/* The routes by which programs give Outboard work: tasks, and webhooks. */
#include "common/crypto/encoding.h"
#include "services/gateway/app/task_fields.h"
#include "services/gateway/routes/handlers.h"
#include "services/gateway/triggers/webhooks.h"
#include "services/shared/service.h"

#include <string.h>

#define WEBHOOK_MAX_BYTES (8 * MIB)

bool post_task(Call *call) {
    Task task;
    Creation run;
    const char *session = NULL;
    return task_read(call->body, basename(call->http->message.path), &task) &&
           call_creation(call, "run", &run) && task_start(call->ctx, &run, &task, &session) &&
           respond_accepted(call, run.id, session);
}

bool get_callback_secret(Call *call) {
    if (!call->caller->writes) {
        return fail(call->err, ERR_FORBIDDEN, "this key lacks the scope `write`");
    }
    if (!call->gateway->keys.count) {
        return fail(call->err, ERR_MISCONFIGURED, "the gateway has no ENCRYPTION_KEY");
    }
    Digest key = callback_key(call->gateway->keys.items, call->caller->user);
    SCOPED(Buf) secret = {0};
    buf_add(&secret, S("whsec_"));
    base64_encode(&secret, digest_slice(&key));
    return respond_json(call, 200, json_pack("{ss}", "secret", buf_text(&secret)));
}

/* A webhook has no key, and proves itself in its source's own way. */
bool post_webhook(Call *call) {
    const HttpMessage *message = &call->http->message;
    const Source *source = source_find(basename(message->path));
    if (!source_check_set_up(source, call->gateway->settings, call->err)) {
        return false;
    }
    if (!http_read_body(call->http, WEBHOOK_MAX_BYTES)) {
        return true;
    }
    WebhookReceipt receipt;
    if (!webhook_receive(call->ctx, source, &message->headers, buf_slice(&message->body),
                         &receipt)) {
        call->status = error_is(call->err, ERR_INVALID) ? 400 : 0;
        return false;
    }
    return respond_json(call, 200,
                        json_pack("{si sb}", "prebuilds_refreshed", receipt.prebuilds_refreshed,
                                  "stored", receipt.stored));
}
