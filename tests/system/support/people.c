#include "tests/system/support/people.h"

#include "tests/system/support/fake_server.h"

#include <string.h>

#define REDIRECTS_MAX 10

Response api_as(const char *key, const char *method, const char *path, const char *body) {
    Strings headers = {0};
    strings_add(&test_arena, &headers, "Accept: application/json");
    if (key) {
        strings_add(&test_arena, &headers, fmt("Authorization: Bearer %s", key));
    }
    return request(method, fmt("%s%s", stack.url, path), headers, body ? requote(body) : NULL);
}

const char *post_as(const char *key, const char *path, const char *body, const char *field) {
    Response response = api_as(key, "POST", path, body);
    cr_assert(response.status / 100 == 2, "POST %s: %d %s", path, response.status,
              response.body.data);
    return json_text_at(response.json, field);
}

Person person_new(const char *name, const char *role) {
    const char *id =
        post_as(stack.token, "/v1/users", fmt("{'name': '%s', 'role': '%s'}", name, role), "id");
    return (Person){
        id, post_as(stack.token, "/v1/keys", fmt("{'name': 'test', 'user': '%s'}", id), "token")};
}

Response expect_status(Response response, int status, const char *file, int line) {
    cr_expect(response.status == status, "%s:%d: %d, not %d: %.400s", file, line, response.status,
              status, response.body.data);
    return response;
}

const char *outboard_as(const char *key, const char *arguments) {
    return sh(fmt("OUTBOARD_URL=%s OUTBOARD_TOKEN=%s OUTBOARD_DATA_DIR=elsewhere %s %s", stack.url,
                  key, program("outboard"), arguments));
}

int audited(const char *type) {
    int64_t count = 0;
    slice_to_int(slice_of(sql(fmt("SELECT count(*) FROM (SELECT type FROM admin_actions UNION ALL"
                                  " SELECT type FROM admin_events) logged WHERE type = '%s'",
                                  type))),
                 &count);
    return (int)count;
}

static const char *origin_of(const char *url) {
    const char *host = url + strlen("http://");
    return fmt("http://%.*s", (int)strcspn(host, "/"), host);
}

static const char *reachable(const Browser *browser, const char *url) {
    Slice rest = slice_of(url);
    bool own = *url == '/' ||
               (browser->public_url && slice_take_prefix(&rest, slice_of(browser->public_url)));
    return own ? fmt("%s%s", stack.url, rest.data) : url;
}

static const char *cookie_header(const Browser *browser, const char *origin) {
    const char *header = "Cookie:";
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(browser->cookies, origin), name, value) {
        header = fmt("%s %s=%s;", header, name, json_string_value(value));
    }
    return header;
}

const char *browser_cookies(const Browser *browser) {
    return cookie_header(browser, stack.url);
}

static Strings values_of(Response response, const char *name) {
    Strings values = {0};
    for (Slice rest = slice_of(response.headers); rest.len;) {
        Slice line = slice_split(&rest, '\n');
        if (slice_is_any_case(slice_split(&line, ':'), name)) {
            strings_add(&test_arena, &values, arena_text(&test_arena, slice_trim(line)));
        }
    }
    return values;
}

Response browser_send(Browser *browser, const char *method, const char *url, Strings headers,
                      const char *body) {
    url = reachable(browser, url);
    const char *origin = origin_of(url);
    browser->cookies = browser->cookies ? browser->cookies : keep(json_object());
    if (!json_object_get(browser->cookies, origin)) {
        json_object_set_new(browser->cookies, origin, json_object());
    }
    Strings all = {0};
    strings_add(&test_arena, &all, cookie_header(browser, origin));
    strings_extend(&test_arena, &all, headers);
    Response response = request(method, url, all, body ? requote(body) : NULL);
    json_t *jar = json_object_get(browser->cookies, origin);
    Strings cookies = values_of(response, "Set-Cookie");
    EACH (cookie, cookies) {
        Slice rest = slice_of(*cookie);
        const char *name = arena_text(&test_arena, slice_split(&rest, '='));
        Slice value = slice_split(&rest, ';');
        if (value.len) {
            json_object_set_new(jar, name, json_text(value));
        } else {
            json_object_del(jar, name);
        }
    }
    return response;
}

Response browser_call(Browser *browser, const char *method, const char *path, const char *body) {
    const char *origin = fmt("Origin: %s", browser->public_url ? browser->public_url : stack.url);
    return browser_send(browser, method, path, STRINGS(origin, "Accept: application/json"), body);
}

/* Leaves `*url` at where it stopped. */
static Response follow(Browser *browser, const char **url, const char *part) {
    for (int i = 0; i < REDIRECTS_MAX; i++) {
        Response response = browser_send(browser, "GET", *url, NOTHING, NULL);
        Strings next = values_of(response, "Location");
        if (next.count == 0) {
            cr_assert(!part, "%s: %d %s", *url, response.status, response.body.data);
            return response;
        }
        const char *target = next.items[0];
        *url = *target == '/' ? fmt("%s%s", origin_of(reachable(browser, *url)), target) : target;
        if (part && strstr(*url, part)) {
            return response;
        }
    }
    cr_assert_fail("too many redirects");
    return (Response){0};
}

Response browser_visit(Browser *browser, const char *url) {
    return follow(browser, &url, NULL);
}

const char *browser_visit_until(Browser *browser, const char *url, const char *part) {
    follow(browser, &url, part);
    return url;
}
