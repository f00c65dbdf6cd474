#include "common/io/fault.h"
#include "services/scheduler/outbound/mcp.h"
#include "services/scheduler/outbound/mcp_link.h"
#include "services/scheduler/store/runs.h"
#include "services/shared/mcp/tools.h"
#include "services/shared/picture.h"

#define UNKNOWN_OUTCOME "It may have had effects, and it was not sent again"

/* Fails as ERR_INTERRUPTED if an earlier attempt may have sent the call. */
static bool check_unsent(const Job *job, __typeof__(mcp_call_claim) *ask, Error *err) {
    bool sent = false;
    if (!ask(((const Outbound *)job->service)->database, &job->envelope, &sent, err)) {
        return false;
    }
    if (sent) {
        return fail(err, ERR_INTERRUPTED,
                    "interrupted: Outboard lost track of this call. " UNKNOWN_OUTCOME);
    }
    return true;
}

/* Failures that the model is to hear of are ERR_MCP. */
static const json_t *find_tool(McpLink *link, const McpRequest *request, Error *err) {
    mcp_link_open(link);
    if (!link->tools) {
        return fail_null(err, fiber_cancelled() ? ERR_CANCELLED : ERR_MCP,
                         "not sent, as the MCP server %s cannot be used: %s", link->server->name,
                         link->failure.message);
    }
    for (size_t i = 0; i < json_array_size(link->tools); i++) {
        const json_t *tool = json_array_get(link->listed, i);
        const json_t *shown = json_array_get(link->tools, i);
        if (mcp_tool_is_offered(link->server, tool) &&
            text_equal(mcp_tool_name(link->server, shown, &link->job->arena), request->tool)) {
            bool allowed =
                !request->read_only || mcp_tool_only_reads(tool) ||
                fail(err, ERR_MCP, "not sent: this tool may change things, and you may only read");
            return allowed ? tool : NULL;
        }
    }
    return fail_null(err, ERR_MCP, "the MCP server %s has no such tool", link->server->name);
}

static void keep_picture(Job *job, Slice bytes, Buf *text, ToolResult *result) {
    const BlobStore *blobs = ((const Outbound *)job->service)->blobs;
    Picture picture;
    Error err;
    buf_add_text(text, text->len ? "\n" : "");
    if (!picture_check(bytes, &picture, &err)) {
        buf_printf(text, "[left out: an image, as %s]", err.message);
        return;
    }
    result->image = blobs ? blob_save(blobs, bytes, &job->arena, &err) : NULL;
    result->image_type = picture.media_type;
    buf_printf(text, "[%s]",
               result->image ? picture.media_type : "left out: an image that could not be stored");
}

static void take_result(const McpLink *link, const json_t *answer, ToolResult *result) {
    SCOPED(Buf) text = {0};
    SCOPED(Buf) image = {0};
    mcp_result_text(answer, &text, &image);
    if (image.len) {
        keep_picture(link->job, buf_slice(&image), &text, result);
    }
    Slice clean = mcp_link_redact(link, buf_slice(&text));
    buf_set(&text, clean.len ? utf8_head(clean, MCP_OUTPUT_MAX_BYTES) : S("[no content]"));
    if (clean.len > text.len) {
        buf_printf(&text, "\n[... %zu bytes left out]", clean.len - text.len);
    }
    result->output = arena_copy(&link->job->arena, buf_slice(&text));
    result->is_error = json_is_true(json_at(answer, "isError"));
}

static bool send_call(McpLink *link, const McpRequest *request, ToolResult *result, Error *err) {
    Job *job = link->job;
    OWNED(json_t) arguments = json_parse(request->arguments, err);
    const json_t *tool = arguments ? find_tool(link, request, err) : NULL;
    FAULT_POINT("before-effect", job->envelope.kind);
    if (!tool || !job_confirm(job, &(Deadline){0}, err) ||
        !check_unsent(job, mcp_call_claim, err)) {
        return false;
    }
    OWNED(json_t) answer = mcp_call_tool(&link->client, tool, arguments, err);
    FAULT_POINT("after-effect", job->envelope.kind);
    if (answer) {
        take_result(link, answer, result);
        return true;
    }
    const char *why = mcp_link_redact(link, slice_of(err->message)).data;
    if (error_is(err, ERR_MCP) || error_is(err, ERR_CANCELLED)) {
        return fail(err, err->code, "the MCP server %s: %s", link->server->name, why);
    }
    return fail(err, ERR_INTERRUPTED,
                "interrupted: no answer from the MCP server %s (%s). " UNKNOWN_OUTCOME,
                link->server->name, why);
}

bool mcp_call(Job *job, const void *job_request, void *result, Error *err) {
    const Outbound *outbound = job->service;
    const McpRequest *request = job_request;
    const char *name = arena_text(&job->arena, mcp_server_in(request->tool));
    OWNED(Keyring) keyring = mcp_job_keyring(job, err);
    McpServers servers;
    if (!keyring || !check_unsent(job, mcp_call_look_up, err) ||
        !mcp_servers_select(outbound->database, outbound->keys, name, &job->arena, &servers, err)) {
        return false;
    }
    SCOPED(McpLink) link = {job, keyring, servers.items};
    if (servers.count ? send_call(&link, request, result, err)
                      : fail(err, ERR_MCP, "there is no MCP server \"%.100s\"", name)) {
        return true;
    }
    *(ToolResult *)result =
        (ToolResult){slice_of(arena_printf(&job->arena, "Error: %s", err->message)), true};
    return error_is(err, ERR_MCP);
}
