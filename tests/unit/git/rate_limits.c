#include "common/http/server.h"
#include "common/io/net.h"
#include "services/github/forges/rest.h"
#include "tests/unit/support/check.h"

#define SECONDARY "{\"message\": \"You have exceeded a secondary rate limit.\"}"

/* A forge that gives every request the same answer. */
typedef struct {
    int status;
    const char *body;
    const char *reset; /* when the hourly limit, which is used up, ends */
    int requests;
    HttpServer *server;
    Throttle throttle;
    Rest rest;
} Rig;

static void respond(HttpRequest *request, void *arg) {
    Rig *rig = arg;
    rig->requests++;
    if (!http_read_body(request, KIB)) {
        return;
    }
    if (rig->reset) {
        http_set_header(request, "x-ratelimit-remaining", "0");
        http_set_header(request, "x-ratelimit-reset", rig->reset);
    }
    http_respond(request, rig->status, "application/json", slice_of(rig->body));
}

static void rig_start(Rig *rig) {
    Address address = {"127.0.0.1", 0};
    rig->server = http_server_start(tcp_listen(&address, problem), respond, rig);
    rig->rest = (Rest){http_client_new(),
                       scratch,
                       "GitHub",
                       arena_printf(scratch, "http://%s", address_format(address, scratch)),
                       "",
                       .throttle = &rig->throttle};
}

static void rig_stop(Rig *rig) {
    http_client_free(rig->rest.http);
    http_server_stop(rig->server, 0);
}
DEFINE_SCOPED(Rig, rig_stop)

/* How long a write is told to wait. */
static int64_t wait_ms(const Rig *rig) {
    SCOPED(RestReply) reply = {0};
    Error err;
    if (rest_send(&rig->rest, "POST", "/x", json_object(), &reply, &err)) {
        return 0;
    }
    CHECK(err.transient == (err.retry_after_ms > 0));
    return err.retry_after_ms;
}

TEST(rate_limits, a_secondary_one_doubles_its_wait_and_holds_other_calls_back) {
    SCOPED(Rig) rig = {403, SECONDARY};
    rig_start(&rig);
    const int64_t minutes[] = {1, 2, 4, 8, 16, 16};
    for (size_t i = 0; i < COUNT_OF(minutes); i++) {
        CHECK_INT(wait_ms(&rig), minutes[i] * MINUTE_MS);
        CHECK(wait_ms(&rig) > 0);
        CHECK_INT(rig.requests, i + 1);
        rig.throttle.until = deadline_in(0);
    }
    rig.status = 201;
    CHECK_INT(wait_ms(&rig), 0);
    rig.status = 429;
    CHECK_INT(wait_ms(&rig), MINUTE_MS);
}

TEST(rate_limits, the_hourly_one_is_waited_out_and_a_plain_refusal_is_not) {
    SCOPED(Rig) rig = {403, "{\"message\": \"Resource not accessible by integration\"}"};
    rig_start(&rig);
    CHECK_INT(wait_ms(&rig), 0);
    rig.reset = arena_text(scratch, SLICE_INT((clock_now_ms() + 30 * MINUTE_MS) / SECOND_MS));
    int64_t told_ms = wait_ms(&rig);
    CHECK(told_ms > 27 * MINUTE_MS && told_ms <= 30 * MINUTE_MS);
}
