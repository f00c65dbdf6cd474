/* Keys, roles, limits and sharing. */
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"
#include "tests/system/support/servers.h"
#include "tests/system/support/visitor.h"

#include <string.h>

static const char *at(const char *session, const char *rest) {
    return fmt("/v1/sessions/%s%s", session, rest);
}

static size_t count_of(const char *key, const char *name) {
    Response listed = EXPECT_STATUS(api_as(key, "GET", fmt("/v1/%s", name), NULL), 200);
    return json_array_size(json_at(listed.json, name));
}

static void expect_no_escalation(Person member) {
    const char *brief =
        post_as(member.key, "/v1/keys", "{'name': 'b', 'expires_in_s': 600}", "token");
    const struct {
        const char *body;
        int status;
    } GRABS[] = {
        {"{'name': 'x', 'scopes': ['admin']}", 422}, {"{'name': 'x', 'scopes': ['root']}", 422},
        {"{'name': 'x', 'scopes': []}", 422},        {"{'name': 'x', 'repos': []}", 422},
        {"{'name': 'x', 'role': 'member'}", 403},    {"{'name': 'x', 'user': 'usr_admin'}", 403},
        {"{'name': 'x', 'expires_in_s': 601}", 422},
    };
    for (size_t i = 0; i < COUNT_OF(GRABS); i++) {
        EXPECT_STATUS(api_as(brief, "POST", "/v1/keys", GRABS[i].body), GRABS[i].status);
    }
    EXPECT_TEXT(post_as(brief, "/v1/keys", "{'name': 'heir'}", "expires_at"),
                json_text_at(api_as(brief, "GET", "/v1/me", NULL).json, "key.expires_at"));
}

SYSTEM_TEST(team, keys_are_scoped_expire_and_are_revoked) {
    stack_up(NOTHING, NOTHING);
    Person member = person_new("Member", "member");
    expect_no_escalation(member);
    session_new("{}");
    const char *own = post_as(member.key, "/v1/sessions", "{}", "id");
    cr_expect_eq(count_of(member.key, "sessions"), 1);
    cr_expect_eq(count_of(member.key, "keys"), 3);

    const char *auditor = outboard_as(stack.token, "keys create --name audit --scopes read,admin");
    cr_expect_eq(count_of(auditor, "sessions"), 2);
    EXPECT_STATUS(api_as(auditor, "POST", "/v1/users", "{'name': 'x'}"), 403);
    EXPECT_STATUS(api_as(auditor, "GET", at(own, "/files"), NULL), 403);
    const char *bot = outboard_as(stack.token, "keys create --name bot --scopes write");
    cr_expect_eq(count_of(bot, "sessions"), 0);
    EXPECT_STATUS(api_as(bot, "GET", "/v1/prebuilds", NULL), 403);

    const char *fleeting = outboard_as(member.key, "keys create --name fleeting --expires 1h");
    EventStream *watching = stream_open_at(at(own, "/events"), fleeting);
    const char *slow = post_as(member.key, at(own, "/exec"), "{'command': 'sleep 600'}", "run_id");
    sql("UPDATE api_keys SET expires_at = now() + interval '2 s' WHERE name = 'fleeting'"
        " AND expires_at - created_at BETWEEN '59 min' AND '61 min'");
    EXPECT_STATUS(api_as(fleeting, "GET", fmt("/v1/runs/%s?wait=3", slow), NULL), 401);
    Strings once = STRINGS("Idempotency-Key: once");
    json_t *made = api_with("POST", "/v1/keys", once, "{\"name\": \"twice\"}").json;
    cr_expect(json_equal(api_with("POST", "/v1/keys", once, "{\"name\": \"twice\"}").json, made));
    EXPECT_STATUS(api_with("POST", "/v1/keys", once, "{\"name\": \"other\"}"), 422);
    const char *id = json_text_at(made, "id");
    EXPECT_STATUS(api_as(member.key, "DELETE", fmt("/v1/keys/%s", id), NULL), 404);
    EXPECT_HAS(outboard_as(stack.token, "keys list"), id);
    outboard_as(stack.token, fmt("keys revoke %s", id));
    EXPECT_STATUS(api_as(json_text_at(made, "token"), "GET", "/v1/me", NULL), 401);
    stream_await_end(watching);
    EXPECT_STATUS(api_as(fleeting, "GET", "/v1/me", NULL), 401);

    EXPECT_HAS(outboard_as(stack.token, fmt("users role %s viewer", member.id)), "viewer");
    EXPECT_STATUS(api_as(member.key, "GET", at(own, ""), NULL), 200);
    EXPECT_STATUS(api_as(member.key, "POST", at(own, "/exec"), "{'command': 'true'}"), 403);
    outboard_as(stack.token, fmt("users disable %s", member.id));
    EXPECT_STATUS(api_as(member.key, "GET", "/v1/me", NULL), 401);
    EXPECT_HAS(outboard_as(stack.token, "users list"), "disabled");
    outboard_as(stack.token, fmt("users enable %s", member.id));
    EXPECT_STATUS(api_as(member.key, "GET", "/v1/me", NULL), 200);
    const char *self = fmt("/v1/users/%s", json_text_at(api_get("/v1/me"), "id"));
    EXPECT_STATUS(api_as(stack.token, "PATCH", self, "{'role': 'member'}"), 409);

    cr_expect_eq(audited("key.created"), 7);
    cr_expect_eq(audited("key.revoked"), 1);
    cr_expect_eq(audited("user.changed"), 3);
    cr_expect(!strstr(sh(fmt("pg_dump '%s'", stack.postgres_url)), member.key + strlen("obk_")));
}

static int passing(const char *key, Strings headers, int tries) {
    Strings all = {0};
    strings_add(&test_arena, &all, fmt("Authorization: Bearer %s", key));
    strings_extend(&test_arena, &all, headers);
    int passed = 0;
    for (int i = 0; i < tries; i++) {
        Response response = request("GET", fmt("%s/v1/me", stack.url), all, NULL);
        passed += response.status != 429;
        cr_expect(response.status != 429 || strstr(response.headers, "Retry-After: "));
    }
    return passed;
}

SYSTEM_TEST(team, limits_go_by_user_and_by_address_and_spare_admins) {
    stack_up(STRINGS("OUTBOARD_RATE_LIMIT=4", "OUTBOARD_STRANGER_RATE_LIMIT=2",
                     "OUTBOARD_TRUSTED_PROXIES=127.0.0.1", "OUTBOARD_USER_BACKLOG=1"),
             NOTHING);
    Person busy = person_new("busy", "member");
    const char *second =
        post_as(stack.token, "/v1/keys", fmt("{'name': '2', 'user': '%s'}", busy.id), "token");
    const char *exec = at(post_as(busy.key, "/v1/sessions", "{}", "id"), "/exec");
    post_as(busy.key, exec, "{'command': 'sleep 60'}", "run_id");
    EXPECT_TEXT(json_text_at(api_as(second, "POST", exec, "{'command': 'true'}").json, "code"),
                "queue_full");
    cr_expect_eq(passing(second, NOTHING, 3), 1);
    cr_expect_eq(passing(stack.token, NOTHING, 50), 50);

    cr_expect_eq(passing("obk_wrong", STRINGS("X-Forwarded-For: 192.0.2.1"), 4), 2);
    cr_expect_eq(passing("obk_wrong", STRINGS("X-Forwarded-For: 192.0.2.9, 192.0.2.1"), 1), 0);
    cr_expect_eq(passing(stack.token, STRINGS("X-Forwarded-For: 192.0.2.1"), 1), 1);
    /* Two addresses share a slot one time in 16,384, so a third makes this sure. */
    cr_expect(passing("obk_wrong", STRINGS("X-Forwarded-For: 192.0.2.2"), 1) ||
              passing("obk_wrong", STRINGS("X-Forwarded-For: 192.0.2.3"), 1));
}

static Background *terminal_of(const char *session, const char *key) {
    Background *visitor =
        visitor_start("heartbeat", fmt("%s%s", stack.url, at(session, "/terminal")),
                      STRINGS(fmt("Authorization: Bearer %s", key)));
    EXPECT_TEXT(background_first_line(visitor), "open");
    return visitor;
}

static void expect_credit(const char *session, size_t turn, Person person) {
    model_says("Done.");
    const char *run = post_as(person.key, at(session, "/messages"), "{'text': 'Go on'}", "run_id");
    EXPECT_TEXT(json_text_at(run_wait(run), "by"), person.id);
    EXPECT_TEXT(json_text_at(json_array_get(events_of(session, "message.user"), turn), "data.by"),
                person.id);
}

SYSTEM_TEST(team, members_are_credited_and_lose_all_when_they_are_removed) {
    stack_up(model_start(NOTHING), NOTHING);
    Person owner = person_new("Owner", "member");
    Person guest = person_new("Guest", "member");
    Person viewer = person_new("Viewer", "viewer");
    const char *session = post_as(owner.key, "/v1/sessions", "{}", "id");
    EXPECT_HAS(outboard_as(owner.key, fmt("share add %s %s", session, guest.id)), "prompt");
    EXPECT_STATUS(api_as(owner.key, "POST", at(session, "/members"),
                         fmt("{'user': '%s', 'access': 'prompt'}", viewer.id)),
                  422);
    EXPECT_STATUS(api_as(owner.key, "POST", at(session, "/members"), "{'user': 'Guest'}"), 422);
    cr_expect_eq(count_of(guest.key, "sessions"), 1);
    expect_credit(session, 0, owner);
    expect_credit(session, 1, guest);
    EXPECT_HAS(outboard_as(guest.key, fmt("share list %s", session)), "own     Owner");

    app_start(session, 3000, "127.0.0.1");
    const char *admin_key = stack.token;
    stack.token = guest.key;
    Strings as_guest = STRINGS(preview_host(session, 3000), preview_cookie(session, 3000));
    stack.token = admin_key;
    Background *page = visitor_start("heartbeat", stack.url, as_guest);
    EXPECT_TEXT(background_first_line(page), "open");
    Background *terminal = terminal_of(session, guest.key);
    EventStream *watching = stream_open_at(at(session, "/events"), guest.key);

    outboard_as(owner.key, fmt("share add %s %s --access view", session, guest.id));
    visitor_finish(terminal);
    visitor_finish(page);
    EXPECT_STATUS(request("GET", stack.url, as_guest, NULL), 403);
    EXPECT_TEXT(json_text_at(stream_until(watching, "terminal.closed"), "data.by"), guest.id);
    outboard_as(owner.key, fmt("share remove %s %s", session, guest.id));
    stream_await_end(watching);
    EXPECT_STATUS(api_as(guest.key, "GET", at(session, ""), NULL), 404);
    cr_expect_eq(audited("member.added"), 2);
    cr_expect_eq(audited("member.removed"), 1);
}

SYSTEM_TEST(team, a_turn_is_cancelled_when_somebody_who_has_steered_it_is_disabled) {
    stack_up(model_start(NOTHING), NOTHING);
    Person guest = person_new("Guest", "member");
    const char *session = session_new("{}");
    outboard_as(stack.token, fmt("share add %s %s", session, guest.id));
    const char *turn = turn_start(session, "sleep 600");
    WAIT_UNTIL(count_events(session, "tool.started"));
    run_result(
        post_as(guest.key, at(session, "/messages"), "{'text': 'Left', 'steer': true}", "run_id"));
    const char *next = message_send(session, "Go on");

    outboard_as(stack.token, fmt("users disable %s", guest.id));
    EXPECT_TEXT(json_text_at(run_wait(turn), "status"), "cancelled");
    run_result(next);
}

SYSTEM_TEST(team, a_share_link_is_live_until_it_is_revoked_or_expires) {
    stack_up(NOTHING, NOTHING);
    const char *listen = fmt("127.0.0.1:%d", free_port());
    Background *other = service_start("gateway", STRINGS(fmt("OUTBOARD_LISTEN=%s", listen)));
    Person owner = person_new("Owner", "member");
    const char *session = post_as(owner.key, "/v1/sessions", "{'title': 'On show'}", "id");
    Response made = EXPECT_STATUS(api_as(owner.key, "POST", at(session, "/shares"), ""), 201);
    const char *token = json_text_at(made.json, "token");
    const char *shared = fmt("/v1/shared/%s", token);
    const char *events = fmt("%s/events", shared);
    EXPECT_TEXT(json_text_at(made.json, "url"), fmt("%s%s", stack.url, events));
    const char *brief = outboard_as(owner.key, fmt("share link %s --expires 1h", session));
    EventStream *expiring = stream_open_at(brief + strlen(stack.url), NULL);

    const char *first_url = stack.url;
    stack.url = fmt("http://%s", listen);
    EventStream *live = stream_open_at(events, NULL);
    stack.url = first_url;
    exec_start(session, "echo for all to see");
    EXPECT_HAS(dump(stream_until(live, "run.finished")), "for all to see");
    EXPECT_HAS(api_as(NULL, "GET", fmt("%s?after=1", events), NULL).body.data,
               "{\"events\":[{\"seq\":2,");
    EXPECT_HAS(api_as(NULL, "GET", shared, NULL).body.data, "\"name\":\"Owner\"");
    Response opened =
        request("GET", json_text_at(made.json, "url"), STRINGS("Sec-Fetch-Dest: document"), NULL);
    EXPECT_HAS(dump(opened.json), "for all to see");
    EXPECT_STATUS(api_as(token, "GET", at(session, ""), NULL), 401);

    const char *id = json_text_at(made.json, "id");
    EXPECT_STATUS(api("DELETE", at(session_new("{}"), fmt("/shares/%s", id)), NULL), 404);
    outboard_as(owner.key, fmt("share remove %s %s", session, id));
    EXPECT_STATUS(api_as(NULL, "GET", events, NULL), 404);
    sql("UPDATE shares SET expires_at = expires_at - interval '1 h'");
    stream_await_end(live);
    stream_await_end(expiring);
    EXPECT_STATUS(request("GET", brief, NOTHING, NULL), 404);
    EXPECT_HAS(api_as(owner.key, "GET", at(session, "/shares"), NULL).body.data, "\"shares\":[]");

    shared = fmt("/v1/shared/%s", post_as(owner.key, at(session, "/shares"), "", "token"));
    EXPECT_STATUS(api("PATCH", fmt("/v1/users/%s", owner.id), "{\"disabled\": true}"), 200);
    EXPECT_STATUS(api_as(NULL, "GET", shared, NULL), 404);
    cr_expect_eq(audited("share.created"), 3);
    cr_expect_eq(audited("share.revoked"), 1);
    service_stop(other);
}
