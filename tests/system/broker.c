/* Brokered secrets, against servers of the test's own. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/sites.h"
#include "tests/system/support/visitor.h"

#include <string.h>

/* For a command. Placeholders are shown as <NAME>, and the real value could not pass for one. */
#define WITH_TOKEN "get() { curl -sS -H \"Authorization: Bearer $TOKEN\" \"$@\"; echo; }; "
#define SHOWN(commands) WITH_TOKEN "{ " commands "; } 2>&1 | sed \"s/$TOKEN/<TOKEN>/g; /^$/d\""

static void put_secret(const char *name, const char *rules) {
    Response put = api("PUT", fmt("/v1/secrets/%s", name),
                       requote(fmt("{'value': '" SITE_TOKEN "', %s}", rules)));
    cr_assert(put.status == 200, "%s", put.body.data);
}

static const char *api_host(void) {
    return fmt("'hosts': ['api.site.test:%d']", sites.secure);
}

static void expect_seen(const char *line) {
    WAIT_UNTIL(strstr(slurp(sites.log), line));
}

/* A report's file may be replaced while grep runs. */
static const char *driver_files_with_token(void) {
    return sh("grep -rlaF 4e1f0b7c data/driver 2>&1 | grep -v 'No such file' || true");
}

SYSTEM_TEST(broker, swaps_a_placeholder_in_and_scrubs_the_value_out) {
    stack_up(sites_start(NOTHING), NOTHING);
    sh("git init -q source; git -C source commit -q --allow-empty -m cloned; cd sites/private;"
       "git clone -q --bare ../../source repo.git; git -C repo.git update-server-info");
    put_secret("TOKEN", api_host());
    const char *id = session_new("{}");
    upload(id, SOURCE_DIR "/tests/clients/dist/caller.cjs", "caller.cjs");
    EXPECT_TEXT(
        sites_exec(id,
                   SHOWN("get $SECURE/private/page $SECURE/private/page;"
                         "git clone -q ${SECURE/api/me:$TOKEN@api}/private/repo.git &&"
                         "git -C repo log --format=%s;"
                         "node -e 'fetch(process.argv[1], {headers: {authorization: `Bearer "
                         "${process.env.TOKEN}`}}).then(r => r.text()).then(console.log)' "
                         "$SECURE/private/page; python3 -c 'import os, sys, urllib.request as u;"
                         "print(u.urlopen(u.Request(sys.argv[1], headers={\"Authorization\": "
                         "\"Bearer \" + os.environ[\"TOKEN\"]})).read())' $SECURE/private/page")),
        "private\nprivate\ncloned\nprivate\nb'private\\n'");

    /* The server echoes a byte at a time. A placeholder in a body is only text. */
    EXPECT_TEXT(
        sites_exec(id, SHOWN("get $SECURE/echo -d $TOKEN; get --compressed $SECURE/echo/gzip;"
                             "get $SECURE/echo/gzip -0; get -I $SECURE/echo | grep x-echo |"
                             "tr -d '\\r'; get $SECURE/echo/br;"
                             "node caller.cjs ${SECURE/http/ws} \"Bearer $TOKEN\";"
                             "curl -sNH \"Authorization: Bearer $TOKEN\" $SECURE/events >stream &"
                             "until grep -s data stream; do sleep .05; done; kill $!")),
        "Bearer <TOKEN>|<TOKEN>\nBearer <TOKEN>|\nBearer <TOKEN>|\nx-echo: Bearer <TOKEN>\n"
        "outboard: the reply has an encoding that cannot be searched for secrets\n"
        "Bearer <TOKEN> 300000\ndata: Bearer <TOKEN>");
    EXPECT_TEXT(sites_exec(id, "curl -sS -u me:$TOKEN $SECURE/echo | cut -c7- | grep -c $TOKEN"),
                "1");
    sites_exec(id, WITH_TOKEN "get -r 0-9 $SECURE/echo?ranged");
    expect_seen("/echo?ranged Bearer " SITE_TOKEN " -");

    sites_exec(id, WITH_TOKEN
               "set -e; get $SECURE/big | head -c 16M >big; (echo $TOKEN; cat big) | gzip -1 >up;"
               "cmp big <(yes 0123456789abcde | head -c 16M); sum=$(sha256sum <up | cut -c-64);"
               "[ $(get -T up -H 'Content-Encoding: gzip' $SECURE/sum) = $sum ];"
               "[ $(get -T - $SECURE/sum <up) = $sum ]");
    WAIT_UNTIL(decisions_counted(id, "secret.used", "\"name\":\"TOKEN\""));
    cr_expect(!strstr(dump(events_of(id, NULL)), "4e1f0b7c"));
    EXPECT_TEXT(driver_files_with_token(), "");
}

static const char *leaf_serial(const char *session) {
    return exec_ok(session,
                   fmt("openssl s_client -connect api.site.test:%d </dev/null 2>/dev/null |"
                       " openssl x509 -noout -serial",
                       sites.secure));
}

SYSTEM_TEST(broker, a_sandbox_reuses_its_own_handshakes_and_no_others) {
    stack_up(sites_start(NOTHING), NOTHING);
    put_secret("TOKEN", fmt("'hosts': ['*.site.test:%d']", sites.secure));
    const char *first = session_new("{}");
    const char *second = session_new("{}");
    exec_ok(second, "true");
    const char *get = "get() { curl -sS -H 'Connection: close' \"$@\"; }; at=$SECURE/connection;";
    EXPECT_TEXT(
        sites_exec(first, fmt("%s get $at/last $at/last ${at/api/www}/last; echo end", get)),
        "full resumed full end");
    /* A GET is sent again if its server was leaving, and a POST never goes to such a server. */
    const char *calls = fmt("%s get $at $at $at/leaving; get -d x $at/leaving; echo end", get);
    WAIT_UNTIL(strstr(sites_exec(first, calls), "reused resumed resumed end"));
    EXPECT_TEXT(sites_exec(second, fmt("%s get $at; echo end", get)), "full end");
    EXPECT_TEXT(leaf_serial(first), leaf_serial(first));
    cr_expect(!text_equal(leaf_serial(first), leaf_serial(second)));
}

SYSTEM_TEST(broker, swaps_only_where_the_rule_allows) {
    stack_up(sites_start(NOTHING), NOTHING);
    put_secret("TOKEN", fmt("'hosts': ['api.site.test:%1$d', 'api.site.test:%2$d', "
                            "'impostor.test:%1$d'], 'paths': ['/private'], 'methods': ['GET']",
                            sites.secure, sites.plain));
    const char *id = session_new("{}");
    const char *said =
        sites_exec(id, WITH_TOKEN
                   "get $SECURE/page; get $SECURE/private/page -d x; get $PLAIN/private/page;"
                   "get ${SECURE/api/www}/private/page; get --path-as-is $SECURE/private/../page;"
                   "curl -s \"$SECURE/private/page?key=$TOKEN\";"
                   "get -H 'Host: www.site.test' $SECURE/private/page;"
                   "get ${SECURE/api.site/impostor}/private/page");
    EXPECT_HAS(said, "this connection is only for requests to api.site.test");
    EXPECT_HAS(said, "impostor.test: its certificate is for another host");
    /* Another session's placeholder is no use here. */
    sites_exec(session_new("{}"),
               fmt("curl -sH 'Authorization: Bearer %s' $SECURE/private/page?last",
                   exec_ok(id, "echo $TOKEN")));
    expect_seen("?last");
    cr_expect(slice_count(slice_of(slurp(sites.log)), S("outboard_secret_")) == 7, "%s",
              slurp(sites.log));
    cr_expect(!strstr(slurp(sites.log), "4e1f0b7c"));
    EACH (reason, STRINGS("\"path\"", "\"method\"", "\"place\"")) {
        WAIT_UNTIL(decisions_counted(id, "secret.withheld", *reason));
    }

    put_secret("TOKEN", fmt("%s, 'places': ['query', 'body']", api_host()));
    EXPECT_TEXT(sites_exec(id,
                           "curl -sS \"$SECURE/sum?key=$TOKEN\" -d \"a=$TOKEN\"; echo;"
                           "(head -c 2M /dev/zero; echo $TOKEN) >up; curl -sS -T up $SECURE/sum"),
                sh("printf a=real%%2Ftoken%%2B4e1f0b7c9d2a6358 | sha256sum | cut -c-64;"
                   "(head -c 2M /dev/zero; echo " SITE_TOKEN ") | sha256sum | cut -c-64"));
    expect_seen("/sum?key=real%2Ftoken%2B4e1f0b7c9d2a6358");
}

SYSTEM_TEST(broker, a_placeholder_lasts_until_its_secret_is_deleted) {
    stack_up(sites_start(NOTHING), NOTHING);
    put_secret("TOKEN", api_host());
    const char *id = session_new("{}");
    exec_ok(id, "echo $TOKEN >token; cp $SSL_CERT_FILE trusted");
    run_result(session_do(id, "hibernate", "{}"));
    stack_crash("driver-1");
    sites_exec(id, "for step in 1 2; do until [ -e go$step ]; do sleep .05; done; curl -sw "
                   "'%{http_code}' -o /dev/null --cacert trusted -u me:$(cat token) "
                   "$SECURE/private/page >got$step; done &");
    const char *workspace = sh(fmt("realpath %s", workspaces_on_host()));

    /* From here on, no command brings the driver the secrets. */
    stack_crash("driver-1");
    sh(fmt("touch %s/go1", workspace));
    WAIT_UNTIL(*slurp(fmt("%s/got1", workspace)));
    EXPECT_TEXT(slurp(fmt("%s/got1", workspace)), "200");
    cr_assert(api("DELETE", "/v1/secrets/TOKEN", NULL).status / 100 == 2);
    WAIT_UNTIL(
        text_equal(sql("SELECT status FROM runs WHERE workflow = 'configure'"), "succeeded"));
    sh(fmt("touch %s/go2", workspace));
    WAIT_UNTIL(*slurp(fmt("%s/got2", workspace)));
    EXPECT_TEXT(slurp(fmt("%s/got2", workspace)), "401");
}

SYSTEM_TEST(broker, goes_through_the_operators_proxy) {
    Strings env = sites_start(NOTHING);
    const char *proxy = fmt("http://operator:pass%%20word@127.0.0.1:%d", sites.proxy);
    strings_extend(&test_arena, &env,
                   STRINGS(fmt("https_proxy=%s", proxy), fmt("http_proxy=%s", proxy),
                           "no_proxy=127.0.0.1, .api.site.test"));
    stack_up(env, NOTHING);
    const char *id = session_new("{}");
    EXPECT_TEXT(sites_exec(id, "curl -sS http{,s}://proxied.site.test/page $PLAIN/page;"
                               "curl -sS http://proxied.site.test/echo -d sent; echo;"
                               "curl -sS https://proxied.site.test:8443/page"),
                "public\npublic\npublic\n|sent\noutboard: the operator's proxy: it answered 403");
    put_secret("TOKEN", "'hosts': ['*.site.test']");
    EXPECT_TEXT(exec_ok(id, WITH_TOKEN "get https://proxied.site.test/private/page"), "private");
    EXPECT_HAS(exec_ok(id, "curl -sS https://unlisted.site.test/"), "has a loopback address");
    EXPECT_TEXT(
        sh(fmt("grep ^proxied %s", sites.log)),
        "proxied GET http://proxied.site.test/page\nproxied CONNECT proxied.site.test:443\n"
        "proxied POST http://proxied.site.test/echo\nproxied CONNECT proxied.site.test:8443\n"
        "proxied CONNECT proxied.site.test:443");
    /* The command line's WebSockets take it too. */
    sh(fmt("SSL_CERT_FILE=sites/ca.pem https_proxy=%s OUTBOARD_TOKEN=any "
           "OUTBOARD_URL=https://socket.site.test %s ssh %s </dev/null",
           proxy, program("outboard"), id));
    EXPECT_HAS(slurp(sites.log), "proxied CONNECT socket.site.test:443");
}

SYSTEM_TEST(broker, a_prebuild_installs_a_private_npm_package) {
    stack_up(sites_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *registry = fmt("//api.site.test:%d/private/", sites.secure);
    sh(fmt("mkdir -p package sites/private/@acme; echo 'exports.answer = 42' >package/index.js;"
           "echo '{\"name\": \"@acme/tool\", \"version\": \"1.0.0\"}' >package/package.json;"
           "tar -czf sites/private/tool.tgz package; echo '{\"name\": \"@acme/tool\", \"versions\":"
           "{\"1.0.0\": {\"name\": \"@acme/tool\", \"version\": \"1.0.0\", \"dist\": {\"tarball\":"
           "\"https:%1$stool.tgz\"}}}}' >sites/private/@acme/tool;"
           "cd clone; mkdir .outboard; echo node_modules >.gitignore;"
           "echo '{\"dependencies\": {\"@acme/tool\": \"1\"}}' >package.json;"
           "printf '%%s\\n' registry=https:%1$s '%1$s:_authToken=${NPM_TOKEN}' >.npmrc;"
           "echo 'npm install --no-audit --no-package-lock' >.outboard/setup.sh;"
           "git add -A; git commit -qm private; git push -q",
           registry));
    put_secret("NPM_TOKEN", fmt("%s, 'methods': ['GET']", api_host()));
    run_result(
        json_text_at(api("POST", "/v1/prebuilds", "{\"repo\": \"" REPO "\"}").json, "run_id"));
    expect_seen("/private/tool.tgz Bearer " SITE_TOKEN);

    const char *offline = session_new("{\"repo\": \"" REPO "\", \"network\": \"none\"}");
    EXPECT_TEXT(exec_ok(offline, "node -p 'require(\"@acme/tool\").answer'"), "42");
    EXPECT_TEXT(driver_files_with_token(), "");
}

SYSTEM_TEST(broker, on_vercel_the_rules_become_its_network_policy) {
    stack.variables = vercel_start();
    stack_up(NOTHING, NOTHING);
    put_secret("TOKEN", "'hosts': ['*.example.test'], 'paths': ['/v1'], 'allow_unscrubbed': true");
    put_secret("WARY", "'hosts': ['api.example.test']");
    const char *id = session_new(requote("{'network': {'policy': 'allowlist', 'hosts': "
                                         "['api.example.test']}}"));
    /* The stand-in answers with a digest of the Authorization header that it would have sent on. */
    const char *probe =
        "get() { curl -sI --unix-socket /run/egress.sock -H \"Authorization: Bearer $1\" $2 | "
        "grep -qi \"x-sent: $(printf %s \"Bearer $1\" | sha256sum | cut -c-64)\" && echo -n kept ||"
        "curl -sIw '%{http_code}' -o /dev/null --unix-socket /run/egress.sock $2; echo -n ' '; };"
        "get $TOKEN api.example.test/v1/a; get $TOKEN api.example.test/v10;"
        "get $WARY api.example.test/v1; get $TOKEN www.example.test/v1; get $TOKEN other.test";
    EXPECT_TEXT(exec_ok(id, probe), "200 kept kept 403 403");
    EXPECT_HAS(exec_ok(id, "curl -sI --unix-socket /run/egress.sock -u x-access-token:$TOKEN "
                           "api.example.test/v1"),
               sh("printf 'Basic %s' $(printf x-access-token:" SITE_TOKEN " | base64 -w0) | "
                  "sha256sum | cut -c-64"));
    WAIT_UNTIL(json_array_size(events_of(id, "secret.withheld")));
    json_t *told = json_at(json_array_get(events_of(id, "secret.withheld"), 0), "data");
    EXPECT_TEXT(json_text_at(told, "name"), "WARY");
    EXPECT_HAS(json_text_at(told, "message"), "store it with allow_unscrubbed");

    Response put = api("PUT", fmt("/v1/sessions/%s/network", id), "{\"policy\": \"public\"}");
    run_result(json_text_at(put.json, "run_id"));
    EXPECT_TEXT(exec_ok(id, probe), "200 kept kept 200 kept");
}
