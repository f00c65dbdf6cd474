#include "services/gateway/routes/routes.h"

#include "common/metrics/metrics.h"
#include "services/shared/monitor.h"

bool get_health(Call *call) {
    monitor_respond_health(call->http);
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

bool get_metrics(Call *call) {
    static Metric streams = {METRIC_GAUGE, "outboard_event_streams", "Open event streams."};
    metric_set(&streams, NO_LABELS, (double)hub_stream_count(call->gateway->hub));
    monitor_respond_metrics(call->http);
    return true;
}

bool get_openapi(Call *call) {
    http_respond(call->http, 200, "application/json", call->gateway->openapi_json);
    return true;
}
