/*
 * What can be done for a stored webhook, whatever its source. All that is made has an id that
 * follows from the delivery's, so working it twice does nothing more.
 */
#pragma once

#include "proto/messages/forge_runs.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/store/threads.h"
#include "services/gateway/triggers/trigger.h"

/* The source has not answered yet, which is no failure of the delivery's. */
#define ERR_STILL_ASKING "still_asking"

typedef struct {
    Context *ctx;
    ClaimedDelivery stored;
    Trigger trigger;
    ThreadSession linked; /* This session works on the thread. */
    const char *outcome;  /* This tells operators what became of it. */
    const char *run;      /* It is NULL unless the delivery began a run. */
} WebhookDelivery;

/* Stores a trigger and wakes the dispatcher. `bytes` tell a repeat if it has no occasion. */
bool trigger_store(Context *ctx, const Trigger *trigger, Slice bytes, bool *fresh);
void dispatcher_wake(Gateway *gateway);

/* Sets the outcome, and returns true. */
bool delivery_conclude(WebhookDelivery *delivery, const char *outcome);
Creation delivery_creation(const WebhookDelivery *delivery, const char *prefix, const char *purpose,
                           const char *user);

/* Makes the sender's user the caller, if there is one. After this, WEBHOOK_USER exists. */
bool delivery_find_user(WebhookDelivery *delivery);
/*
 * Makes the sender's user the caller, and finds the thread's session. If nothing may be done for
 * that user or in that repository, it sets the outcome. This does not show that the sender may
 * ask: anybody unknown becomes WEBHOOK_USER, so the source's `act` must check the sender itself.
 */
bool delivery_find_caller(WebhookDelivery *delivery);
/*
 * Makes a session for the thread, if it has none or `afresh` is set. It sets the title in
 * `options`, and `*is_own` to whether this delivery has made the thread's session.
 */
bool delivery_open_session(WebhookDelivery *delivery, SessionOptions options, bool afresh,
                           bool *is_own);
/* Makes a session for this delivery alone. The thread goes on in the session that it has. */
bool delivery_open_aside(WebhookDelivery *delivery, SessionOptions options);
/* Starts a task in the thread's session, which tells the thread how it goes. */
bool delivery_start_task(WebhookDelivery *delivery, ForgeTask task);
/* Notes that the thread is closed or open, and archives the sessions that are done with. */
bool delivery_set_closed(WebhookDelivery *delivery, bool closed);
