/* Acts on the triggers of any forge. The forge is asked about all that its webhook only claims. */
#pragma once

#include "services/gateway/triggers/delivery.h"

bool forge_act(WebhookDelivery *delivery);
/* Has each of our open pull requests looked at, if its repository keeps them mergeable. */
bool forge_note_push(Context *ctx, const Trigger *push);
