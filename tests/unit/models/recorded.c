/* Providers' real streams, which are kept outside the repository under their own licence. */
#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "tests/unit/models/stream.h"

#define RECORDINGS SOURCE_DIR "/../shared/recorded-streams"

typedef struct {
    const char *file;
    Usage usage;
    const char *text; /* or, for a long one, its SHA-256; as is `reasoning` */
    const char *reasoning;
    const char *calls;
} Recording;

static void need_recordings(void) {
    if (!path_stat(RECORDINGS, NULL)) {
        /* Criterion shows a skip only when verbose, and fails the whole run on a cr_log_warn. */
        fprintf(stderr, "recorded::%s is skipped: " RECORDINGS " is absent\n",
                criterion_current_test->name);
        cr_skip_test("the recordings are absent");
    }
}

#define RECORDED(name, dialect, ...)                   \
    static void name##_body(void) {                    \
        replay(&(dialect), &(Recording){__VA_ARGS__}); \
    }                                                  \
    Test(recorded, name) {                             \
        need_recordings();                             \
        test_run(name##_body);                         \
    }

static void check_words(Slice actual, const char *expected) {
    Digest digest = sha256(actual);
    if (!text_equal(digest_hex(&digest, scratch), expected)) {
        CHECK_TEXT(actual, expected);
    }
}

static void check_heard(const Heard *heard, const Recording *expected) {
    CHECK(heard);
    const ModelReply *reply = &heard->reply;
    check_words(heard->watched, expected->text);
    check_words(message_text(scratch, &reply->message, BLOCK_TEXT), expected->text);
    check_words(message_text(scratch, &reply->message, BLOCK_REASONING), expected->reasoning);
    CHECK_TEXT(calls_of(reply), quoted(expected->calls));
    CHECK_TEXT(reply->stop, STOP_END);
    CHECK_INT(reply->usage.input_tokens, expected->usage.input_tokens);
    CHECK_INT(reply->usage.output_tokens, expected->usage.output_tokens);
    CHECK_INT(reply->usage.cache_read_tokens, expected->usage.cache_read_tokens);
}

/* One file has four. */
static Slice first_reply(Slice lines) {
    size_t end = slice_find(lines, S("\"response.completed\""));
    return end == NOT_FOUND ? lines
                            : slice_head(lines, end + slice_first_line(slice_skip(lines, end)).len);
}

static void replay(const Dialect *dialect, const Recording *recording) {
    SCOPED(Buf) lines = {0};
    CHECK(file_read(arena_printf(scratch, RECORDINGS "/%s.chunks.txt", recording->file), &lines,
                    problem));
    Slice stream = framed(dialect, first_reply(buf_slice(&lines)));
    static const size_t MAX_PIECES[] = {1, 3, 50, 700, 100000};
    for (size_t i = 0; i < COUNT_OF(MAX_PIECES); i++) {
        check_heard(hear_in_pieces(dialect, stream, MAX_PIECES[i], i), recording);
    }
    uint64_t seed = 1;
    for (int i = 0; i < 8; i++) {
        Slice truncated = slice_head(stream, i ? pick(&seed, stream.len) : stream.len - 1);
        CHECK_FAILS(hear_in_pieces(dialect, truncated, 700, seed), ERR_MODEL, "ended before");
        CHECK(problem->transient);
    }
}

RECORDED(anthropic_text, ANTHROPIC_DIALECT, "anthropic-text", {12, 30},
         "Hello! I'm doing well, thank you for asking. How are you doing today? Is there anything "
         "I can help you with?")

RECORDED(anthropic_usage_revised, ANTHROPIC_DIALECT, "anthropic-message-delta-input-tokens",
         {61, 2}, "pong")

RECORDED(anthropic_call_without_arguments, ANTHROPIC_DIALECT, "anthropic-tool-no-args", {565, 48},
         "I'll update the issue list for you.",
         .calls = "toolu_01QE1WLsSVp5hy5Q3GmGTmjP updateIssueList {};")

RECORDED(anthropic_call, ANTHROPIC_DIALECT, "anthropic-json-tool.1", {849, 47},
         .calls = "toolu_01KFbKqPYSuAKujiL6mTfzYA json {'elements':[{'location':'San Francisco',"
                  "'temperature':58,'condition':'sunny'}]};")

RECORDED(anthropic_thinking, ANTHROPIC_DIALECT, "anthropic-clear-thinking.1", {69, 53},
         "925 ÷ 5 = 185",
         "The previous result was 925. Now I need to divide that by 5.\n\n925 ÷ 5 = 185")

RECORDED(openai_text, OPENAI_DIALECT, "openai-text", {16, 300},
         "53b2d9e583d02b3ff0a0e83be5beb61ce1d16ccddc7ab9f033e72ec8ef55c8e4")

RECORDED(deepseek_reasoning_and_call, OPENAI_DIALECT, "deepseek-tool-call", {19, 83, 320},
         .reasoning = "e9e5190a993cf8919dac982cbe90e7202e9638702f6e4fbea9f1ff8614309fb8",
         .calls = "call_00_ioIn7yN9p1ZOMNpDLwd4MgAF weather {'location':'San Francisco'};")

RECORDED(groq_whole_call, OPENAI_DIALECT, "groq-tool-call", {210, 15},
         .calls = "tk85n1k4m weather {};")

RECORDED(
    mistral_empty_name_later, OPENAI_DIALECT, "mistral-incremental-tool-call", {43, 14, 128},
    .calls = "chatcmpl-tool-9f149c74c42f265b webSearchTool {'query':'current Berlin weather'};")

RECORDED(responses_encrypted_reasoning, RESPONSES_DIALECT, "openai-reasoning-encrypted-content.1",
         {134, 28}, .reasoning = "e8c4cd892aeccd1f8e73cda6a54a4a99b2a196820ce3b796f249d2aabb14a695",
         .calls = "call_AB6AaRZ1FYZB2RwS6A5vbdqn calculator {'a':12,'b':7,'op':'add'};")

RECORDED(copilot_changing_ids, RESPONSES_DIALECT, "github-copilot-id-rotation.1", {19, 105},
         "2b565af7080a8d41bdc92a13e1b51800b3029e777410117ce2712077ba9b98c1",
         "cdddc372d80a71a890905a4c40769b3f466b386e37808ab0a8676f108a0c27df")

RECORDED(lmstudio_call_without_deltas, RESPONSES_DIALECT, "lmstudio-tool-call.1", {180, 61, 2},
         "04ed194b7d36eaca2fe7f368f49a319d2157eda4d704359ddeaedd82f3496270",
         "ea86985de664086d8717e6cbbf561c0639a5387844074a6da91964e4e2f04ba8",
         "call_2025306790300011 weather {'location':'San Francisco'};")

static void replay_lack_of_credit(void) {
    SCOPED(Buf) lines = {0};
    CHECK(file_read(RECORDINGS "/openai-error.1.chunks.txt", &lines, problem));
    Slice stream = framed(&RESPONSES_DIALECT, buf_slice(&lines));
    CHECK_FAILS(hear_in_pieces(&RESPONSES_DIALECT, stream, 50, 1), "model_billing", "quota");
    CHECK(!problem->transient);
}

Test(recorded, responses_error) {
    need_recordings();
    test_run(replay_lack_of_credit);
}
