/* The browser that the agent has in its sandbox. */
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/servers.h"
#include "tests/system/support/sites.h"

#include <string.h>

static const char PAGE[] =
    "<!doctype html><title>Shop</title><h1>Basket</h1><p hidden>UNSEEN</p>"
    "<form action=done.html><label>Name <input name=who value=old></label>"
    "<select name=size><option>Small<option>Large</select><input type=submit hidden></form>"
    "<button onclick=\"setTimeout(() => { this.after('Added'); missing(); }, 50)\">Add</button>";

static void browse(const char *arguments) {
    model_calls("browser", fmt("{%s}", arguments));
}

CONFORMANCE_TEST(a_page_is_opened_read_clicked_typed_into_and_photographed) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *id = session_new("{}");
    int port = free_port();
    exec_ok(id, fmt("cat >index.html <<'END'\n%s\nEND\necho Thanks >done.html", PAGE));
    model_runs(fmt("python3 -m http.server -b 127.0.0.1 %d &>/dev/null &"
                   "until curl -so /dev/null localhost:%d; do sleep 0.05; done",
                   port, port));
    browse("'action': 'read'");
    browse(fmt("'action': 'open', 'url': 'localhost:%d'", port));
    browse("'action': 'click', 'control': 3");
    browse("'action': 'console'");
    browse("'action': 'screenshot'");
    browse("'action': 'type', 'control': 2, 'text': 'Large'");
    browse("'action': 'type', 'control': 1, 'text': 'Ada\\n'");
    browse("'action': 'click', 'control': 3");
    browse("'action': 'click'");
    model_says("Done.");
    json_t *result = run_result(message_send(id, "Try it"));
    Strings said = model_tool_results();
    cr_assert(said.count == 10);
    EXPECT_HAS(said.items[1], "open a page first");
    EXPECT_TEXT(said.items[2], fmt("[HTTP 200 from http://localhost:%d/] Shop\n# Basket\n"
                                   "Name [1 text input \"Name\" = \"old\"] [2 select \"size\" = "
                                   "Small (of Small | Large)]\n"
                                   "[3 button \"Add\"]",
                                   port));
    EXPECT_HAS(said.items[3], "Added");
    EXPECT_HAS(said.items[4], "missing is not defined");
    EXPECT_HAS(said.items[7], "done.html?who=Ada&size=Large]");
    EXPECT_HAS(said.items[8], "has no control 3");
    EXPECT_HAS(said.items[9], "needs `control`");
    EXPECT_HAS(dump(events_of(id, "tool.finished")), "image/png, 1280 by");
    EXPECT_HAS(dump(model_requests()), "\"media_type\":\"image/png\"");
    EXPECT_HAS(dump(model_requests()), "\"name\":\"browser\"");
    cr_expect(!json_at(result, "refused_hosts"), "%s", dump(result));
}

SYSTEM_TEST(browsing, the_browser_trusts_the_broker_and_obeys_the_policy) {
    stack_up(sites_start(NOTHING), NOTHING);
    api("PUT", "/v1/secrets/KEY", requote("{'value': 'hush-hush', 'hosts': ['api.site.test']}"));
    const char *id =
        session_new(requote("{'network': {'policy': 'allowlist', 'hosts': ['api.site.test']}}"));
    const char *cases[][2] = {{"api", "public"}, {"other", "outboard:"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *body = fmt("{'tool': 'browser', 'arguments': {'action': 'open', 'url': "
                               "'https://%s.site.test:%d/page'}}",
                               cases[i][0], sites.secure);
        EXPECT_HAS(json_text_at(run_result(session_do(id, "tools", requote(body))), "output"),
                   cases[i][1]);
    }
}
