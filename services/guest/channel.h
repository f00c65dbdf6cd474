/* The guest's end of the channel that proto/messages/guest.h describes. */
#pragma once

#include "services/guest/guest.h"

/* Serves drivers, the latest at a time, until the fiber is cancelled. */
void channel_serve(Guest *guest, Socket *listener);
