/*
 * One session goes through everything that changes a conversation, on every provider, and none may
 * refuse a request. The stand-in holds each to its provider's own rules.
 *
 * CONVERSATION_SEED picks the order of things, and CONVERSATION_TURNS says how many turns there
 * are.
 */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/faults.h"

#include <string.h>

#define MCP_TOKEN "mcp-token-51c9e07b"
#define PIXEL "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
#define WINDOW_TOKENS 32768
#define STRETCH_TURNS 4

static const char *const ENDPOINTS[][2] = {
    {"deepseek", "/deepseek/v1"},
    {"mistral", "/mistral/v1"},
    {"gemini", "/gemini/v1beta/openai"},
    {"openrouter", "/openrouter/api/v1"},
    {"ollama", "/ollama/v1"},
    {"vllm", "/vllm/v1"},
    {"llamacpp", "/llamacpp/v1"},
};

static const char *const MODEL_NAMES[] = {
    "anthropic/claude-sonnet-5-6",
    "anthropic/claude-haiku-4-5",
    "openai/gpt-6.2-sol",
    "openai/gpt-4.1",
    "deepseek/deepseek-v4-pro",
    "mistral/mistral-medium-latest",
    "mistral/devstral-latest",
    "gemini/gemini-3.8-flash",
    "openrouter/anthropic/claude-sonnet-5.6",
    "openrouter/deepseek/deepseek-v4-pro",
    "ollama/qwen3-coder",
    "vllm/Qwen/Qwen3-32B",
    "llamacpp/qwen.gguf",
    "bedrock/global.anthropic.claude-sonnet-5-6",
    "vertex/claude-opus-5-6",
    "azure/gpt-5.6",
};
#define MODEL_COUNT COUNT_OF(MODEL_NAMES)

typedef struct {
    unsigned short random[3];
    const char *session;
    const char *mcp_url;
    const char *model;
    int turn;
    int files;         /* that the agent has written */
    const char *story; /* what has been done, for a failure to show */
} Conversation;

static size_t pick(Conversation *talk, size_t choices) {
    return (size_t)nrand48(talk->random) % choices;
}

static void note(Conversation *talk, const char *what) {
    talk->story = fmt("%s, %s", talk->story, what);
}

static void start(Conversation *talk) {
    talk->mcp_url = fake_start("mcp", STRINGS(MCP_TOKEN));
    Strings env = model_start(github_start(AS_APP, NOTHING));
    const char *file = "endpoints:\n";
    for (size_t i = 0; i < COUNT_OF(ENDPOINTS); i++) {
        file = fmt("%s  %s: {dialect: openai, provider: %s, url: \"%s\", key_variable: OWN_KEY}\n",
                   file, ENDPOINTS[i][0], ENDPOINTS[i][0], model_url(ENDPOINTS[i][1]));
    }
    file = fmt("%smodels:\n", file);
    /* Every model is the fallback of one other. */
    size_t distance = 1 + pick(talk, MODEL_COUNT - 1);
    for (size_t i = 0; i < MODEL_COUNT; i++) {
        file = fmt("%s  %s: {fallback: %s}\n", file, MODEL_NAMES[i],
                   MODEL_NAMES[(i + distance) % MODEL_COUNT]);
    }
    sh(fmt("echo '%s' >models.yaml", file));
    strings_extend(
        &test_arena, &env,
        STRINGS("OWN_KEY=" MODEL_KEY, "OUTBOARD_COMPACT_AT_TOKENS=16000",
                fmt("OUTBOARD_MODELS_CONFIG=%s/models.yaml", scratch()),
                fmt("OUTBOARD_PRIVATE_DESTINATIONS=%s", talk->mcp_url + strlen("http://")),
                fmt("ANTHROPIC_BEDROCK_BASE_URL=%s", model_url("/bedrock")),
                "AWS_ACCESS_KEY_ID=AKIASTANDIN", "AWS_SECRET_ACCESS_KEY=" MODEL_KEY,
                fmt("ANTHROPIC_VERTEX_BASE_URL=%s", model_url("/vertex/v1")),
                "CLOUD_ML_REGION=global",
                fmt("GCE_METADATA_HOST=%s", model_url("") + strlen("http://")),
                fmt("AZURE_OPENAI_ENDPOINT=%s", model_url("/azure")),
                "AZURE_OPENAI_API_KEY=" MODEL_KEY));
    model_control("models", fmt("{'ollama': {'qwen3-coder': {'window': %d}}}", WINDOW_TOKENS));
    model_control("only-known", "");
    model_replies_aside("{'thinking': 'In brief.', 'text': 'Write many files'}");
    stack_up(env, NOTHING);
    talk->session = session_new(requote("{'repo': '" REPO "', 'publish': 'pr'}"));
}

static void change_instructions(Conversation *talk) {
    note(talk, "instructions");
    exec_ok(talk->session, fmt("mkdir -p web; echo 'Rule %d' >%s", talk->turn,
                               pick(talk, 3) ? "AGENTS.md" : "web/AGENTS.md"));
}

static void change_skills(Conversation *talk) {
    note(talk, "skills");
    const char *folder = fmt(".agents/skills/skill-%zu", pick(talk, 2));
    exec_ok(talk->session, fmt("rm -r %1$s || { mkdir -p %1$s; printf -- '---\\ndescription: Does "
                               "%2$d\\n---\\nDo it.' >%1$s/SKILL.md; }",
                               folder, talk->turn));
}

/* A server is added, or goes down, or is removed. */
static void change_tools(Conversation *talk) {
    size_t way = pick(talk, 4);
    note(talk, way == 0 ? "no server" : way == 1 ? "server down" : "server");
    if (way == 0) {
        api("DELETE", "/v1/mcp-servers/notes", NULL);
        return;
    }
    const char *server = fmt("{'url': '%s/old', 'headers': {'Authorization': 'Bearer %s'}}",
                             talk->mcp_url, way == 1 ? "no-longer-valid" : MCP_TOKEN);
    cr_assert(api("PUT", "/v1/mcp-servers/notes", requote(server)).status == 200);
}

/* Each turn has a word of its own, in its prompt, its reasoning, a call and a result. */
static const char *word_of(int turn) {
    return fmt("passphrase-%04d-x7", turn);
}

static void make_a_secret_of_the_last_turn(Conversation *talk) {
    note(talk, "secret");
    const char *secret = fmt("{'value': '%s', 'delivery': 'env'}", word_of(talk->turn - 1));
    cr_assert(api("PUT", fmt("/v1/secrets/WORD_%d", talk->turn), requote(secret)).status == 200);
}

static void change_something(Conversation *talk) {
    static void (*const CHANGES[])(Conversation *) = {change_instructions, change_skills,
                                                      change_tools, make_a_secret_of_the_last_turn};
    size_t choice = pick(talk, 2 * COUNT_OF(CHANGES));
    if (choice < COUNT_OF(CHANGES)) {
        CHANGES[choice](talk);
    }
}

static const char *bash(const char *command) {
    return fmt("'name': 'bash', 'arguments': {'command': '%s'}", command);
}

/* Such servers pass on whatever ids a model makes up, and take them back. */
static bool serves_open_models(const char *model) {
    bool open = false;
    EACH (prefix, STRINGS("ollama/", "vllm/", "llamacpp/", "openrouter/deepseek/")) {
        open |= slice_starts_with(slice_of(model), slice_of(*prefix));
    }
    return open;
}

static const char *some_call(Conversation *talk) {
    const char *word = word_of(talk->turn);
    const char *const CALLS[] = {
        bash(fmt("echo %s", word)),
        bash("seq 100000 102500"),
        bash("seq 200000 202500; exit 1"),
        "'name': 'read', 'arguments': {'path': '/tmp/pixel.gif'}",
        "'name': 'read', 'arguments': {'path': 'web/AGENTS.md'}",
        "'name': 'mcp__notes__look', 'arguments': {'what': 'image'}",
        "'name': 'read', 'arguments': '{\\\"path\\\": '",
        "'name': 'no such.tool'",
    };
    static const char *const IDS[] = {
        "", "", "", "", "'id': null, ", "'id': 'call_0', ", "'id': 'functions.bash:0', "};
    const char *id = IDS[pick(talk, COUNT_OF(IDS))];
    return fmt("{%s%s}", serves_open_models(talk->model) ? id : "",
               CALLS[pick(talk, COUNT_OF(CALLS))]);
}

static void script_step(Conversation *talk, const char *calls) {
    static const char *const ENDINGS[] = {"unterminated", "drop", "trailing", "no-usage"};
    size_t ending = pick(talk, 4 * COUNT_OF(ENDINGS));
    model_replies(fmt("{%s%s%s'calls': [%s]}",
                      pick(talk, 4) ? fmt("'thinking': 'Hm, %s', ", word_of(talk->turn)) : "",
                      pick(talk, 2) ? "'text': 'Let me see.', " : "",
                      ending < COUNT_OF(ENDINGS) ? fmt("'untidy': '%s', ", ENDINGS[ending]) : "",
                      calls));
}

static const char *send_prompt(Conversation *talk) {
    bool pictured = pick(talk, 4) == 0;
    if (pictured) {
        note(talk, "image");
    }
    return session_do(
        talk->session, "messages",
        requote(fmt("{'text': 'Go on with %s', 'model': '%s', 'images': [%s]}", word_of(talk->turn),
                    talk->model, pictured ? "{'data': '" PIXEL "'}" : "")));
}

/* It is cancelled while a command runs, or while a reply streams. */
static void play_cancelled_turn(Conversation *talk) {
    bool in_command = pick(talk, 2);
    note(talk, in_command ? "cancel in a command" : "cancel in a reply");
    if (in_command) {
        script_step(talk, fmt("{%s}, %s", bash("sleep 600"), some_call(talk)));
    } else {
        model_replies("{'thinking': 'Hm', 'text': 'Half of', 'hold': true}");
    }
    size_t started = json_array_size(events_of(talk->session, "tool.started"));
    const char *run = send_prompt(talk);
    const char *route = fmt("/v1/runs/%s", run);
    WAIT_UNTIL(json_at(api_get(route), "error.code") ||
               (in_command ? json_array_size(events_of(talk->session, "tool.started")) > started
                           : json_int_at(model_control("queued", NULL), "queued") == 0));
    run_cancel(run);
    json_t *ended = run_wait(run);
    cr_assert(text_equal(json_text_at(ended, "status"), "cancelled"), "%s\n%s", talk->story,
              dump(ended));
}

static void play_whole_turn(Conversation *talk, bool falls_back) {
    for (size_t steps = pick(talk, 3); steps > 0; steps--) {
        const char *first = some_call(talk);
        script_step(talk, pick(talk, 2) ? first : fmt("%s, %s", first, some_call(talk)));
    }
    if (falls_back) {
        note(talk, "fallback");
        script_step(talk, fmt("{%s}", bash("pwd")));
        model_replies("{'error': {'status': 503}}");
        script_step(talk, fmt("{%s}", bash("true")));
    }
    if (pick(talk, 8) == 0) {
        note(talk, "empty reply");
        model_replies(pick(talk, 2) ? "{}" : "{'thinking': 'Hm'}");
    }
    /* Few turns change files, since pushing takes longer than all the rest. */
    if (pick(talk, 8) == 0) {
        script_step(talk, fmt("{%s}", bash(fmt("echo %d >>turns", ++talk->files))));
    }
    const char *report = fmt("Turn %d is done.", talk->turn);
    model_replies(fmt("{'thinking': 'That is all.', 'text': '%s'}", report));
    json_t *run = run_wait(send_prompt(talk));
    cr_assert(text_equal(json_text_at(run, "result.text"), report), "%s\n%s\n%s", talk->story,
              dump(run), model_refusals());
}

/*
 * The lists of vLLM and llama.cpp do not say whether a model takes images, so being refused is the
 * only way to find out.
 */
static void expect_no_refusal(const Conversation *talk) {
    for (Slice lines = slice_of(model_refusals()); lines.len;) {
        Slice line = slice_split(&lines, '\n');
        bool unknowable = slice_contains(line, S("is not a multimodal model")) ||
                          slice_contains(line, S("provide the mmproj"));
        cr_assert(unknowable, "%s\n%.*s", talk->story, SLICE_ARG(line));
    }
}

SYSTEM_TEST(conversations, go_through_every_change_on_every_provider_to_a_pull_request) {
    int64_t seed = test_setting("CONVERSATION_SEED", 1);
    int64_t turns = test_setting("CONVERSATION_TURNS", STRETCH_TURNS * MODEL_COUNT);
    Conversation talk = {{(unsigned short)seed, (unsigned short)(seed >> 16), 0x330e}, .story = ""};
    start(&talk);
    exec_ok(talk.session, "echo " PIXEL " | base64 -d >/tmp/pixel.gif");
    size_t first = pick(&talk, MODEL_COUNT);
    for (talk.turn = 1; talk.turn <= turns; talk.turn++) {
        /* Each model has a stretch of turns. It is down in the second, and may yield the third. */
        size_t place = (size_t)talk.turn - 1;
        size_t model = first + place / STRETCH_TURNS;
        bool cuts_in = place % STRETCH_TURNS == 2 && pick(&talk, 2);
        talk.model = MODEL_NAMES[(cuts_in ? pick(&talk, MODEL_COUNT) : model) % MODEL_COUNT];
        talk.story = fmt("%s\n%d: %s", talk.story, talk.turn, talk.model);
        change_something(&talk);
        bool falls_back = place % STRETCH_TURNS == 1;
        if (!falls_back && pick(&talk, 5) == 0) {
            play_cancelled_turn(&talk);
        } else {
            play_whole_turn(&talk, falls_back);
        }
        expect_no_refusal(&talk);
    }
    model_runs("echo last >>turns");
    model_says("All is done.");
    json_t *result = run_result(session_do(
        talk.session, "messages", fmt("{\"text\": \"Finish\", \"model\": \"%s\"}", talk.model)));
    expect_no_refusal(&talk);
    cr_expect(json_array_size(github_list("pulls")) == 1);
    EXPECT_TEXT(github_git(fmt("show %s:turns", json_text_at(result, "pushed_commit"))),
                sh(fmt("seq %d; echo last", talk.files)));
    size_t compactions = json_array_size(events_of(talk.session, "context.compacted"));
    cr_expect(compactions > 0 || turns < (int64_t)(STRETCH_TURNS * MODEL_COUNT));
    cr_log_info("%zu compactions", compactions);
}
