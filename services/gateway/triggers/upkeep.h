/* What Outboard does for pull requests without being asked. */
#pragma once

#include "services/gateway/triggers/delivery.h"

/* Says whether the repository's settings let the trigger call for anything. */
bool upkeep_admits(Context *ctx, const Trigger *trigger, bool *admitted);
/* Stores a trigger for each pull request that the push may have brought into conflict. */
bool upkeep_note_push(Context *ctx, const Trigger *push);

/* Each acts on a trigger of the kind that it is named for. */
bool upkeep_take_checks(WebhookDelivery *delivery);
bool upkeep_take_status(WebhookDelivery *delivery);
bool upkeep_take_base_moved(WebhookDelivery *delivery);
bool upkeep_take_conflict(WebhookDelivery *delivery);
bool upkeep_take_closed(WebhookDelivery *delivery);
