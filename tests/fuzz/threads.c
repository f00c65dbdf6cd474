/* What comes from the places where people talk, and what Outboard posts there. */
#include "services/gateway/triggers/connectors/linear/body.h"
#include "services/gateway/triggers/connectors/linear/events.h"
#include "services/gateway/triggers/connectors/slack/blocks.h"
#include "services/gateway/triggers/connectors/slack/events.h"
#include "services/gateway/triggers/connectors/words.h"
#include "services/gateway/triggers/sources/gitea.h"
#include "services/gateway/triggers/sources/github.h"
#include "services/gateway/triggers/sources/gitlab.h"
#include "services/github/forges/gitlab/markup.h"
#include "services/shared/line_comment.h"
#include "services/shared/markdown.h"
#include "services/shared/mentions.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define SECRET "a secret that no input is signed with"

static const Settings USUAL = {.mention = "@outboard",
                               .label = "outboard",
                               .github_server_url = "https://github.com",
                               .forges[FORGE_GITEA].url = "https://git.test",
                               .forges[FORGE_GITLAB].url = "https://lab.test",
                               .github_webhook_secret = SECRET,
                               .gitea_webhook_secret = SECRET,
                               .gitlab_webhook_secret = "whsec_c2VjcmV0",
                               .slack.signing_secret = SECRET,
                               .linear.webhook_secret = SECRET};

#define ON_GITHUB "'repository':{'full_name':'acme/app'},'sender':{'login':'writer','id':7}"
#define ON_GITLAB                                                                  \
    "\4v1,AA== v1," NEXT_PART "{'user':{'username':'a','id':7},'project':{'id':1," \
    "'path_with_namespace':'a/b/c','default_branch':'main'},"
#define IN_LINEAR                                                                            \
    "\1ab" NEXT_PART "{'type':'AgentSessionEvent','agentSession':{'id':'s','creatorId':'u'," \
    "'issue':{'id':'i','title':'t','team':{'key':'K'}},'comment':{'userId':'u','body':'@o a'}},"
#define COMMIT "'0123456789012345678901234567890123456789'"

FUZZ_SEEDS(webhooks) {
    seed_quoted("\5v0=ab" NEXT_PART "{'type':'event_callback','authorizations':[{'user_id':'B'}],"
                "'event':{'type':'message','user':'U','channel':'C','ts':'2','thread_ts':'1',"
                "'text':'<@B> repo:a/b &lt; <#C|c> <https://a.test/b|b> <!here>','files':[{}]}}");
    seed_quoted("\5" NEXT_PART "payload=%7B'type':+'block_actions','user':{'id':'U'},"
                "'channel':{'id':'C'},'actions':[{'value':'1 choose ask_1 2'}]}&a=b");
    seed_quoted("\5" NEXT_PART "{'type':'url_verification','challenge':'a'}");
    seed_quoted(IN_LINEAR "'action':'created','promptContext':'c'}");
    seed_quoted(IN_LINEAR "'action':'prompted','agentActivity':{'id':'a','userId':'u',"
                          "'content':{'body':'connect obc_a'}}}");
    seed_quoted("\2issue_comment" NEXT_PART "{'action':'created'," ON_GITHUB
                ",'issue':{'number':1},"
                "'comment':{'body':'`a` @outboard','path':'a.c','line':9,'diff_hunk':'+x'}}");
    seed_quoted("\3pull_request" NEXT_PART "{'action':'closed'," ON_GITHUB
                ",'pull_request':{'number':1}}");
    seed_quoted(ON_GITLAB "'object_kind':'note','merge_request':{'iid':1},'object_attributes':{"
                          "'noteable_type':'MergeRequest','note':'@outboard a','position':{"
                          "'new_path':'a','new_line':3,'line_range':{'start':{'new_line':2}}}}}");
    seed_quoted(ON_GITLAB "'object_kind':'issue','labels':[{'title':'outboard'}],"
                          "'object_attributes':{'iid':1,'action':'open','state':'opened'}}");
    seed_quoted(ON_GITLAB "'object_kind':'merge_request','object_attributes':{'iid':1},"
                          "'changes':{'reviewers':{'current':[{'username':'outboard'}]}}}");
    seed_quoted(ON_GITLAB "'object_kind':'pipeline',"
                          "'object_attributes':{'status':'failed','sha':" COMMIT "}}");
    seed_quoted(ON_GITLAB "'object_kind':'push','ref':'refs/heads/main','after':" COMMIT "}");
    seed_quoted(ON_GITLAB "'event_name':'project_rename','path_with_namespace':'a/b',"
                          "'old_path_with_namespace':'a/c'}");
}

/* The first part is every header's value. An envelope of Socket Mode holds such a body too. */
FUZZ_TARGET(webhooks) {
    static const WebhookReader *const READERS[] = {
        &SLACK_WEBHOOKS, &LINEAR_WEBHOOKS, &GITHUB_WEBHOOKS, &GITEA_WEBHOOKS, &GITLAB_WEBHOOKS};
    const WebhookReader *reader = READERS[take_choice(&input, COUNT_OF(READERS))];
    const char *value = arena_text(scratch, take_part(&input));
    Webhook webhook = {&(HttpHeaders){(HttpHeader[]){{"X-GitHub-Event", value},
                                                     {"X-Hub-Signature-256", value},
                                                     {"X-Slack-Signature", value},
                                                     {"Linear-Signature", value},
                                                     {"webhook-signature", value}},
                                      5},
                       exact(input)};
    REQUIRE(!reader->verify(&webhook, &USUAL, problem));
    Trigger read;
    Trigger stored;
    if (reader->read(&webhook, &USUAL, scratch, &read, problem) && read.kind) {
        REQUIRE(trigger_decode(SLICES(wire_encode_in(scratch, &WIRE_TRIGGER, &read)), scratch,
                               &stored, problem));
        Slice text = exact(slice_of(stored.text));
        REQUIRE(utf8_valid(text) && utf8_valid(slice_of(stored.thread.key)));
        REQUIRE(utf8_valid(slice_of(words_read(text, scratch).value)));
        exact(words_find_named_repo(text));
        words_find_repos(text, scratch);
    }
    OWNED(json_t) payload = json_parse_repairing(input, problem);
    SCOPED(Buf) told = {0};
    line_comment_write(&told, github_line_comment(json_at(payload, "comment"), scratch));
}

FUZZ_SEEDS(posts) {
    seed(S("# A *b* @all `@all`\n\n1. [c](https://a.test/@all) <https://a.test> ![d](e)\n"
           "   - <b>&#64;all</b>\n\n> f\n\n/merge\n\n|a|\n|-|\n|`b`|\n\n```suggestion\n/g\n```"));
}

/* A name that stands in a link is left as it is. */
static bool tells_everybody(const char *markdown) {
    return !strstr(markdown, "://") && text_mentions(slice_of(markdown), "all");
}

FUZZ_TARGET(posts) {
    SCOPED(Buf) repaired = {0};
    utf8_repair(&repaired, input);
    const char *text = buf_text(&repaired);

    const char *quiet = markdown_without_mentions(text, scratch);
    REQUIRE(text_equal(text_with_mentions(slice_of(quiet), scratch),
                       text_with_mentions(slice_of(text), scratch)));
    REQUIRE(!tells_everybody(quiet));
    EACH_PART (line, slice_of(gitlab_line_note(quiet, 1, scratch)), '\n') {
        REQUIRE(!slice_starts_with(line, S("/merge")));
    }

    Post post = {.id = "", .headline = "Done.", .markdown = text};
    OWNED(json_t) blocks = slack_blocks(&post, scratch);
    REQUIRE(json_array_size(blocks) == 1);
    const char *body = linear_body(&post, scratch);
    REQUIRE(utf8_valid(slice_of(body)) && !tells_everybody(body));
}
