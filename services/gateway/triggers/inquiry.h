/* What a delivery asks of the forge, since a webhook cannot be trusted to say it or leaves it out.
 */
#pragma once

#include "services/gateway/triggers/delivery.h"

/* What the forge has answered. */
typedef struct {
    bool may_write;
    const char *barred_from; /* The sender may not write to this other repository of the session. */
    int64_t number;          /* It is 0 if no pull request was found, and the rest is then empty. */
    bool open;
    bool from_fork;
    const char *base;
    const char *head_branch;
    const char *head_commit;
    bool conflicts;
    bool orphaned; /* It was closed unmerged, and its base is gone. Its own branch is not. */
} ForgeAnswer;

/* Asks about the trigger's sender and its pull request. It may fail as ERR_STILL_ASKING. */
bool forge_inquire(const WebhookDelivery *delivery, ForgeAnswer *out);
/* Asks anything else likewise. `topic` tells a delivery's inquiries apart. */
bool forge_inquire_about(const WebhookDelivery *delivery, const char *topic, const Inquiry *inquiry,
                         ForgeAnswer *out);
/* Reads the line comments of the sender's latest review. It leaves `*out` alone if it has none. */
bool forge_read_review(const WebhookDelivery *delivery, Slice *out);
