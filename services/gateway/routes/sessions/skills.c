/* A session's skills, as they were last found. It wakes no sandbox. */
#include "proto/messages/skills.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/rows.h"

static const char LAST_LISTED[] = "SELECT payload FROM events WHERE session_id = $1"
                                  " AND type = 'skills.listed' ORDER BY seq DESC LIMIT 1";

static json_t *listing_of(Call *call) {
    Redis *redis = call->gateway->queue->redis;
    const SkillList *cached = skills_recall(redis, call->id, call->arena);
    if (cached) {
        return skills_json(cached->skills);
    }
    OWNED(json_t) event = row_json(call->gateway->database, LAST_LISTED,
                                   PG_PARAMS(pg_text(call->id)), ERR_NOT_FOUND, "", &call->err);
    if (event || !error_is(&call->err, ERR_NOT_FOUND)) {
        return json_incref(json_at(event, "data"));
    }
    cached = skills_recall(redis, NULL, call->arena);
    return skills_json(cached ? cached->skills : (Skills){0});
}

bool get_skills(Call *call) {
    json_t *listing = listing_of(call);
    if (listing) {
        http_respond_json(call->http, 200, listing);
    }
    return listing != NULL;
}
