/* The images of a message. */
#pragma once

#include "proto/messages/model_jobs.h"
#include "services/gateway/http/call.h"

/* Checks the field `images`, and saves each in the blob store. */
bool call_pictures(Call *call, Blocks *out);
