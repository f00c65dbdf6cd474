#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/shared_stack.h"
#include "tests/system/support/visitor.h"

#include <signal.h>
#include <string.h>

static Response get(const char *path, Strings headers) {
    return request("GET", fmt("%s%s", stack.url, path), headers, NULL);
}

static const char *wakes(void) {
    return sql("SELECT count(*) FROM runs WHERE workflow = 'wake'");
}

SYSTEM_TEST(previews, only_a_key_or_that_origins_own_cookie_gets_in) {
    stack_up(NOTHING, NOTHING);
    const char *id = session_new("{}");
    const char *other = session_new("{}");
    app_start(id, 3000, "127.0.0.1");
    const char *host = preview_host(id, 3000);
    cr_expect_eq(get("/", STRINGS(host)).status, 401);
    cr_expect_eq(get("/", STRINGS(host, "Authorization: Bearer obk_wrong")).status, 401);

    Response made = api("POST", fmt("/v1/sessions/%s/previews", id), "{\"port\": 3000}");
    EXPECT_TEXT(json_text_at(made.json, "url"), fmt("http://%s", host + strlen("Host: ")));
    const char *enter = strstr(json_text_at(made.json, "link"), "/.outboard");
    cr_expect_eq(get(enter, STRINGS(preview_host(id, 5173))).status, 401);
    cr_expect_eq(get(enter, STRINGS(preview_host(other, 3000))).status, 401);
    cr_expect_eq(get(fmt("%s0", enter), STRINGS(host)).status, 401);
    EXPECT_HAS(get(enter, STRINGS(host)).headers,
               "; Path=/; Max-Age=43200; HttpOnly; SameSite=Lax\r");
    const char *link_as_cookie = fmt("Cookie: outboard_preview%s", strchr(enter, '='));
    cr_expect_eq(get("/", STRINGS(host, link_as_cookie)).status, 401);

    const char *cookie = preview_cookie(id, 3000);
    cr_expect_eq(get("/", STRINGS(host, cookie)).status, 200);
    cr_expect_eq(get("/", STRINGS(preview_host(id, 5173), cookie)).status, 401);
    cr_expect_eq(get("/", STRINGS(preview_host(other, 3000), cookie)).status, 401);
    cr_expect_eq(get("/v1/sessions", STRINGS(cookie)).status, 401);
    const char *sibling = fmt("Origin: http://%s", preview_host(id, 5173) + strlen("Host: "));
    const char *stranger = fmt("Origin: http://%s", preview_host(other, 3000) + strlen("Host: "));
    cr_expect_eq(get("/", STRINGS(host, cookie, sibling)).status, 200);
    cr_expect_eq(get("/", STRINGS(host, cookie, stranger)).status, 403);
    const char *asking = "Access-Control-Request-Method: PUT";
    EXPECT_HAS(request("OPTIONS", stack.url, STRINGS(host, asking, sibling), NULL).headers,
               fmt("Access-Control-Allow-%s\r", sibling));
    cr_expect_eq(request("OPTIONS", stack.url, STRINGS(host, asking, stranger), NULL).status, 401);

    /* The API's paths are the application's here. */
    EXPECT_TEXT(json_text_at(preview_get(id, 3000, "/v1/sessions?a=%20").json, "url"),
                "/v1/sessions?a=%20");
    const char *link = sh(fmt("OUTBOARD_URL=%s OUTBOARD_TOKEN=%s %s preview %s 3000", stack.url,
                              stack.token, program("outboard"), id));
    EXPECT_HAS(sh(fmt("curl -sSL --noproxy '*' -b '' '%s'", link)), "\"url\":\"/\"");

    sql("UPDATE api_keys SET revoked_at = now()");
    cr_expect_eq(get("/", STRINGS(host, cookie)).status, 401);
}

SYSTEM_TEST(previews, credentials_are_stripped_and_replies_are_framed_anew) {
    stack_share();
    const char *id = session_new("{}");
    app_start(id, 8000, "127.0.0.1");
    const char *host = preview_host(id, 8000);
    const char *cookie = preview_cookie(id, 8000);
    cr_expect(!strstr(preview_get(id, 8000, "/").body.data, "authorization"));
    json_t *seen = get("/", STRINGS(host, fmt("%s; theme=dark", cookie),
                                    "Authorization: Bearer app", "X-Forwarded-For: 192.0.2.1"))
                       .json;
    EXPECT_TEXT(json_text_at(seen, "headers.cookie"), "theme=dark");
    EXPECT_TEXT(json_text_at(seen, "headers.authorization"), "Bearer app");
    EXPECT_TEXT(json_text_at(seen, "headers.x-forwarded-for"), "127.0.0.1");
    EXPECT_TEXT(json_text_at(seen, "headers.host"), host + strlen("Host: "));

    const char *set = preview_get(id, 8000, "/cookies").headers;
    EXPECT_HAS(set, "Set-Cookie: theme=dark; Path=/\r\n");
    cr_expect(!strstr(set, "outboard_"));

    cr_expect_eq(preview_get(id, 8000, "/unchanged").status, 304);
    EXPECT_TEXT(preview_get(id, 8000, "/until-closed").body.data, "all of it");
    cr_expect_eq(preview_get(id, 8000, "/cut-short").status, 0);
    cr_expect_eq(preview_get(id, 8000, "/nonsense").status, 502);
    const char *curl = fmt("%s -H '%s'", curl_to("/twice"), host);
    EXPECT_TEXT(sh(fmt("%s %s/until-closed -w %%{num_connects}", curl, stack.url)), "11all of it0");
    EXPECT_HAS(sh(fmt("%s -I", curl)), "Content-Length: 1");
}

static int64_t flood(const char *id, const char *what) {
    return json_int_at(preview_get(id, 3000, "/flooded").json, what);
}

static bool flood_has_stopped(const char *id) {
    int64_t before = flood(id, "sent");
    exec_ok(id, "true");
    return flood(id, "sent") == before;
}

CONFORMANCE_TEST(previews_bodies_and_websockets_stream_and_a_slow_reader_stalls_only_itself) {
    stack_share();
    const char *id = session_new("{}");
    app_start(id, 3000, "127.0.0.1");
    Strings headers = STRINGS(preview_host(id, 3000), preview_cookie(id, 3000));
    Background *stalled = visitor_start("stall", stack.url, headers);
    EXPECT_TEXT(background_first_line(stalled), "stalled");
    WAIT_UNTIL(flood_has_stopped(id));
    /* Most of this is in the kernel's buffers for the two TCP connections. */
    cr_expect_lt(flood(id, "sent"), 32 * MIB);

    visitor_finish(visitor_start("duplex", stack.url, headers));
    visitor_finish(visitor_start("echo", stack.url, headers));
    sh(fmt("head -c 20M /dev/urandom >sent; %s -H '%s' -T sent -o back; cmp sent back",
           curl_to("/echo"), headers.items[0]));
    background_stop(stalled, SIGKILL);
    WAIT_UNTIL(flood(id, "open") == 0);
}

CONFORMANCE_TEST(previews_any_port_on_request_over_ipv6_too_and_commands_know_its_url) {
    stack_share();
    const char *id = session_new("{}");
    const char *list = fmt("/v1/sessions/%s/previews", id);
    EXPECT_TEXT(exec_ok(id, "echo ${!OUTBOARD_PREVIEW*} | sed s/OUTBOARD_PREVIEW_URL_//g"),
                "3000 4321 5173 8000");
    cr_expect_eq(api("POST", list, "{\"port\": 65536}").status, 422);
    cr_expect_eq(api("POST", list, "{}").status, 422);
    const char *url = json_text_at(api("POST", list, "{\"port\": 9229}").json, "url");
    EXPECT_TEXT(exec_ok(id, "echo $OUTBOARD_PREVIEW_URL_9229"), url);
    EXPECT_HAS(dump(api_get(list)), url);
    EXPECT_HAS(dump(events_of(id, "preview.opened")), "\"port\":9229");

    EXPECT_TEXT(json_text_at(preview_get(id, 9229, "/").json, "code"), "port_closed");
    Response page = get("/", STRINGS(preview_host(id, 9229), key_header(), "Accept: text/html"));
    cr_expect_eq(page.status, 502);
    EXPECT_HAS(page.body.data, "<h1>Nothing is listening on port 9229</h1>");
    if (!*slurp("/proc/net/if_inet6")) {
        cr_log_warn("this kernel has no IPv6");
        return;
    }
    app_start(id, 9229, "::1");
}

SYSTEM_TEST(previews, lie_below_the_configured_domain_and_behind_a_trusted_proxy) {
    stack_up(STRINGS("OUTBOARD_PUBLIC_URL=https://outboard.test",
                     "OUTBOARD_PREVIEW_DOMAIN=*.See.test",
                     "OUTBOARD_TRUSTED_PROXIES=::1, 127.0.0.0/31"),
             NOTHING);
    const char *id = session_new("{}");
    upload(id, SOURCE_DIR "/tests/clients/dist/app.cjs", "app.cjs");
    process_begin(id, "node app.cjs 3000 127.0.0.1");
    const char *host = fmt("3000-ses-%s.see.test", id + strlen("ses_"));
    Strings proxied =
        STRINGS(fmt("X-Forwarded-Host: %s", host), "X-Forwarded-For: 192.0.2.1", key_header());
    WAIT_UNTIL(get("/", proxied).status == 200);
    json_t *seen = get("/", proxied).json;
    EXPECT_TEXT(json_text_at(seen, "headers.x-forwarded-for"), "192.0.2.1, 127.0.0.1");
    EXPECT_TEXT(json_text_at(seen, "headers.x-forwarded-proto"), "https");
    EXPECT_HAS(sh(fmt("%s --interface 127.0.0.2 -H '%s'", curl_to("/nowhere"), proxied.items[0])),
               "there is no such path");

    EXPECT_TEXT(exec_ok(id, "echo $OUTBOARD_PREVIEW_URL_3000"), fmt("https://%s", host));
    json_t *made = api("POST", fmt("/v1/sessions/%s/previews", id), "{\"port\": 3000}").json;
    const char *entered =
        get(strstr(json_text_at(made, "link"), "/.outboard"), STRINGS(fmt("Host: %s", host)))
            .headers;
    EXPECT_HAS(entered, "Set-Cookie: __Host-outboard_preview=");
    EXPECT_HAS(entered, "; Secure\r");
}

SYSTEM_TEST(previews, requests_wake_a_sandbox_once_and_keep_it_awake_but_a_forgotten_tab_does_not) {
    stack_up(STRINGS("OUTBOARD_SANDBOX_IDLE_S=3"), NOTHING);
    const char *id = session_new("{}");
    app_start(id, 3000, "127.0.0.1");
    Strings headers = STRINGS(preview_host(id, 3000), preview_cookie(id, 3000));
    Background *tab = visitor_start("heartbeat", stack.url, headers);
    WAIT_UNTIL(get("/", headers).status == 200 && strstr(slurp(tab->log), "open\n"));
    for (Deadline twice_idle = deadline_in(6 * SECOND_MS); deadline_left_ms(twice_idle);) {
        cr_assert_eq(get("/", headers).status, 200);
        poll_pause();
    }
    WAIT_UNTIL(text_equal(sandbox_state(id), "hibernated"));
    visitor_finish(tab);

    sql("DELETE FROM runs WHERE workflow = 'wake'");
    cr_expect_neq(background_stop(visitor_start("heartbeat", stack.url, headers), 0), 0);
    EXPECT_TEXT(wakes(), "0");
    const char *load = fmt("%s -H '%s' -Z --parallel-immediate --fail --retry 5", curl_to("/[1-8]"),
                           headers.items[0]);
    Background *page = background_start(STRINGS("bash", "-c", load), NOTHING);
    WAIT_UNTIL(text_equal(sandbox_state(id), "running"));
    process_begin(id, "node app.cjs 3000 127.0.0.1");
    cr_expect_eq(background_stop(page, 0), 0, "%s", slurp(page->log));
    cr_expect(text_equal(wakes(), "1") || text_equal(wakes(), "2"), "%s wakes", wakes());
}

CONFORMANCE_TEST(a_real_vite_server_hot_reloads) {
    stack_share();
    const char *id = session_new("{}");
    sh("cd " SOURCE_DIR "/tests/node_modules && tar -cf \"$OLDPWD/vite.tar\" vite rollup @rollup "
       "postcss nanoid picocolors source-map-js fdir picomatch tinyglobby");
    upload(id, "vite.tar", "/tmp/vite.tar");
    exec_ok(id, "mkdir node_modules && tar -C node_modules -xf /tmp/vite.tar &&"
                "echo '<script type=module src=/main.js></script>' >index.html &&"
                "echo 'document.title = `first`; import.meta.hot.accept()' >main.js");
    const char *vite = process_begin(id, "node node_modules/vite/bin/vite.js");
    WAIT_UNTIL(preview_get(id, 5173, "/").status == 200);
    EXPECT_HAS(api("GET", fmt("/v1/sessions/%s/processes/%s/log", id, vite), NULL).body.data,
               "VITE");

    const char *host = preview_host(id, 5173);
    Background *browser = visitor_start(
        "vite", stack.url,
        STRINGS(host, preview_cookie(id, 5173), fmt("Origin: http://%s", host + strlen("Host: "))));
    EXPECT_TEXT(background_first_line(browser), "connected");
    exec_ok(id, "sed -i s/first/second/ main.js");
    visitor_finish(browser);
}
