/* Speech to text, by ElevenLabs or by an endpoint that imitates OpenAI's. */
#pragma once

#include "services/scheduler/models/caller.h"

/* The name of the model that would be asked, as PROVIDER/ID; empty if none is set up. */
const char *transcription_model(const Settings *settings);
/* Whether the settings, if there are any, name a provider that could be asked. */
bool transcription_check(const Settings *settings, Error *err);

/* Answers QUERY_TRANSCRIPTION. `service` is a ModelCaller. */
bool transcription_answer(void *service, const void *request, Arena *arena, void *result,
                          Error *err);
