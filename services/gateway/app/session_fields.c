#include "services/gateway/app/session_fields.h"

#include "common/http/dial.h"
#include "proto/messages/tasks.h"
#include "proto/session/inputs.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/routes/routes.h"

static const json_t *given(const Call *call, const char *field) {
    const json_t *value = json_object_get(call->body, field);
    return json_is_null(value) ? NULL : value;
}

bool call_model(Call *call, const char **out) {
    const char *name = NULL;
    if (!call_string(call, "model", false, KIB, &name)) {
        return false;
    }
    *out = *name ? name : *out;
    return !*name ||
           model_name_check(&call->gateway->settings->models, slice_of(name), &call->err) ||
           call_refuse(call, "model");
}

bool call_effort(Call *call, const char *model, const char **out) {
    const char *effort = NULL;
    if (!call_string(call, "effort", false, KIB, &effort)) {
        return false;
    }
    ModelProfile profile =
        model_list_profile(&call->gateway->settings->models, model ? model : "", call->arena);
    if (!effort_check(slice_of(effort), &call->err) ||
        !profile_effort(&profile, effort, &(const char *){0}, &call->err)) {
        return call_refuse(call, "effort");
    }
    *out = *effort ? effort : *out;
    return true;
}

bool call_budget(Call *call, Budget *out) {
    const json_t *budget = given(call, "budget");
    return !budget || budget_parse(budget, out, &call->err) || call_refuse(call, "budget");
}

bool call_check(Call *call, const SessionState *session, Check *out) {
    const json_t *check = given(call, "check");
    if (check && session_has_repo(session)) {
        return check_parse(check, call->arena, out, &call->err) || call_refuse(call, "check");
    }
    return !check || fail(&call->err, ERR_INVALID, "needs a repo") || call_refuse(call, "check");
}

bool call_callback_url(Call *call, const char **out) {
    UrlParts parts;
    return call_string(call, "callback_url", false, CALLBACK_URL_MAX_BYTES, out) &&
           (!**out || url_parse(*out, call->arena, &parts, &call->err) ||
            call_refuse(call, "callback_url"));
}

bool patch_session(Call *call) {
    AmendInput input = {call->caller.user, .sets_budget = given(call, "budget"),
                        .sets_check = given(call, "check"), .sets_effort = given(call, "effort")};
    StoredSession session;
    if (!session_select(call->gateway->database, call->id, call->arena, &session, &call->err) ||
        !call_string(call, "title", false, TITLE_MAX_BYTES, &input.title) ||
        !call_model(call, &input.model) ||
        !call_effort(call, input.model ? input.model : session.state->model, &input.effort) ||
        !call_budget(call, &input.budget) || !call_check(call, session.state, &input.check)) {
        return false;
    }
    Slice title = slice_of(input.title);
    Slice check = slice_of(input.check.command);
    if (!call_redact(call, call->id, &title, NULL) ||
        !call_redact(call, call->id, &check, &input.check.typed)) {
        return false;
    }
    input.check.command = check.data;
    input.title = title.data;
    return accept_run(call, &(NewRun){call->id, WORKFLOW_AMEND,
                                      wire_encode_in(call->arena, &WIRE_AMEND_INPUT, &input)});
}
