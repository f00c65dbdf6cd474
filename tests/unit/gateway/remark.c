#include "services/gateway/triggers/remark.h"

#include "tests/unit/support/check.h"

static void expect_remarks(bool expected, Strings texts) {
    EACH (text, texts) {
        cr_expect(comment_is_remark(slice_of(*text), STRINGS("@outboard", "Acme-Bot"), scratch,
                                    &(Strings){0}) == expected,
                  "%s", *text);
    }
}

TEST(remark, approval_and_thanks_ask_for_nothing) {
    expect_remarks(true, STRINGS("LGTM", "lgtm!!", "+1", "👍", "👍🏽 ❤️", ":shipit:", ":+1:",
                                 "Thanks :)", "**Looks good to me**, thanks!\r\n\r\nShip it 🚀",
                                 "OK, thanks.", "Thank you so much for the quick fix",
                                 "That’s great — merging now", "Thanks, Outboard!",
                                 "Nice catch @alice!", "LGTM <!-- hint -->"));
}

TEST(remark, nor_do_words_for_somebody_else) {
    expect_remarks(true, STRINGS("@alice can you take a look?", "@Alice, rename `foo` later.",
                                 "@alice @bob PTAL", "cc @alice @acme/core", "/cc @alice", "@alice",
                                 "Hey @alice,\nis this what you meant?", "@alice: see line 3",
                                 "LGTM. @alice please merge", "LGTM, @alice could you merge?",
                                 "What do you think @alice?", "Is this right, @alice?",
                                 "> Why so?\n\n@alice I don't know. Ask Bob.",
                                 "@outboard-fan what do you say?"));
}

TEST(remark, a_request_beside_a_remark_counts) {
    expect_remarks(
        false, STRINGS("LGTM, but rename foo", "Thanks, fix this", "Great. Work on this.",
                       "👍 add a test", "LGTM\n\n- rename foo", "Not good", "Is this fine?",
                       "LGTM 但是请改名", "Nice\n```suggestion\ngood\n```", "Great ![bug](/a.png)",
                       "Rename foo. cc @alice", "cc @alice, please rename foo",
                       "Good catch @alice, please fix that", "@alice PTAL\nAlso rename foo",
                       "Rename foo. Is that right, @alice?", "> Rename foo\n\n+1", "~~LGTM~~"));
}

TEST(remark, so_does_an_answer_or_an_objection) {
    expect_remarks(false, STRINGS("", "Yes", "ok", "Sounds good", "Yes, thanks", "Again", "this",
                                  "?", "-1", "👎", "⚠️", ":x:", "Thanks 👎"));
}

TEST(remark, not_every_at_sign_addresses_a_person) {
    expect_remarks(false,
                   STRINGS("use @param here", "@param, not @arg", "@Override", "@Cacheable?",
                           "@Cacheable is missing", "Can you add @Cacheable?",
                           "@types/node, please", "@app.route: wrong path",
                           "@alice wants this renamed", "@alice's point stands", "`@alice` please",
                           "```\n@alice please look\n```", "> @alice can you fix it?",
                           "> @alice, look\n\nDo that", "alice@example.com, please"));
}

static const char *doubted_in(const char *text) {
    Strings names = {0};
    CHECK(comment_is_remark(slice_of(text), STRINGS("@outboard"), scratch, &names));
    return names.count ? names.items[0] : "";
}

TEST(remark, a_name_that_may_be_an_annotation_is_left_to_the_forge) {
    EACH (text, STRINGS("@Cacheable, please", "@Cacheable", "@cacheable: add it here",
                        "Why not, @Cacheable?", "LGTM. @Cacheable please",
                        "@Cacheable, can you add it?")) {
        CHECK_TEXT(doubted_in(*text), "cacheable");
    }
    EACH (text, STRINGS("@alice can you look?", "cc @alice", "Nice catch @alice!", "LGTM")) {
        CHECK_TEXT(doubted_in(*text), "");
    }
}

TEST(remark, naming_outboard_is_a_request) {
    expect_remarks(false, STRINGS("@outboard", "LGTM @outboard", "@alice, thanks. @OutBoard go",
                                  "@acme-bot please rename foo", "@acme-bot[bot] thanks",
                                  "@alice I agree. Outboard, rename foo."));
}
