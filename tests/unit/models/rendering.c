/* How one stored conversation is put to different models, and as it changes. */
#include "services/scheduler/models/rendering.h"
#include "services/scheduler/models/exchange.h"
#include "tests/unit/support/check.h"

#define SONNET "anthropic/claude-sonnet-5-6"
#define TOOL(name) "{'name':'" name "','description':'d','input_schema':{'type':'object'}}"

/* Messages are kept encoded, as rendering changes those that it is given. */
typedef struct {
    Slices stored;
    Strings tools;
    Contents contents; /* of the latest request */
} Talk;

static Model model_named(const char *name) {
    static Settings settings = {.model = "",
                                .anthropic_base_url = "http://127.0.0.1:1",
                                .anthropic_api_key = "",
                                .anthropic_version = "v",
                                .openai_base_url = "http://127.0.0.1:1/v1",
                                .openai_api_key = "",
                                .compact_at_tokens = 400000};
    CHECK(model_list_parse(
        S("endpoints:\n"
          "  deepseek: {dialect: openai, url: 'https://api.deepseek.com'}\n"
          "  mistral: {dialect: openai, url: 'https://api.mistral.ai/v1'}\n"
          "  gemini: {dialect: openai, url: 'http://127.0.0.1:1', provider: gemini}\n"
          "  router: {dialect: openai, url: 'https://openrouter.ai/api/v1'}\n"
          "models:\n"
          "  openai/tuned: {body: {temperature: 0.5, stream_options: null}}\n"),
        scratch, &settings.models, problem));
    Model model;
    CHECK(model_resolve(name, &settings, scratch, &model, problem));
    model_settle(&model, &settings, scratch);
    return model;
}

static void say(Talk *talk, Message message) {
    *ARRAY_PUSH(scratch, &talk->stored) = wire_encode_in(scratch, &WIRE_MESSAGE, &message);
}

static void say_on(Talk *talk, const char *topic, const char *text) {
    Message message = message_of_text(scratch, ROLE_SYSTEM, quoted(text));
    message.topic = topic;
    say(talk, message);
}

static void prompt(Talk *talk, const char *text) {
    say(talk, message_of_text(scratch, ROLE_USER, slice_of(text)));
}

static Talk *talk_new(void) {
    Talk *talk = arena_alloc(scratch, sizeof(Talk));
    strings_add(scratch, &talk->tools, "read");
    say_on(talk, "", "Be brief.");
    prompt(talk, "Go.");
    return talk;
}

static json_t *request_omitting(Talk *talk, const char *name, Omissions omissions) {
    Model model = model_named(name);
    Messages messages = {0};
    EACH (body, talk->stored) {
        *ARRAY_PUSH(scratch, &messages) =
            *(Message *)wire_decode(scratch, &WIRE_MESSAGE, *body, problem);
    }
    SCOPED(Rendering) rendering = {0};
    rendering_begin(&rendering, &model, talk->tools, messages, omissions, scratch);
    EACH (message, messages) {
        rendering_screen(&rendering, message, scratch);
        rendering_add(&rendering, message, scratch);
    }
    talk->contents = rendering_contents(&rendering);
    const char *effort = NULL;
    CHECK(profile_effort(&model.profile, "", &effort, problem));
    RequestOptions options = exchange_options(&model, effort);
    options.tools = buf_text(&rendering.tools);
    options.cache_key = "ses_a";
    SCOPED(Buf) body = {0};
    model.dialect->write_request(&body, &rendering.transcript, &options);
    return json_of(buf_slice(&body));
}

static json_t *request(Talk *talk, const char *name) {
    return request_omitting(talk, name, (Omissions){0});
}

static const char *sent(Talk *talk, const char *name) {
    return json_dump_in(scratch, request(talk, name)).data;
}

/* The model thinks `thought`, makes a call, and gets its result. */
static void step_omitting(Talk *talk, const char *name, const char *thought, const char *id,
                          Omissions omissions) {
    request_omitting(talk, name, omissions);
    const Dialect *dialect = model_named(name).dialect;
    bool chat = dialect == &OPENAI_DIALECT;
    Block blocks[] = {
        {BLOCK_REASONING, slice_of(thought), .label = chat ? "reasoning_content" : NULL,
         .opaque = chat ? S("") : slice_of(arena_printf(scratch, "{\"signed\":\"%s\"}", thought))},
        {BLOCK_TOOL_CALL, S("{}"), id, "read"},
    };
    say(talk, (Message){ROLE_ASSISTANT,
                        dialect->name,
                        {blocks, 2},
                        .model = name,
                        .prefix = talk->contents.prefix,
                        .refused_pictures = omissions.pictures,
                        .refused_reasoning = omissions.reasoning});
    say(talk, (Message){ROLE_USER, .blocks = {&(Block){BLOCK_TOOL_RESULT, S("ok"), id}, 1}});
}

static void step(Talk *talk, const char *name, const char *thought, const char *id) {
    step_omitting(talk, name, thought, id, (Omissions){0});
}

static void show_image(Talk *talk, const char *bytes) {
    Block blocks[] = {{BLOCK_TEXT, S("Look.")},
                      {BLOCK_PICTURE, slice_of(bytes), .media_type = "image/gif"}};
    say(talk, (Message){ROLE_USER, .blocks = {blocks, 2}});
}

#define CHECK_LACKS(text, part) CHECK(!slice_contains(slice_of(text), S(part)))

TEST(rendering, later_instructions_are_appended_and_keep_the_reasoning) {
    Talk *talk = talk_new();
    say_on(talk, "rules", "Old rule.");
    say_on(talk, "rules", "Use tabs.");
    step(talk, SONNET, "thought1", "a");
    const char *before = json_dump_in(scratch, json_at(request(talk, SONNET), "system")).data;
    CHECK_HAS(before, "Use tabs.");
    CHECK_LACKS(before, "Old rule.");
    say_on(talk, "rules", "Use spaces.");
    say_on(talk, "skills", "");
    CHECK_TEXT(json_dump_in(scratch, json_at(request(talk, SONNET), "system")), before);
    CHECK_HAS(sent(talk, SONNET), "Use spaces.");
    CHECK_HAS(sent(talk, SONNET), "no longer holds");
    CHECK_HAS(sent(talk, SONNET), "\"signed\":\"thought1\"");
}

TEST(rendering, new_tools_drop_bound_reasoning_and_a_server_that_is_down_does_not) {
    Talk *talk = talk_new();
    say_on(talk, TOPIC_TOOLS, "[" TOOL("mcp__a__x") "]");
    step(talk, SONNET, "thought1", "a");
    say_on(talk, TOPIC_TOOLS, "[{'down':'mcp__a__'}]");
    CHECK_HAS(sent(talk, SONNET), "mcp__a__x");
    CHECK_HAS(sent(talk, SONNET), "\"signed\":\"thought1\"");

    say_on(talk, TOPIC_TOOLS, "[" TOOL("mcp__b__y") "]");
    step(talk, SONNET, "thought2", "b");
    CHECK_LACKS(sent(talk, SONNET), "mcp__a__x");
    CHECK_LACKS(sent(talk, SONNET), "thought1");
    CHECK_HAS(sent(talk, SONNET), "\"signed\":\"thought2\"");
}

TEST(rendering, a_changed_message_drops_only_the_bound_reasoning_after_it) {
    EACH (name, STRINGS(SONNET, "responses/gpt-6.2-sol")) {
        Talk *talk = talk_new();
        step(talk, *name, "thought1", "a");
        prompt(talk, "The key is hunter2.");
        step(talk, *name, "thought2", "b");
        Message redacted = message_of_text(scratch, ROLE_USER, S("The key is [redacted:KEY]."));
        talk->stored.items[4] = wire_encode_in(scratch, &WIRE_MESSAGE, &redacted);
        CHECK_HAS(sent(talk, *name), "thought1");
        CHECK(slice_contains(slice_of(sent(talk, *name)), S("thought2")) !=
              text_equal(*name, SONNET));
    }
}

TEST(rendering, what_a_model_has_refused_stays_out_for_that_model_alone) {
    Talk *talk = talk_new();
    step(talk, SONNET, "thought1", "a");
    show_image(talk, "GIF");
    step_omitting(talk, SONNET, "thought2", "b", (Omissions){true, true});
    show_image(talk, "PNG");
    const char *text = sent(talk, SONNET);
    CHECK_LACKS(text, "thought1");
    CHECK_LACKS(text, "R0lG");
    CHECK_HAS(text, "an image was left out");
    CHECK_HAS(text, "\"signed\":\"thought2\"");
    CHECK_HAS(text, "UE5H");
    CHECK_HAS(sent(talk, "anthropic/claude-opus-5-6"), "R0lG");
}

TEST(rendering, a_text_only_model_is_told_of_an_image) {
    Talk *talk = talk_new();
    show_image(talk, "GIF");
    CHECK_HAS(sent(talk, "deepseek/deepseek-v4-pro"), "Look.\\n[an image was left out");
    CHECK(talk->contents.hides_pictures && !talk->contents.has_pictures);
    step(talk, "deepseek/deepseek-v4-pro", "hm", "a");
    request(talk, "deepseek/deepseek-v4-pro");
    CHECK(!talk->contents.hides_pictures);
}

static json_t *message_at(const json_t *request, size_t index) {
    return json_array_get(json_at(request, "messages"), index);
}

static const char *call_id_at(const json_t *request, size_t index) {
    const char *id =
        json_text_at(json_array_get(json_at(message_at(request, index), "tool_calls"), 0), "id");
    CHECK_TEXT(json_text_at(message_at(request, index + 1), "tool_call_id"), id);
    return id;
}

TEST(rendering, call_ids_are_unique_and_only_their_author_gets_its_own) {
    Talk *talk = talk_new();
    step(talk, "openai/kimi", "", "functions.read:0");
    step(talk, "openai/kimi", "", "functions.read:0");
    json_t *own = request(talk, "openai/kimi");
    CHECK_TEXT(call_id_at(own, 2), "functions.read:0");
    CHECK_TEXT(call_id_at(own, 4), "c00000001");
    json_t *other = request(talk, "mistral/devstral-latest");
    CHECK_TEXT(call_id_at(other, 2), "c00000000");
    CHECK_TEXT(call_id_at(other, 4), "c00000001");
}

TEST(rendering, each_provider_gets_what_it_demands) {
    Talk *talk = talk_new();
    step(talk, SONNET, "foreign", "a");
    step(talk, "deepseek/deepseek-v4-pro", "own", "b");
    prompt(talk, "More.");

    json_t *deepseek = request(talk, "deepseek/deepseek-v4-pro");
    CHECK_JSON(json_at(message_at(deepseek, 2), "reasoning_content"), "''");
    CHECK_JSON(json_at(message_at(deepseek, 4), "reasoning_content"), "'own'");

    json_t *mistral = request(talk, "mistral/mistral-medium-latest");
    CHECK_TEXT(json_text_at(message_at(mistral, 6), "role"), "assistant");
    CHECK_TEXT(json_text_at(message_at(mistral, 7), "content"), "More.");
    CHECK(!json_at(mistral, "stream_options") &&
          !json_at(message_at(mistral, 4), "reasoning_content"));

    CHECK_INT(slice_count(slice_of(sent(talk, "gemini/gemini-3.8-flash")), S("skip_thought")), 2);
    CHECK_LACKS(sent(talk, "gemini/gemini-3.8-flash"), "prompt_cache_key");

    const char *routed = sent(talk, "router/anthropic/claude-sonnet-5.6");
    CHECK_INT(slice_count(slice_of(routed), S("cache_control")), 3);
    CHECK_HAS(routed, "\"reasoning\":{\"enabled\":true}");

    json_t *gpt = request(talk, "openai/gpt-6.2-sol");
    CHECK_JSON(json_at(gpt, "reasoning"), "{'effort':'medium','summary':'auto'}");
    CHECK(json_at(gpt, "input") && text_equal(json_text_at(gpt, "prompt_cache_key"), "ses_a"));

    json_t *tuned = request(talk, "openai/tuned");
    CHECK(json_real_value(json_at(tuned, "temperature")) == 0.5 &&
          !json_at(tuned, "stream_options"));
}

TEST(rendering, a_thinking_budget_waits_for_a_turn_that_can_begin_with_thinking) {
    const char *haiku = "anthropic/claude-haiku-4-5";
    Talk *talk = talk_new();
    CHECK_JSON(json_at(request(talk, haiku), "thinking"),
               "{'type':'enabled','budget_tokens':10000}");
    step(talk, SONNET, "foreign", "a");
    CHECK(!json_at(request(talk, haiku), "thinking"));
    step(talk, haiku, "own", "b");
    CHECK(!json_at(request(talk, haiku), "thinking"));
    say(talk, message_of_text(scratch, ROLE_ASSISTANT, S("Done.")));
    prompt(talk, "More.");
    CHECK(json_at(request(talk, haiku), "thinking"));
}

TEST(rendering, each_model_gets_its_own_tool_for_edits_and_reads_the_other) {
    Talk *talk = talk_new();
    strings_extend(scratch, &talk->tools, STRINGS("edit", "apply_patch"));
    Block call = {BLOCK_TOOL_CALL, S("{\"input\":\"PATCH\"}"), "a", "apply_patch"};
    say(talk, (Message){ROLE_ASSISTANT, "responses", {&call, 1}, .model = "openai/gpt-6.2-sol"});
    say(talk, (Message){ROLE_USER, .blocks = {&(Block){BLOCK_TOOL_RESULT, S("ok"), "a"}, 1}});
    const char *cases[][3] = {
        {SONNET, "{'name':'edit'", "'name':'apply_patch','input':{'input':'PATCH'}"},
        {"openai/gpt-6.2-sol", "{'type':'custom','name':'apply_patch'",
         "'input':'PATCH'},{'type':'custom_tool_call_output'"},
        {"responses/gpt-4.1", "{'type':'function','name':'apply_patch'", "'function_call_output'"},
        {"router/openai/gpt-6.2-sol", "'function':{'name':'apply_patch'", "'role':'tool'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const json_t *tools = json_at(request(talk, cases[i][0]), "tools");
        CHECK_INT(json_array_size(tools), 2);
        CHECK_HAS(json_dump_in(scratch, tools), quoted(cases[i][1]));
        CHECK_HAS(sent(talk, cases[i][0]), quoted(cases[i][2]));
    }
}
