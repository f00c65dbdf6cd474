#include "services/gateway/store/configure.h"

void wake_told_sessions(Queue *queue, const PGresult *result) {
    for (int i = 0; i < PQntuples(result) && !PQgetisnull(result, i, 0); i++) {
        queue_wake(queue, pg_next_text(&(PgRow){result, i}));
    }
}
