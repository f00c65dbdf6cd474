/* The route that deletes a session. A scheduler does the work; this waits to see it done. */
#include "common/io/fiber.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/audit.h"

#define REMOVAL_WAIT_MS (20 * SECOND_MS)
#define REMOVAL_LOOK_MS 100

bool delete_session(Call *call) {
    PgPool *database = call->gateway->database;
    if (!session_request_deletion(database, call->id, call->caller.user, &call->err)) {
        call->status = error_is(&call->err, ERR_HOLDS_TEMPLATE) ? 409 : 0;
        return false;
    }
    LogHead head = {.exists = true};
    Deadline deadline = deadline_in(REMOVAL_WAIT_MS);
    while (head.exists && deadline_left_ms(deadline) > 0 &&
           fiber_sleep(REMOVAL_LOOK_MS, IGNORE_ERROR)) {
        audit_head(database, call->id, call->arena, &head, IGNORE_ERROR);
    }
    http_respond_json(call->http, head.exists ? 202 : 200,
                      json_pack("{ss sb}", "id", call->id, "deleted", !head.exists));
    return true;
}
