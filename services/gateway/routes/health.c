#include "services/gateway/routes/routes.h"

bool get_health(Call *call) {
    http_respond_json(call->http, 200,
                      json_pack("{ss ss}", "status", "ok", "version", OUTBOARD_VERSION));
    return true;
}

bool get_readiness(Call *call) {
    Gateway *gateway = call->gateway;
    OWNED(PGresult) postgres = pg_query(gateway->database, "SELECT 1", PG_NO_PARAMS, &call->err);
    if (!postgres || !queue_ping(gateway->queue, &call->err)) {
        call->status = 503;
        return fail(&call->err, ERR_UNAVAILABLE, "%s does not answer",
                    postgres ? "Redis" : "Postgres");
    }
    return get_health(call);
}

bool get_openapi(Call *call) {
    http_respond(call->http, 200, "application/json", call->gateway->openapi_json);
    return true;
}
