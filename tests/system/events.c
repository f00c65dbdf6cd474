/* The event log, and its stream. */
#include "common/crypto/encoding.h"
#include "proto/session/chain.h"
#include "tests/system/support/history.h"
#include "tests/system/support/shared_stack.h"

#include <signal.h>
#include <string.h>

SYSTEM_TEST(events, a_client_that_keeps_dropping_sees_each_event_once) {
    stack_up(NOTHING, STRINGS("--schedulers", "2"));
    const char *session = session_new("{}");
    size_t runs = 12;
    for (size_t i = 0; i < runs; i++) {
        exec_start(session, fmt("echo %zu; sleep 0.05", i));
    }
    json_t *seen = keep(json_array());
    for (size_t finished = 0, connection = 0; finished < runs; connection++) {
        EventStream *stream = stream_open(session, (int64_t)json_array_size(seen));
        for (size_t taken = 0; taken <= connection % 5 && finished < runs; taken++) {
            json_t *event = stream_next(stream);
            if (json_at(event, "seq")) {
                json_array_append(seen, event);
                cr_assert(json_int_at(event, "seq") == (int64_t)json_array_size(seen));
                finished += text_equal(json_text_at(event, "type"), "run.finished");
            }
        }
        stream_close(stream);
    }
    cr_expect(json_equal(seen, events_of(session, NULL)));

    json_t *page = api_get(fmt("/v1/sessions/%s/events?after=3&limit=2", session));
    cr_expect(json_equal(json_array_get(json_at(page, "events"), 1), json_array_get(seen, 4)));
    cr_expect(json_array_size(json_at(page, "events")) == 2 &&
              json_is_true(json_at(page, "has_more")));
}

SYSTEM_TEST(events, a_stream_misses_nothing_while_its_subscription_is_cut) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    EventStream *stream = stream_open(session, 0);
    stream_until(stream, "session.created");
    int64_t seq = 1;
    for (int round = 0; round < 3; round++) {
        redis_cli("CLIENT KILL TYPE pubsub");
        exec_start(session, "true");
        for (bool finished = false; !finished;) {
            json_t *event = stream_next(stream);
            cr_assert(json_int_at(event, "seq") == ++seq);
            finished = text_equal(json_text_at(event, "type"), "run.finished");
        }
    }
    /* Left open, so that the gateway has a stream to end when it stops. */
    stack_down();
    stream_close(stream);
}

SYSTEM_TEST(events, the_eventsource_package_gets_each_once_across_a_gateways_crash) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *client = SOURCE_DIR "/tests/clients/dist/watcher.cjs";
    Strings argv = STRINGS("node", client, fmt("%s/v1/sessions/%s/events", stack.url, session),
                           stack.token, "the-end");
    json_t *types =
        json_at(api_get("/openapi.json"), "components.schemas.Event.properties.type.oneOf");
    for (size_t i = 0; i < json_array_size(types); i++) {
        strings_add(&test_arena, &argv, json_text_at(json_array_get(types, i), "const"));
    }
    Background *watcher = background_start(argv, NOTHING);
    const char *run = exec_start(session, "echo live; until [ -e ~/go ]; do sleep 0.02; done");
    WAIT_UNTIL(strstr(slurp(watcher->log), "sandbox.started"));

    /* The run ends, and is logged, while the gateway can tell nobody. */
    kill(stack_pid("gateway-1"), SIGSTOP);
    sh("touch $(echo data/driver/1/sandboxes/*/home)/go");
    WAIT_UNTIL(text_equal(sql(fmt("SELECT status FROM runs WHERE id = '%s'", run)), "succeeded"));
    stack_crash("gateway-1");
    api_get("/v1/me");
    exec_ok(session, "echo the-end");
    cr_assert(background_stop(watcher, 0) == 0, "%s", slurp(watcher->log));

    cr_expect(slice_count(slice_of(slurp(watcher->log)), S("open\n")) == 2);
    const char *expected = "";
    json_t *logged = events_of(session, NULL);
    for (size_t i = 0, ended = 0; ended < 2; i++) {
        const char *type = json_text_at(json_array_get(logged, i), "type");
        cr_assert(*type);
        expected = fmt("%s%s%zu %zu %s", expected, i ? "\n" : "", i + 1, i + 1, type);
        ended += text_equal(type, "run.finished");
    }
    EXPECT_TEXT(sh(fmt("grep -v '^open$\\| undefined ' %s", watcher->log)), expected);
}

SYSTEM_TEST(events, are_chained_and_cannot_be_changed) {
    Digest secret = random_digest();
    stack_up(STRINGS(fmt("ENCRYPTION_KEY=%s", digest_hex(&secret, &test_arena))), NOTHING);
    const char *session = session_new("{}");
    exec_ok(session, "printf 'a\\0b'");

    ChainKey key = chain_key(&secret);
    Digest mac = {0};
    int64_t seq = 0;
    Slice rows = slice_of(
        sql("SELECT key_id, encode(mac, 'hex'), encode(payload, 'hex') FROM events ORDER BY seq"));
    while (rows.len) {
        Slice row = slice_split(&rows, '\n');
        cr_expect(slice_is(slice_split(&row, '|'), key.id));
        Slice stored = slice_split(&row, '|');
        SCOPED(Buf) payload = {0};
        cr_assert(hex_decode(&payload, row));
        mac = chain_link(&key, session, seq + 1, seq ? digest_slice(&mac) : S(""),
                         buf_slice(&payload));
        cr_expect(slice_is(stored, digest_hex(&mac, &test_arena)));
        seq++;
    }
    cr_expect(seq == (int64_t)json_array_size(events_of(session, NULL)) && seq > 3);
    EXPECT_TEXT(sql("SELECT encode(log_mac, 'hex') FROM sessions"), digest_hex(&mac, &test_arena));

    EACH (change, STRINGS("UPDATE events SET seq = 0", "DELETE FROM events", "TRUNCATE events")) {
        EXPECT_HAS(sh_try(fmt("psql -X '%s' -c '%s'", stack.postgres_url, *change)).out,
                   "append-only");
    }
}

SYSTEM_TEST(events, a_reader_that_falls_behind_holds_up_nobody_and_loses_nothing) {
    stack_share();
    const char *session = session_new("{}");
    EventStream *slow = stream_open(session, 0);
    /* More than the kernel's buffers and the gateway's backlog hold together. */
    for (int i = 0; i < 6; i++) {
        exec_ok(session, "yes | head -c 1M | tee /dev/stderr");
    }
    int64_t last = json_int_at(api_get(fmt("/v1/sessions/%s", session)), "last_seq");
    bool resumed = false;
    for (int64_t seq = 0; seq < last;) {
        json_t *event = resumed ? stream_next(slow) : stream_try_next(slow);
        if (!event) { /* on a slow machine, the commands outlast the gateway's patience */
            stream_close(slow);
            slow = stream_open(session, seq);
            resumed = true;
        }
        if (json_at(event, "seq")) {
            cr_assert(json_int_at(event, "seq") == ++seq);
        }
    }
    stream_close(slow);
}

/* More than the gateway looks at in one go. Nothing tells it of either change. */
SYSTEM_TEST(events, each_of_a_crowd_gets_an_unannounced_event_and_ends_with_its_key) {
    stack_up(NOTHING, NOTHING);
    const char *original = session_new("{}");
    WAIT_UNTIL(json_array_size(events_of(original, NULL)) == 1);
    Owners owners = owners_new();
    EventStream *streams[300];
    history_copy(original, &owners, 1, COUNT_OF(streams));
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        streams[i] = stream_open(history_session((int)i + 1), 0);
        stream_next(streams[i]);
    }
    sql("INSERT INTO events SELECT session_id, 2, 'session.titled', '{\"seq\":2,"
        "  "
        "\"type\":\"session.titled\",\"at\":\"2027-01-01T00:00:00Z\",\"data\":{\"title\":\"New\"}}'"
        ","
        "  key_id, mac FROM events; UPDATE sessions SET log_seq = 2");
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        stream_until(streams[i], "session.titled");
    }
    sql("UPDATE api_keys SET revoked_at = now()");
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        stream_await_end(streams[i]);
    }
}
