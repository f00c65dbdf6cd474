/* What an agent writes or is told, and the record of that. An input's first byte says which. */
#include "proto/api/tools.h"
#include "services/scheduler/agent/tools/permission.h"
#include "services/shared/audit/verifier.h"
#include "services/shared/markdown.h"
#include "services/shared/mcp/tools.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static ToolPermission permission(Slice script, const char *otherwise) {
    ToolRule rules[] = {{"bash", "rm *", ACTION_DENY}, {"bash", "ls *", ACTION_ALLOW}};
    return permission_for(&(SessionPolicy){{rules, COUNT_OF(rules)}, otherwise}, "bash", script);
}

static void try_script(Slice input) {
    input = exact(input);
    REQUIRE(permission(input, ACTION_ASK) >= permission(input, ACTION_ALLOW));
    /* Nothing that follows a forbidden command excuses it. */
    SCOPED(Buf) longer = {0};
    buf_add(&longer, S("rm x\n"));
    buf_add(&longer, input);
    REQUIRE(permission(exact(buf_slice(&longer)), ACTION_ALLOW) == PERMIT_DENY);
}

static void try_arguments(Slice input) {
    const ToolSpec *tool = &TOOLS[take_choice(&input, TOOL_COUNT)];
    OWNED(json_t) arguments = json_parse_repairing(input, problem);
    if (json_is_object(arguments) && tool_check_arguments(tool, arguments, problem)) {
        OWNED(json_t) again = json_deep_copy(arguments);
        REQUIRE(tool_check_arguments(tool, again, problem) && json_equal(again, arguments));
    }
}

static void try_mcp(Slice input) {
    OWNED(json_t) tool = json_parse_repairing(take_part(&input), problem);
    OWNED(json_t) value = json_parse_repairing(input, problem);
    OWNED(json_t) described = mcp_tool_describe(&(McpServer){"server"}, tool, problem);
    if (described) {
        Slice name = json_slice_at(described, "name");
        REQUIRE(name.len <= 64 && slice_is_word(name, "_-"));
        REQUIRE(slice_is(mcp_server_in(name.data), "server"));
        Strings headers = {0};
        REQUIRE(mcp_call_headers(tool, value, scratch, &headers, problem));
        EACH (header, headers) {
            REQUIRE(!strpbrk(*header, "\r\n"));
        }
    }
    SCOPED(Buf) text = {0};
    SCOPED(Buf) image = {0};
    mcp_result_text(value, &text, &image);
    REQUIRE(image.len <= input.len);
}

static void try_markdown(Slice input) {
    Slice shown = markdown_shown(input, scratch);
    REQUIRE(!slice_contains(shown, S("\0")));
    REQUIRE(!text_mentions(input, "outboard") || slice_contains(input, S("@")));
}

/* Without the key, no export can be made that passes. */
static void try_export(Slice input) {
    Digest key = {"a key that no input has"};
    OWNED(Verifier) verifier = verifier_new((Keys){&key, 1});
    SCOPED(AuditReader) reader = {verifier_take, verifier};
    if (audit_read(&reader, input, problem)) {
        OWNED(json_t) verdict = verifier_finish(verifier);
        REQUIRE(json_is_false(json_at(verdict, "ok")));
    }
}

FUZZ_SEEDS(agent) {
    seed(S("\5A=1 ls -l 'a b' \"$(rm c)\" `d` 2>&1 | e && { f; } # g\ncat <<END\nh\nEND\ni\\\nj"));
    seed_quoted("\1\1{'path':'a','offset':'3','limit':null,'command':'ls','todos':'[1]'}");
    seed_quoted("\2{'name':'a b','description':'c','inputSchema':{'properties':"
                "{'content':{'x-mcp-header':'D'}}}}" NEXT_PART
                "{'content':[{'type':'image','data':'aGk='},{'resource':{'text':'e'}}]}");
    seed(S("\3@outboard <!-- a --> `<!-- b -->`\n```\n@outboard\n```\n> c\n    d\n"));
    seed_quoted("\4{'format':'outboard-audit','version':1}\n"
                "{'log':'a','seq':1,'type':'changes.seen','key_id':'k','mac':'00','event':{}}\n"
                "{'log':'a','patch':'00','text':'b'}\n{'log':'a','head':{'seq':1,'mac':'00'}}\n"
                "{'seal':'00','key_id':'k'}\n");
}

FUZZ_TARGET(agent) {
    static void (*const CASES[])(Slice) = {try_script, try_arguments, try_mcp, try_markdown,
                                           try_export};
    CASES[take_choice(&input, COUNT_OF(CASES))](input);
}
