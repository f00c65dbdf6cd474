/* A session's policy, and what the operator lets it publish to. */
#include "proto/session/inputs.h"
#include "services/gateway/routes/routes.h"
#include "services/shared/repo.h"

/* A driver refuses too, for a session whose provider is not known yet. */
static bool check_enforceable(Call *call, const SessionState *state, const SessionPolicy *policy) {
    const SandboxState *sandbox = &state->sandbox;
    const char *provider =
        sandbox->checkpoints.count ? sandbox->checkpoints.items[0].provider : sandbox->provider;
    provider = text_empty(provider) ? state->provider : provider;
    return !policy->read_only || text_empty(provider) || text_equal(provider, "local") ||
           fail(&call->err, ERR_NO_READ_ONLY,
                "the %s provider cannot keep a workspace read-only; only the local one can",
                provider);
}

bool call_session_policy(Call *call, SessionState *state) {
    const json_t *given = json_at(call->body, "policy");
    if (given && !json_is_null(given) &&
        !(session_policy_parse(given, call->arena, &state->policy, &call->err) &&
          check_enforceable(call, state, &state->policy))) {
        return call_refuse(call, "policy");
    }
    return true;
}

bool check_publishing(Call *call, const SessionState *state) {
    EACH (checkout, state->checkouts) {
        if (session_pushes(state) && *checkout->repo && !checkout->submodule &&
            !repo_may_publish(checkout->repo, call->gateway->settings, &call->err)) {
            return call_refuse(call, "publish");
        }
    }
    return true;
}

bool put_policy(Call *call) {
    StoredSession session;
    PolicyInput input = {.by = call->caller.user};
    if (!session_select(call->gateway->database, call->id, call->arena, &session, &call->err)) {
        return false;
    }
    if (!session_policy_parse(call->body, call->arena, &input.policy, &call->err) ||
        !check_enforceable(call, session.state, &input.policy)) {
        return call_refuse(call, "policy");
    }
    return accept_run(call, &(NewRun){call->id, WORKFLOW_POLICY,
                                      wire_encode_in(call->arena, &WIRE_POLICY_INPUT, &input)});
}
