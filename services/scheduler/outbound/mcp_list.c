#include "services/scheduler/outbound/mcp.h"
#include "services/scheduler/outbound/mcp_link.h"
#include "services/shared/mcp/tools.h"

#define OMISSIONS_MAX 32
#define NAME_SHOWN_BYTES 128

typedef struct {
    const McpRequest *request;
    McpOffer *offer;
    json_t *by_name;
    size_t count;
    size_t bytes;
} Draft;

static void omit(Draft *draft, const McpLink *link, Slice tool, const char *reason) {
    Arena *arena = &link->job->arena;
    if (!tool.len || draft->offer->omissions.count < OMISSIONS_MAX) {
        *ARRAY_PUSH(arena, &draft->offer->omissions) =
            (McpOmission){link->server->name, arena_text(arena, utf8_head(tool, NAME_SHOWN_BYTES)),
                          arena_text(arena, slice_of(reason))};
    }
}

static bool add_tool(Draft *draft, const McpLink *link, const json_t *tool, Error *err) {
    Arena *arena = &link->job->arena;
    OWNED(json_t) described = mcp_tool_describe(link->server, tool, err);
    if (!described) {
        return false;
    }
    const char *name = arena_text(arena, json_slice_at(described, "name"));
    size_t bytes = json_dump_in(arena, described).len;
    /* It would be redacted on its way to the provider, which would then refuse the request. */
    if (scrub_find(link->keyring->redactor, slice_of(name))) {
        return fail(err, ERR_INVALID, "its name, with the server's, holds a secret's value");
    }
    if (json_object_get(draft->by_name, name)) {
        return fail(err, ERR_INVALID, "another has its name");
    }
    if (draft->count == MCP_OFFERED_MAX || draft->bytes + bytes > MCP_OFFER_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE,
                    "there would be over %d MCP tools, or over %ld KiB of them; "
                    "choose among them with the server's `tools`",
                    MCP_OFFERED_MAX, MCP_OFFER_MAX_BYTES / KIB);
    }
    draft->count++;
    draft->bytes += bytes;
    json_object_set(draft->by_name, name, described);
    if (mcp_tool_only_reads(tool)) {
        strings_add(arena, &draft->offer->readers, name);
    }
    return true;
}

static void add_server(Draft *draft, const McpLink *link) {
    if (!link->tools) {
        omit(draft, link, S(""), link->failure.message);
        const char *prefix = mcp_tool_prefix(link->server, &link->job->arena);
        json_object_set_new(draft->by_name, prefix, json_pack("{ss}", "down", prefix));
    }
    for (size_t i = 0; i < json_array_size(link->tools); i++) {
        const json_t *tool = json_array_get(link->tools, i);
        Error err;
        if (mcp_tool_is_offered(link->server, json_array_get(link->listed, i)) &&
            (!draft->request->read_only || mcp_tool_only_reads(tool)) &&
            !add_tool(draft, link, tool, &err)) {
            omit(draft, link, json_slice_at(tool, "name"), err.message);
        }
    }
}

/* They go in order of name, so that a server which shuffles them does not spoil the cache. */
static Slice in_order(json_t *by_name, Arena *arena) {
    Strings names = {0};
    JSON_EACH_MEMBER (key, value, by_name) {
        strings_add(arena, &names, key);
    }
    strings_sort(names);
    OWNED(json_t) list = json_array();
    EACH (name, names) {
        json_array_append(list, json_object_get(by_name, *name));
    }
    return names.count ? json_dump_in(arena, list) : S("");
}

bool mcp_list(Job *job, const void *request, void *result, Error *err) {
    const Outbound *outbound = job->service;
    OWNED(Keyring) keyring = mcp_job_keyring(job, err);
    McpServers servers;
    if (!keyring ||
        !mcp_servers_select(outbound->database, outbound->keys, NULL, &job->arena, &servers, err)) {
        return false;
    }
    McpLink *links = arena_alloc(&job->arena, servers.count * sizeof(McpLink));
    FiberGroup askers = {0};
    for (size_t i = 0; i < servers.count; i++) {
        links[i] = (McpLink){job, keyring, &servers.items[i]};
        group_spawn(&askers, mcp_link_open, &links[i]);
    }
    bool asked = group_join(&askers, NO_DEADLINE) && !fiber_cancelled();
    group_stop(&askers);
    OWNED(json_t) by_name = json_object();
    Draft draft = {request, result, by_name};
    for (size_t i = 0; i < servers.count; i++) {
        add_server(&draft, &links[i]);
        mcp_link_free(&links[i]);
    }
    draft.offer->tools = in_order(by_name, &job->arena);
    return asked || fail(err, ERR_CANCELLED, "cancelled");
}
