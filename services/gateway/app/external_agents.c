#include "services/gateway/app/external_agents.h"

#include "common/base/yaml.h"
#include "services/shared/service.h"

#define LINE_MAX_BYTES (8 * KIB)

/* Left to itself, OpenClaw works in a folder of its own and gives up after ten minutes. */
static const char KNOWN[] = "outboard: ''\n"
                            "claude-code: claude --print --dangerously-skip-permissions\n"
                            "openclaw: openclaw agent exec --timeout 86400 --message-file -\n";

static bool is_command(const json_t *value) {
    Slice line = json_slice_at(value, "");
    return line.len && line.len <= LINE_MAX_BYTES && !slice_contains(line, S("\0"));
}

static json_t *all_agents(const char *configured, Error *err) {
    OWNED(json_t) agents = yaml_to_json(slice_of(KNOWN), err);
    OWNED(json_t) added = yaml_to_json(slice_of(configured), err);
    if (!added) {
        return NULL;
    }
    bool sound = json_is_object(added);
    const char *name = NULL;
    json_t *command = NULL;
    json_object_foreach (added, name, command) {
        sound &= is_command(command);
    }
    if (!sound) {
        fail(err, ERR_MISCONFIGURED, "must be YAML or JSON that gives each name a command");
        return NULL;
    }
    json_object_update(agents, added);
    return STEAL(agents);
}

bool external_agents_check(const char *configured, Error *err) {
    OWNED(json_t) agents = all_agents(configured, err);
    return agents || error_wrap(err, "OUTBOARD_AGENTS");
}

bool call_outside_agent(Call *call, const char **command) {
    const json_t *given = json_at(call->body, "agent");
    OWNED(json_t) agents = all_agents(call->gateway->settings->outside_agents, &call->err);
    const json_t *own = json_at(given, "command");
    const json_t *found = is_command(own) && json_object_size(given) == 1
                              ? own
                              : json_object_get(agents, json_text_at(given, ""));
    if (found || !given || json_is_null(given)) {
        *command = arena_text(call->arena, json_slice_at(found, ""));
        return true;
    }
    SCOPED(Buf) names = {0};
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (agents, name, value) {
        buf_printf(&names, "%s, ", name);
    }
    fail(&call->err, ERR_INVALID, "must be %sor {\"command\": ...}", buf_text(&names));
    return call_refuse(call, "agent");
}
