/* Events that a driver reports, which may arrive any number of times. */
#include "services/scheduler/engine/transition_parts.h"

/* Each run of a sandbox is one source, and only those of late can still be reporting. */
#define SOURCES_KEPT 8

void transition_report(Transition *t, const Report *report) {
    SessionState *session = t->session;
    EACH (mark, session->reports) {
        if (text_equal(mark->source, report->mark.source)) {
            if (mark->number >= report->mark.number) {
                return;
            }
            ARRAY_REMOVE(&session->reports, mark);
            break;
        }
    }
    if (session->reports.count >= SOURCES_KEPT) {
        ARRAY_REMOVE(&session->reports, session->reports.items);
    }
    *ARRAY_PUSH(t->arena, &session->reports) = report->mark;
    t->changed = true;
    EACH (event, report->events) {
        OWNED(json_t) data = json_parse(event->data, IGNORE_ERROR);
        if (json_is_object(data)) {
            log_event(t, NULL, event->type, STEAL(data));
        }
    }
}
