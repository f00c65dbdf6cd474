/* Acts on the triggers of any forge. The forge is asked about all that its webhook only claims. */
#pragma once

#include "services/gateway/triggers/delivery.h"

bool forge_act(WebhookDelivery *delivery);
/* Follows a rename, if the trigger's `repo_id` last came with another name. */
bool forge_note_name(Context *ctx, const Trigger *trigger);
