#include "services/shared/monitor.h"

#include "common/metrics/metrics.h"

static Metric build_info = {METRIC_GAUGE, "outboard_build_info", "Always 1.",
                            .labels = {"service", "version"}};

void monitor_begin(const char *service) {
    metric_set(&build_info, LABELS(service, OUTBOARD_VERSION), 1);
    usage_begin();
}

void monitor_respond_health(HttpRequest *request) {
    http_respond_json(request, 200,
                      json_pack("{ss ss}", "status", "ok", "version", OUTBOARD_VERSION));
}

void monitor_respond_metrics(HttpRequest *request) {
    SCOPED(Buf) text = {0};
    usage_sample();
    metrics_write(&text);
    http_respond(request, 200, METRICS_CONTENT_TYPE, buf_slice(&text));
}

void monitor_handle(HttpRequest *request, void *arg) {
    (void)arg;
    const HttpMessage *message = &request->message;
    bool wants_metrics = text_equal(message->path, "/metrics");
    Error err;
    if (!wants_metrics && !text_equal(message->path, "/healthz")) {
        fail(&err, ERR_NOT_FOUND, "a worker serves only /metrics and /healthz");
        http_respond_problem(request, 404, &err, NULL);
    } else if (!text_equal(message->method, "GET") && !text_equal(message->method, "HEAD")) {
        fail(&err, "method_not_allowed", "this path takes GET");
        http_set_header(request, "Allow", "GET");
        http_respond_problem(request, 405, &err, NULL);
    } else if (wants_metrics) {
        monitor_respond_metrics(request);
    } else {
        monitor_respond_health(request);
    }
}
