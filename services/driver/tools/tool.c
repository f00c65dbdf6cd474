#include "services/driver/tools/tool.h"

#include "services/driver/redact.h"

static const struct {
    const char *name;
    Tool *run;
} RUNNERS[] = {
    {OVERFLOW_TOOL, tool_overflow},
#define TOOL(name, ...) {#name, tool_##name},
#include "proto/api/sandbox_tools.def"
#undef TOOL
};

const char *tool_path(const ToolCall *call) {
    Slice path = json_slice_at(call->arguments, "path");
    if (slice_is(path, "~") || slice_starts_with(path, S("~/"))) {
        return arena_printf(call->arena, HOME_PATH "%s", path.data + 1);
    }
    return path.data;
}

static bool call_tool(const ToolRequest *request, ToolCall *call, ToolResult *result, Error *err) {
    for (size_t i = 0; i < COUNT_OF(RUNNERS); i++) {
        if (text_equal(RUNNERS[i].name, request->tool)) {
            return RUNNERS[i].run(call, result, err);
        }
    }
    return fail(err, ERR_TOOL, "this sandbox's driver has no tool called %s", request->tool);
}

static bool work(Visit *visit, const void *job_request, void *job_result, Error *err) {
    const ToolRequest *request = job_request;
    ToolResult *result = job_result;
    OWNED(json_t) arguments = json_parse(request->arguments, err);
    ToolCall call = {visit, visit->arena, request->call_id, arguments};
    if (!arguments || !call_tool(request, &call, result, err)) {
        if (!error_is(err, ERR_TOOL) && !error_is(err, ERR_TOO_LARGE)) {
            return false;
        }
        redact_error(visit->keyring->redactor, err);
        *result =
            (ToolResult){slice_of(arena_printf(visit->arena, "Error: %s", err->message)), true};
    }
    result->refused = gate_take_refused(visit->sandbox->gate, visit->arena);
    return true;
}

bool tool_run(Job *job, const void *job_request, void *result, Error *err) {
    const ToolRequest *request = job_request;
    const ToolSpec *spec = tool_find((Strings){0}, request->tool, IGNORE_ERROR);
    if (spec && spec->writes) {
        return visit_writing(job, &request->sandbox, &JOB_SANDBOX_TOOL, work, request, result, err);
    }
    return visit_reading(job, &request->sandbox, work, request, result, err);
}
