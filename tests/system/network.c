/* What a sandbox can reach. Every name here leads to a server of the test's own, on loopback. */
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"
#include "tests/system/support/servers.h"
#include "tests/system/support/shared_stack.h"
#include "tests/system/support/sites.h"
#include "tests/system/support/tasks.h"
#include "tests/system/support/visitor.h"

#include <string.h>

#define BIG_SUM "$(yes 0123456789abcde | head -c 16M | sha256sum | cut -c-64)"

static Response put_network(const char *session, const char *body) {
    return api("PUT", fmt("/v1/sessions/%s/network", session), requote(body));
}

static void set_network(const char *session, const char *body) {
    run_result(json_text_at(put_network(session, body).json, "run_id"));
}

SYSTEM_TEST(network, programs_reach_any_port_unconfigured) {
    stack_up(sites_start(NOTHING), NOTHING);
    sh("git init -q source; git -C source commit -q --allow-empty -m cloned;"
       "git clone -q --bare source sites/repo.git; git -C sites/repo.git update-server-info");
    const char *id = session_new("{}");
    upload(id, SOURCE_DIR "/tests/clients/dist/caller.cjs", "caller.cjs");
    EXPECT_TEXT(sites_exec(id,
                           "curl -sS $SECURE/page $PLAIN/page; curl -sS --noproxy '*' $SECURE/page;"
                           "git clone -q $SECURE/repo.git && git -C repo log --format=%s;"
                           "node -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)' "
                           "$SECURE/page | head -1; node caller.cjs ${SECURE/http/ws};"
                           "python3 -c 'import sys, urllib.request as u; "
                           "print(u.urlopen(sys.argv[1]).read())' $SECURE/page"),
                "public\npublic\npublic\ncloned\npublic\nnobody 300000\nb'public\\n'");
    EXPECT_TEXT(exec_ok(id, fmt("exec 3<>/dev/tcp/db.site.test/%d; head -1 <&3; echo back >&3;"
                                "head -1 <&3",
                                sites.greeter)),
                "hello\nback");
    sites_exec(id, "curl -sS $PLAIN/big >big && [ $(sha256sum <big | cut -c-64) = " BIG_SUM " ] &&"
                   "[ $(curl -sS -T big $SECURE/sum) = " BIG_SUM " ]");

    /* The operator's file of authorities holds a key too. */
    EXPECT_TEXT(exec_ok(id, "cat $SSL_CERT_FILE $NODE_EXTRA_CA_CERTS | grep -c PRIVATE || true"),
                "0");
    /* A port that the sandbox listens on is still its own, and the same port elsewhere is not. */
    EXPECT_TEXT(sites_exec(id, fmt("node -e 'http.createServer((_, r) => r.end(`own `))"
                                   ".listen(%1$d, `0.0.0.0`)' & until curl -s localhost:%1$d; do "
                                   "sleep .05; done; curl -sS $PLAIN/page",
                                   sites.plain)),
                "own public");

    /* Our own gateway is on loopback too, and is not listed. */
    const char *gateway = fmt("http://inner.site.test%s/healthz", strrchr(stack.url, ':'));
    EXPECT_HAS(exec_ok(id, fmt("curl -sw '%%{http_code}' %s", gateway)),
               "inner.site.test has a loopback address, which is refused unless the operator lists "
               "it in OUTBOARD_PRIVATE_DESTINATIONS\n403");
    WAIT_UNTIL(decisions_counted(id, "network.denied", "private_address") == 1);
}

SYSTEM_TEST(network, a_policy_holds_and_changes_while_a_command_runs) {
    stack_up(sites_start(NOTHING), NOTHING);
    const char *id =
        session_new(requote("{'network': {'policy': 'allowlist', 'hosts': ['API.site.test.']}}"));
    EXPECT_TEXT(sites_exec(id, "curl -sS $SECURE/page ${SECURE/api/www}/page"),
                fmt("public\noutboard: this session's network policy (allowlist) does not allow "
                    "www.site.test:%d",
                    sites.secure));
    /* Nor can the allowed host's address be asked for the other. */
    sites_exec(id, "! curl -s --connect-to ::api.site.test: ${SECURE/api/www}/page");
    cr_expect(!strstr(slurp(sites.log), "www"));

    set_network(id, "{'policy': 'public'}");
    const char *streams = exec_start(
        id, fmt("curl -sN https://api.site.test:%1$d/events >kept & "
                "curl -sN https://www.site.test:%1$d/events >cut; kill $! && cat kept cut",
                sites.secure));
    WAIT_UNTIL(text_equal(sh_try(fmt("cat %s/{kept,cut} | wc -l", workspaces_on_host())).out, "4"));
    set_network(id, "{'policy': 'allowlist', 'hosts': ['api.site.test']}");
    EXPECT_TEXT(json_text_at(run_result(streams), "stdout"), "data: first\n\ndata: first\n\n");

    run_result(session_do(id, "hibernate", "{}"));
    set_network(id, "{'policy': 'none'}");
    EXPECT_TEXT(sandbox_state(id), "hibernated");
    EXPECT_HAS(sites_exec(id, "curl -sS $PLAIN/page"), "policy (none) does not allow");
    WAIT_UNTIL(decisions_counted(id, "network.denied", "\"policy\"") == 2);
    cr_expect(decisions_counted(id, "network.denied", "other_server") == 1);
    cr_expect(decisions_counted(id, "network.denied", "policy_changed") == 1);
    cr_expect(json_array_size(events_of(id, "network.changed")) == 3);

    static const char *const REFUSED[][2] = {
        {"{}", "policy"},
        {"{'policy': 'allowlist'}", "hosts"},
        {"{'policy': 'allowlist', 'hosts': ['https://a.test']}", "hosts"},
        {"{'policy': 'allowlist', 'hosts': [7]}", "hosts"},
        {"{'policy': 'public', 'hosts': ['a.test']}", "hosts"},
    };
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++) {
        EXPECT_TEXT(json_text_at(put_network(id, REFUSED[i][0]).json, "field"), REFUSED[i][1]);
    }
    EXPECT_TEXT(json_text_at(api("POST", "/v1/sessions", "{\"network\": \"open\"}").json, "field"),
                "network.policy");
}

SYSTEM_TEST(network, a_fork_keeps_the_policy) {
    stack_up(sites_start(model_start(NOTHING)), NOTHING);
    const char *id = session_new("{\"network\": \"none\"}");
    run_result(turn_start(id, "true"));
    Response fork = api("POST", fmt("/v1/sessions/%s/fork", id), "{}");
    EXPECT_TEXT(json_text_at(fork.json, "network.policy"), "none");
    EXPECT_HAS(sites_exec(json_text_at(fork.json, "id"), "curl -sS $PLAIN/page"), "(none)");
    set_network(id, "{'policy': 'default'}");
    EXPECT_HAS(sites_exec(id, "curl -sS $PLAIN/page"), "(restricted)");
}

SYSTEM_TEST(network, decisions_are_counted_and_logged_once_through_a_wipe_and_a_crash) {
    stack_up(sites_start(NOTHING), NOTHING);
    const char *id = session_new("{}");
    sites_exec(id, "(until [ -e go ]; do sleep .05; done; curl -s ${PLAIN/api/one}/page >one;"
                   " until [ -e on ]; do sleep .05; done; curl -s ${PLAIN/api/two}/page >two) &");
    const char *workspace = sh(fmt("realpath %s", workspaces_on_host()));

    /* The report is posted, and lost; then its driver dies, and the next one has had no job. */
    freeze(stack_pid("scheduler-1"));
    sh(fmt("touch %s/go", workspace));
    WAIT_UNTIL(strstr(redis_stream("inbox"), "one.site.test"));
    redis_cli("FLUSHALL");
    stack_crash("driver-1");
    sh(fmt("touch %s/on", workspace));
    WAIT_UNTIL(text_equal(slurp(fmt("%s/two", workspace)), "public\n"));
    /* And now it arrives twice. */
    WAIT_UNTIL(slice_count(slice_of(redis_stream("inbox")), S("one.site.test")) > 1);
    thaw(stack_pid("scheduler-1"));

    /* More at once than a sandbox may have open. */
    EXPECT_TEXT(sites_exec(id,
                           "curl -sS -Z --parallel-immediate --parallel-max 300 -H 'Connection: "
                           "close' \"$PLAIN/page?[1-600]\" | grep -c public"),
                "600");
    run_result(session_do(id, "hibernate", "{}"));
    WAIT_UNTIL(text_equal(sh("ls data/driver/1/reports"), ""));
    cr_expect(decisions_counted(id, "network.allowed", "one.site.test") == 1);
    cr_expect(decisions_counted(id, "network.allowed", "two.site.test") == 1);
    cr_expect(decisions_counted(id, "network.allowed", "api.site.test") == 600);
    cr_expect(json_array_size(events_of(id, "network.allowed")) <= 4);
}

SYSTEM_TEST(network, an_image_has_it_too_whatever_its_resolver_was) {
    stack_up(sites_start(NOTHING), NOTHING);
    sh("bash " SOURCE_DIR "/tests/system/support/rootfs.sh rootfs curl;"
       "echo nameserver 127.0.0.53 >rootfs/etc/resolv.conf; tar -C rootfs -cf rootfs.tar .");
    sh(fmt("echo 'curl -fsS https://api.site.test:%d/page >/etc/fetched' >build.sh", sites.secure));
    Ran built = outboard_try("base build --from rootfs.tar --script build.sh", NOTHING);
    cr_assert(built.status == 0, "%s", built.out);
    /* A refusal is signed by the broker's own authority. */
    EXPECT_HAS(sites_exec(session_new("{\"network\": \"none\"}"),
                          "cat /etc/fetched; curl -sS $SECURE/page"),
               "public\noutboard: this session's network policy (none)");
}

SYSTEM_TEST(slow_network, a_named_sandbox_is_not_set_up_again_on_terms_that_it_lacks) {
    sh("git init -q -b main app; git -C app commit -qm First --allow-empty");
    stack_share();
    const char *named = fmt("'name': 'n', 'repos': ['%s/app']", scratch());
    const char *terms = fmt("{%s, 'network': {'policy': 'allowlist', 'hosts': ['a.test']},"
                            " 'budget': {'steps': 5}, 'policy': {'default': 'ask'}, 'draft': true,"
                            " 'check': 'true', 'model': 'scripted/demo', 'publish': 'commit',"
                            " 'submodules': 'none', 'provider': 'local', 'title': 'T'}",
                            named);
    const char *session = json_text_at(task_do("setup-sandbox", terms), "session_id");
    EXPECT_TEXT(json_text_at(task_do("setup-sandbox", terms), "session_id"), session);
    task_do("setup-sandbox", fmt("{%s, 'network': null}", named));
    const char *path = "/v1/tasks/setup-sandbox";
    EACH (other, STRINGS("'network': 'none'", "'policy': {'read_only': true}")) {
        Response refused = api_as(stack.token, "POST", path, fmt("{%s, %s}", named, *other));
        Slice field = slice_of(*other + 1);
        field = slice_split(&field, '\'');
        EXPECT_HAS(EXPECT_STATUS(refused, 409).body.data, fmt("`%.*s`", SLICE_ARG(field)));
    }
    EXPECT_STATUS(api_as(stack.token, "POST", path,
                         fmt("{'name': 'n', 'repos': [{'repo': '%s/app', 'base_commit': '%040d'}]}",
                             scratch(), 1)),
                  409);
    set_network(session, "{'policy': 'none'}");
    task_do("setup-sandbox", terms);
    EXPECT_TEXT(json_text_at(api_get(fmt("/v1/sessions/%s", session)), "network.policy"), "none");
}
