/* The routes that list previews and let a browser into one. */
#include "services/gateway/app/sandbox.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/previews/token.h"
#include "services/gateway/routes/handlers.h"

static bool find_session(Call *call, StoredSession *out) {
    if (!tunnels_check_enabled(call->gateway->tunnels, call->err)) {
        call->status = 501;
        return false;
    }
    return session_load_open(call->ctx, call->id, out);
}

static const char *origin_of(Call *call, int64_t port) {
    return preview_origin(call->gateway->site.preview_base, call->id, SLICE_INT(port), call->arena);
}

bool get_previews(Call *call) {
    StoredSession session;
    if (!find_session(call, &session)) {
        return false;
    }
    json_t *items = json_array();
    Strings ports = preview_ports(session.state->ports, call->arena);
    EACH (text, ports) {
        int64_t port = 0;
        slice_to_int(slice_of(*text), &port);
        json_array_append_new(items,
                              json_pack("{sI ss}", "port", port, "url", origin_of(call, port)));
    }
    return respond_list(call, "previews", items);
}

bool post_preview(Call *call) {
    StoredSession session;
    int64_t port = 0;
    if (!field_int(call->body, "port", (Range){1, UINT16_MAX}, &port) ||
        !find_session(call, &session)) {
        return false;
    }
    if (!port) {
        return refuse(call->ctx, "port", "is required");
    }
    if (!sandbox_log_use(call->ctx, call->id, (DirectUse){"preview.opened", .port = port},
                         json_pack("{sI}", "port", port))) {
        return false;
    }
    PreviewToken claims = {
        TOKEN_LINK, {call->id, port}, call->caller->key, clock_now_ms() + TOKEN_LINK_MS};
    const char *url = origin_of(call, port);
    const char *link =
        arena_printf(call->arena, "%s" PREVIEW_ENTER_PATH "?token=%s", url,
                     preview_token_sign(&call->gateway->site.key, &claims, call->arena));
    return respond_json(call, 201,
                        json_pack("{sI ss ss so}", "port", port, "url", url, "link", link,
                                  "expires_at", json_time(claims.expires_ms)));
}
