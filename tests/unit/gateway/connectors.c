#include "services/gateway/triggers/connectors/linear/body.h"
#include "services/gateway/triggers/connectors/posts.h"
#include "services/gateway/triggers/connectors/slack/blocks.h"
#include "services/gateway/triggers/connectors/slack/events.h"
#include "services/gateway/triggers/connectors/spans.h"
#include "services/gateway/triggers/connectors/words.h"
#include "tests/unit/support/check.h"

#include <string.h>

TEST(connectors, only_whole_commands_are_kept_from_the_agent) {
    const struct {
        const char *text;
        Words words;
    } CASES[] = {
        {"Stop!", {WORDS_STOP}},
        {"stop run_1", {WORDS_STOP, "run_1"}},
        {"stop the server from crashing", {WORDS_PROMPT}},
        {"help me with this", {WORDS_PROMPT}},
        {"use `acme/app`.", {WORDS_USE, "", "acme/app"}},
        {"use tabs everywhere", {WORDS_PROMPT}},
        {"Set repo acme/app", {WORDS_SET_REPO, "", "acme/app"}},
        {"set repo", {WORDS_PROMPT}},
        {"approve, but add tests", {WORDS_APPROVE, "", "but add tests"}},
        {"approve ask_1 repository", {WORDS_APPROVE, "ask_1", "repository"}},
        {"reject empty names", {WORDS_PROMPT}},
        {"choose ask_1 2", {WORDS_CHOOSE, "ask_1", "2"}},
        {"choose wisely", {WORDS_PROMPT}},
        {"", {WORDS_PROMPT}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Words words = words_read(slice_of(CASES[i].text), scratch);
        cr_expect(words.kind == CASES[i].words.kind && text_equal(words.id, CASES[i].words.id) &&
                      text_equal(words.value, CASES[i].words.value),
                  "%s", CASES[i].text);
    }
}

TEST(connectors, a_code_is_kept_only_as_its_hash) {
    Trigger first = {0};
    Trigger second = {0};
    trigger_take_words(&first, S("connect obc_abc"), scratch);
    trigger_take_words(&second, S(" `obc_abc`\n"), scratch);
    cr_expect_str_eq(first.kind, TRIGGER_CONNECT);
    cr_expect_str_eq(first.text, second.text);
    cr_expect(!strstr(first.text, "obc_"));
}

TEST(connectors, slacks_markup_becomes_plain_text) {
    const char *const CASES[][2] = {
        {"<@U0BOT>, if a &lt; b &amp;&amp; c &amp;gt; d", "if a < b && c &gt; d"},
        {"ask <@U1> in <#C1|dev> <!here>", "ask @U1 in #dev @here"},
        {"<https://a.test/?x=1&amp;y=2> <http://b.py|b.py>", "https://a.test/?x=1&y=2 b.py"},
        {"<https://a.test|the docs> <", "the docs (https://a.test)"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_expect_str_eq(slack_plain_text(slice_of(CASES[i][0]), "U0BOT", scratch), CASES[i][1]);
    }
}

TEST(connectors, edits_bots_and_talk_among_people_call_for_nothing) {
    EACH (fields,
          STRINGS("\"subtype\": \"message_changed\", \"text\": \"<@B> go\"",
                  "\"edited\": {}, \"text\": \"<@B> go\"",
                  "\"bot_id\": \"B1\", \"text\": \"<@B> go\"", "\"text\": \"go\"",
                  "\"thread_ts\": \"1\", \"text\": \"<@U2> go\"", "\"text\": \"now <@B> go\"")) {
        const char *text = arena_printf(
            scratch,
            "{\"type\": \"event_callback\", \"authorizations\": [{\"user_id\": \"B\"}], \"event\":"
            " {\"type\": \"message\", \"user\": \"U1\", \"channel\": \"C1\", \"ts\": \"2\", %s}}",
            *fields);
        OWNED(json_t) payload = json_parse(slice_of(text), IGNORE_ERROR);
        Trigger trigger;
        slack_read_payload(payload, scratch, &trigger);
        cr_expect(!trigger.kind == !strstr(*fields, "now"), "%s", *fields);
    }
}

TEST(connectors, markdown_hides_nothing_and_a_link_shows_its_address) {
    const char *const CASES[][2] = {
        {"# Plan\n\n1. one\n   - inner\n2. two\n\nEnd",
         "Plan\n\n1. one\n    - inner\n2. two\n\nEnd"},
        {"[bank.test](https://evil.test) <https://a.test>",
         "bank.test (https://evil.test) https://a.test"},
        {"![](https://a.test/p.png) Vec<T> <!-- x -->",
         " (https://a.test/p.png) Vec<T> <!-- x -->"},
        {"[`a`](a) []()", "a  ()"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        SCOPED(Buf) flat = {0};
        Spans spans = markdown_spans(CASES[i][0], scratch);
        EACH (span, spans) {
            buf_add_text(&flat, span->text);
        }
        cr_expect_str_eq(buf_text(&flat), CASES[i][1]);
    }
    Post post = {.headline = "<!channel> & co"};
    cr_expect_str_eq(slack_summary(&post, scratch), "&lt;!channel&gt; &amp; co");
}

TEST(connectors, linear_is_sent_no_markup_but_our_own) {
    const char *const CASES[][2] = {
        {"**Done** for @bob, see https://linear.app/a/profiles/bob",
         "**Done** for `@bob,` see `https://linear.app/a/profiles/bob`"},
        {"![x](https://a.test/p.png) <img src=x>", "x (<https://a.test/p.png>) \\<img src=x\\>"},
        {"\\[a\\](b) `` `c` ``@d", "\\[a\\](b) `` `c` `` `@d`"},
        {"~~~\n```\n@all\n~~~", "\n\n````\n```\n@all\n````\n\n"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Post post = {.headline = "", .markdown = CASES[i][0]};
        cr_expect_str_eq(linear_body(&post, scratch) + 2, CASES[i][1]);
    }
}

TEST(connectors, what_cannot_be_shown_whole_has_no_button_to_approve_it) {
    Audience audience = {scratch, &(Keyring){0}, .details = true};
    for (int width = 10; width <= 10000; width *= 1000) {
        OWNED(json_t) question =
            json_pack("{ss ss ss s{ss}}", "id", "ask_1", "expects", "approve", "tool", "bash",
                      "arguments", "command", arena_printf(scratch, "ls %*s", width, "; rm -r ."));
        Post post = post_question(&audience, question);
        cr_expect_str_eq(post.choices.items[0].words,
                         width == 10 ? "approve ask_1" : "reject ask_1");
    }
}
