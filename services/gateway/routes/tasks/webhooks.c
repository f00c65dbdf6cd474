/* What a forge tells us. It proves itself by a signature over the body, and has no key. */
#include "common/crypto/encoding.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/deliveries.h"
#include "services/gateway/store/templates.h"
#include "services/gateway/store/threads.h"
#include "services/gateway/triggers/dispatcher.h"

#define PAYLOAD_MAX_BYTES (8 * MIB)

static bool is_signed(const HttpMessage *message, const char *secret) {
    Slice signature = slice_of(http_header(&message->headers, "X-Hub-Signature-256"));
    SCOPED(Buf) given = {.limit = DIGEST_BYTES};
    return slice_take_prefix(&signature, S("sha256=")) && hex_decode(&given, signature) &&
           hmac_sha256_verify(slice_of(secret), buf_slice(&message->body), buf_slice(&given));
}

/* A hook may be set to send its JSON as a form's field. */
static json_t *parse_payload(Slice body, Error *err) {
    if (!slice_take_prefix(&body, S("payload="))) {
        return json_parse_repairing(body, err);
    }
    SCOPED(Buf) decoded = {0};
    while (body.len) {
        percent_decode(&decoded, slice_split(&body, '+'));
        buf_add_byte(&decoded, ' ');
    }
    return json_parse_repairing(buf_slice(&decoded), err);
}

static bool take_push(Call *call, bool from_gitea, int *refreshed) {
    Slice branch = json_slice_at(call->body, "ref");
    const char *name = json_text_at(call->body, "repository.full_name");
    const char *repo = from_gitea
                           ? arena_printf(call->arena, "%s/%s",
                                          call->gateway->settings->forges[FORGE_GITEA].url, name)
                           : name;
    return !slice_take_prefix(&branch, S("refs/heads/")) ||
           !slice_equal(branch, json_slice_at(call->body, "repository.default_branch")) ||
           prebuilds_make_due(call->gateway->database, repo, refreshed, &call->err);
}

/* With the secrets of the session that it would continue, or else of one that it would make. */
static bool redact(Call *call, Trigger *trigger) {
    ForgeThread thread;
    SessionState state = {0};
    checkouts_add(&state.checkouts, trigger->repo, "", call->arena);
    if (!thread_select(call->gateway->database, (ThreadName){trigger->repo, trigger->number},
                       call->arena, &thread, &call->err)) {
        return false;
    }
    OWNED(Keyring) keyring = thread.session
                                 ? session_keyring(call->gateway, thread.session, &call->err)
                                 : state_keyring(call->gateway, "", &state, &call->err);
    const char **texts[] = {&trigger->title, &trigger->description, &trigger->text};
    for (size_t i = 0; keyring && i < COUNT_OF(texts); i++) {
        *texts[i] = scrub(keyring->redactor, call->arena, slice_of(*texts[i])).data;
    }
    return keyring != NULL;
}

/* The signature does not cover the delivery's id, so a repeat is also known by what it says. */
static bool store(Call *call, Trigger *trigger, bool *fresh) {
    const HttpMessage *message = &call->http->message;
    Slice occasion = trigger->occasion ? slice_of(trigger->occasion) : buf_slice(&message->body);
    const char *delivery = http_header(&message->headers, "X-GitHub-Delivery");
    if (!slice_is_word(slice_of(delivery), "-_.:") || slice_of(delivery).len > ID_MAX_BYTES) {
        delivery = "";
    }
    if (!redact(call, trigger) ||
        !delivery_insert(call->gateway->database, occasion, delivery, trigger, fresh, &call->err)) {
        return false;
    }
    dispatcher_wake(call->gateway);
    return true;
}

/* Gitea sends GitHub's headers too. */
static bool take_webhook(Call *call, bool from_gitea, const char *secret, const char *variable) {
    const HttpMessage *message = &call->http->message;
    if (*secret && !http_read_body(call->http, PAYLOAD_MAX_BYTES)) {
        return true;
    }
    if (!*secret || !is_signed(message, secret)) {
        call->status = 401;
        return fail(&call->err, "unauthorized", "%s %s",
                    *secret ? "X-Hub-Signature-256 was not made with" : "this Outboard has no",
                    variable);
    }
    call->gateway->webhook_verified = true;
    if (!(call->body = parse_payload(buf_slice(&message->body), &call->err))) {
        call->status = 400;
        return error_wrap(&call->err, "the body is not valid JSON");
    }
    Webhook webhook = {from_gitea, http_header(&message->headers, "X-GitHub-Event"), call->body};
    Trigger trigger;
    int refreshed = 0;
    bool stored = false;
    if ((text_equal(webhook.event, "push") && !take_push(call, from_gitea, &refreshed)) ||
        (trigger_read(&webhook, call->gateway->settings, call->arena, &trigger) &&
         !store(call, &trigger, &stored))) {
        return false;
    }
    http_respond_json(call->http, 200,
                      json_pack("{si sb}", "prebuilds_refreshed", refreshed, "stored", stored));
    return true;
}

bool post_github_webhook(Call *call) {
    return take_webhook(call, false, call->gateway->settings->github_webhook_secret,
                        "GITHUB_WEBHOOK_SECRET");
}

bool post_gitea_webhook(Call *call) {
    const Settings *settings = call->gateway->settings;
    return *settings->forges[FORGE_GITEA].url
               ? take_webhook(call, true, settings->gitea_webhook_secret, "GITEA_WEBHOOK_SECRET")
               : take_webhook(call, true, "", "GITEA_URL");
}
