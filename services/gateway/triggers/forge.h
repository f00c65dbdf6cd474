/* Doing what one delivery calls for. All that it makes has an id fixed by the delivery's. */
#pragma once

#include "services/gateway/http/call.h"
#include "services/gateway/store/deliveries.h"

/* The forge has not answered yet. It is no failure of the delivery's. */
#define ERR_STILL_ASKING "still_asking"

typedef struct {
    const char *outcome; /* for operators */
    const char *run;     /* NULL unless it began one */
} Acted;

bool trigger_act(Gateway *gateway, const ForgeDelivery *delivery, Arena *arena, Acted *out,
                 Error *err);
