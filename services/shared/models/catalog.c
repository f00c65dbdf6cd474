/*
 * The models and providers that Outboard knows without being told.
 *
 * The figures are the makers' list prices and limits of January 2027, as their own pages and SDKs,
 * LiteLLM's table and Codex's catalogue give them. OpenAI's windows are its limits on input.
 */
#include "services/shared/models/profile.h"

#include <ctype.h>
#include <string.h>

#define K 1000L

static const ModelProvider PROVIDERS[] = {
    {"anthropic", "https://api.anthropic.com*"},
    {"openai", "https://*api.openai.com/*", QUIRK_CACHE_KEY},
    {"deepseek", "https://api.deepseek.com*", QUIRK_REASONING_CONTENT},
    {"gemini", "https://generativelanguage.googleapis.com/*", QUIRK_SIGNED_CALLS},
    {"mistral", "https://*.mistral.ai/*",
     QUIRK_NO_USER_AFTER_TOOL | QUIRK_NO_STREAM_OPTIONS | QUIRK_CACHE_KEY},
    {"openrouter", "https://*openrouter.ai/*",
     QUIRK_REASONING_OBJECT | QUIRK_NO_RESPONSES | QUIRK_REPORTS_COST},
    {"ollama", "*:11434 *:11434/*", QUIRK_OLLAMA},
    {"llamacpp"},
    {"vllm"},
};

// clang-format off
#define PRICE(...) .price = {__VA_ARGS__, .known = true}
#define LONG_PRICE(tokens, ...) .price = {__VA_ARGS__, true, tokens, 2, 1.5}
#define EFFORTS(list) .reasoning = REASONING_BY_EFFORT, .efforts = (list)

#define CLAUDE 1000 * K, 128 * K, EFFORTS("low medium high xhigh max"), .helper = "claude-haiku-5-5"
#define CLAUDE_4_6 1000 * K, 128 * K, EFFORTS("low medium high max"), .helper = "claude-haiku-5-5"
#define CLAUDE_4_5 200 * K, 64 * K, .reasoning = REASONING_BY_BUDGET,                  \
    .efforts = "none low medium high xhigh max", .effort = "medium"
#define GPT(window, list) window, 128 * K, EFFORTS(list), .effort = "medium",          \
    .vision = VISION_YES, .helper = "gpt-6-luna", .quirks = QUIRK_NEEDS_RESPONSES
#define GPT_6 GPT(922 * K, "low medium high xhigh max")
#define GPT_5_6 GPT(922 * K, "none low medium high xhigh max")
#define GPT_5_2(window) GPT(window, "none low medium high xhigh")
#define GPT_4 .vision = VISION_YES, .reasoning = REASONING_NONE
#define GEMINI 1048576, 65536, EFFORTS("low medium high"), .helper = "gemini-3.5-flash-lite"
#define DEEPSEEK 1000 * K, 393216, EFFORTS("low high max"), .vision = VISION_NO,   \
    .helper = "deepseek-v4-flash"
#define MISTRAL 262144, EFFORTS("none high"), .effort = "high", .vision = VISION_YES

/*
 * Every row that matches fills the gaps that those above it have left, so families come last.
 * Prices are for input, output, reading the cache and writing it. Dots in ids are written as dashes.
 */
static const struct {
    const char *ids; /* Patterns, separated by spaces. */
    ModelProfile profile;
} MODELS[] = {
    {"claude-sonnet-5-6 claude-sonnet-5-5", {CLAUDE, PRICE(2, 10, 0.1, 2.5)}},
    {"claude-sonnet-5",                     {CLAUDE, PRICE(2, 10, 0.2, 2.5)}},
    {"claude-opus-5-6 claude-opus-5-5",     {CLAUDE, PRICE(4, 20, 0.2, 5)}},
    {"claude-opus-5 claude-opus-4-8 claude-opus-4-7", {CLAUDE, PRICE(5, 25, 0.5, 6.25)}},
    {"claude-fable-5-2 claude-mythos-5-2",  {CLAUDE, PRICE(8, 40, 0.2, 10)}},
    {"claude-fable-5-1 claude-mythos-5-1",  {CLAUDE, PRICE(10, 50, 0.25, 12.5)}},
    {"claude-fable-5 claude-mythos-5",      {CLAUDE, PRICE(10, 50, 1, 12.5)}},
    {"claude-haiku-5-5",   {CLAUDE, .price = {0.1, 0.5, 0.01, 0.125, true, 100 * K, 5, 5}}},
    {"claude-opus-4-6",    {CLAUDE_4_6, PRICE(5, 25, 0.5, 6.25)}},
    {"claude-sonnet-4-6",  {CLAUDE_4_6, PRICE(3, 15, 0.3, 3.75)}},
    {"claude-opus-4-5",    {CLAUDE_4_5, PRICE(5, 25, 0.5, 6.25)}},
    {"claude-sonnet-4-5",  {CLAUDE_4_5, PRICE(3, 15, 0.3, 3.75)}},
    {"claude-haiku-4-5",   {CLAUDE_4_5, PRICE(1, 5, 0.1, 1.25)}},

    {"gpt-6-3-astra gpt-6-2-astra", {GPT_6, LONG_PRICE(272 * K, 8, 40, 0.4, 10)}},
    {"gpt-6-astra",                 {GPT_6, LONG_PRICE(272 * K, 10, 50, 1, 12.5)}},
    {"gpt-6-2-sol gpt-6-1-sol",     {GPT_6, LONG_PRICE(272 * K, 2, 10, 0.1, 2.5)}},
    {"gpt-6-sol",                   {GPT_5_6, LONG_PRICE(272 * K, 2, 10, 0.2, 2.5)}},
    {"gpt-6-1-terra",               {GPT_5_6, LONG_PRICE(272 * K, 1, 5, 0.05, 1.25)}},
    {"gpt-6-luna",                  {GPT_5_6, LONG_PRICE(272 * K, 0.1, 0.5, 0.01, 0.125)}},
    {"gpt-5-6 gpt-5-6-sol",         {GPT_5_6, LONG_PRICE(272 * K, 5, 30, 0.5, 6.25)}},
    {"gpt-5-6-terra",               {GPT_5_6, LONG_PRICE(272 * K, 2, 12, 0.2, 2.5)}},
    {"gpt-5-6-luna",                {GPT_5_6, LONG_PRICE(272 * K, 0.2, 1.2, 0.02, 0.25)}},
    {"gpt-5-5",                     {GPT_5_2(922 * K), LONG_PRICE(272 * K, 5, 30, 0.5, 5)}},
    {"gpt-5-4",                     {GPT_5_2(922 * K), LONG_PRICE(272 * K, 2.5, 15, 0.25, 2.5)}},
    {"gpt-5-4-mini",                {GPT_5_2(272 * K), PRICE(0.75, 4.5, 0.075, 0.75)}},
    {"gpt-5-4-nano",                {GPT_5_2(272 * K), PRICE(0.2, 1.25, 0.02, 0.2)}},
    {"gpt-5-3-codex gpt-5-2",       {GPT_5_2(272 * K), PRICE(1.75, 14, 0.175, 1.75)}},
    {"gpt-5-1",      {GPT(272 * K, "none low medium high"), PRICE(1.25, 10, 0.125, 1.25)}},
    {"gpt-4-1",      {1047576, 32768, GPT_4, PRICE(2, 8, 0.5, 2)}},
    {"gpt-4-1-mini", {1047576, 32768, GPT_4, PRICE(0.4, 1.6, 0.1, 0.4)}},
    {"gpt-4o",       {128 * K, 16384, GPT_4, PRICE(2.5, 10, 1.25, 2.5)}},
    {"gpt-4o-mini",  {128 * K, 16384, GPT_4, PRICE(0.15, 0.6, 0.075, 0.15)}},

    {"gemini-4-carbon",        {GEMINI, PRICE(4, 20, 0.2, 4)}},
    {"gemini-4-neon",          {GEMINI, PRICE(3, 15, 0.15, 3)}},
    {"gemini-4-hydrogen",      {GEMINI, PRICE(1.5, 7.5, 0.075, 1.5)}},
    {"gemini-3-1-pro-preview", {GEMINI, LONG_PRICE(200 * K, 2, 12, 0.2, 2)}},
    {"gemini-3-8-flash gemini-3-7-flash gemini-3-6-flash", {GEMINI, PRICE(0.75, 3.75, 0.075, 0.75)}},
    {"gemini-3-5-flash",       {GEMINI, PRICE(1.5, 9, 0.15, 1.5)}},
    {"gemini-3-5-flash-lite",  {GEMINI, PRICE(0.3, 2.5, 0.03, 0.3)}},

    {"deepseek-v4-pro", {DEEPSEEK, PRICE(1.32, 3.96, 0.044, 1.32)}},
    {"deepseek-flash deepseek-v4-flash", {DEEPSEEK, PRICE(0.3, 1.2, 0.006, 0.3)}},

    {"mistral-large-latest",  {1048576, .vision = VISION_YES, PRICE(0.7, 2.1, 0.07, 0.7)}},
    {"mistral-medium-latest", {MISTRAL, PRICE(1.5, 7.5, 0.15, 1.5)}},
    {"mistral-small-latest",  {MISTRAL, PRICE(0.15, 0.6, 0.015, 0.15)}},

    {"claude-*", {.vision = VISION_YES, .quirks = QUIRK_BINDS_REASONING | QUIRK_CACHE_BREAKPOINTS}},
    {"gpt-6* gpt-7*", {.effort = "medium", .quirks = QUIRK_NEEDS_RESPONSES}},
    {"gpt-4* gpt-5* gpt-6* gpt-7*", {.quirks = QUIRK_CACHE_KEY}},
    {"gpt-4-1 gpt-4-1-* gpt-5* gpt-6* gpt-7*", {.quirks = QUIRK_APPLY_PATCH}},
    {"gpt-5* gpt-6* gpt-7*", {.quirks = QUIRK_CUSTOM_TOOLS}},
    {"gemini-*", {.vision = VISION_YES}},
    {"mistral-large-* codestral-* devstral-*", {.reasoning = REASONING_NONE}},
    {"*stral-*", {.quirks = QUIRK_NO_USER_AFTER_TOOL}},
};
// clang-format on

static bool matches_any(const char *patterns, Slice text) {
    for (Slice rest = slice_of(patterns); rest.len;) {
        if (wildcard_matches(slice_split(&rest, ' '), text)) {
            return true;
        }
    }
    return false;
}

const ModelProvider *model_provider_named(Slice name) {
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        if (slice_is_any_case(name, PROVIDERS[i].name)) {
            return &PROVIDERS[i];
        }
    }
    return NULL;
}

const ModelProvider *model_provider_at(const char *url) {
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        if (matches_any(PROVIDERS[i].urls, slice_of(url))) {
            return &PROVIDERS[i];
        }
    }
    return NULL;
}

const char *model_provider_names(Arena *arena) {
    SCOPED(Buf) names = {0};
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        buf_printf(&names, "%s%s", i ? " " : "", PROVIDERS[i].name);
    }
    return arena_text(arena, buf_slice(&names));
}

/* How much stands before a model's own id, as in bedrock/us.anthropic.ID. */
static size_t prefix_length(Slice name) {
    size_t length = 0;
    EACH (mark, STRINGS("/", "anthropic.")) {
        for (size_t at;
             (at = slice_find(slice_skip(name, length), slice_of(*mark))) != NOT_FOUND;) {
            length += at + slice_of(*mark).len;
        }
    }
    return length;
}

/* Drops a date or a version, as in ID-20251001-v1:0. */
static void write_bare_id(Buf *out, Slice id) {
    EACH (suffix, STRINGS("@", "-v1", "-2024", "-2025", "-2026", "-2027")) {
        id = slice_head(id, slice_find(id, slice_of(*suffix)));
    }
    for (size_t i = 0; i < id.len; i++) {
        buf_add_byte(out, (char)(id.data[i] == '.' ? '-' : tolower((unsigned char)id.data[i])));
    }
}

/* OpenRouter writes Claude's versions with a dot, as in claude-haiku-5.5. */
static const char *spell_like(const char *helper, Slice id, Arena *arena) {
    if (!slice_starts_with(id, S("claude-")) || !slice_contains(id, S("."))) {
        return helper;
    }
    const char *dash = strrchr(helper, '-');
    return arena_printf(arena, "%.*s.%s", (int)(dash - helper), helper, dash + 1);
}

ModelProfile catalog_profile(const char *name, Arena *arena) {
    Slice prefix = slice_head(slice_of(name), prefix_length(slice_of(name)));
    SCOPED(Buf) id = {0};
    write_bare_id(&id, slice_skip(slice_of(name), prefix.len));
    ModelProfile profile = {0};
    for (size_t i = 0; i < COUNT_OF(MODELS); i++) {
        if (matches_any(MODELS[i].ids, buf_slice(&id))) {
            profile_fill(&profile, &MODELS[i].profile);
        }
    }
    if (profile.helper) {
        const char *helper =
            spell_like(profile.helper, slice_skip(slice_of(name), prefix.len), arena);
        profile.helper = arena_printf(arena, "%.*s%s", SLICE_ARG(prefix), helper);
    }
    return profile;
}
