#include "proto/tasks.h"

#include "proto/http_jobs.h"

#define CALLBACK_MAX_STARTS 6

static const WireField TASK_FIELDS[] = {
    FIELD(TaskInput, prompt),       FIELD(TaskInput, by),      FIELD(TaskInput, deadline_s),
    FIELD(TaskInput, callback_url), FIELD(TaskInput, command), FIELD(TaskInput, typed),
    FIELD(TaskInput, sets_reach),   FIELD(TaskInput, reach),   FIELD(TaskInput, forge_login),
};
const WireType WIRE_TASK_INPUT = WIRE_TYPE(TaskInput, TASK_FIELDS);

static const WireField CALLBACK_FIELDS[] = {
    FIELD(Callback, run, .required = true),
    FIELD(Callback, url, .required = true),
};
const WireType WIRE_CALLBACK = WIRE_TYPE(Callback, CALLBACK_FIELDS);

static const WireField CALLBACK_RESULT_FIELDS[] = {
    FIELD(CallbackResult, status),
    FIELD(CallbackResult, fault),
    FIELD(CallbackResult, hopeless),
};
static const WireType WIRE_CALLBACK_RESULT = WIRE_TYPE(CallbackResult, CALLBACK_RESULT_FIELDS);

const JobType JOB_CALLBACK = {"http.callback", HTTP_STREAM, &WIRE_CALLBACK, &WIRE_CALLBACK_RESULT,
                              CALLBACK_MAX_STARTS};

Digest callback_key(const Digest *key, const char *user) {
    Digest for_callbacks = hmac_sha256(key, S("outboard callbacks"));
    return hmac_sha256(&for_callbacks, slice_of(user));
}
