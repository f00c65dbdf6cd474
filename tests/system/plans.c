/* What a statement reads does not grow with the history or the fleet. Postgres counts the pages. */
#include "tests/system/support/fleet.h"
#include "tests/system/support/history.h"

#define SESSIONS 3000
#define LIVE_SANDBOXES 10000
/* One that went through all sessions, or all of one user's, would read over twice as many. */
#define PAGES_MAX 150
/* For the catalogs, which its first call reads. */
#define FIRST_PAGES_MAX 800

static const char *titles(const char *key, const char *list) {
    json_t *page = EXPECT_STATUS(api_as(key, "GET", fmt("/v1/%s", list), NULL), 200).json;
    const char *numbers = "";
    for (size_t i = 0; i < json_array_size(json_at(page, "sessions")); i++) {
        const char *title = json_text_at(json_array_get(json_at(page, "sessions"), i), "title");
        numbers = fmt("%s %ld", numbers, strtol(title + sizeof "Task", NULL, 10));
    }
    return numbers;
}

static void expect_lists(const Owners *owners) {
    EACH (list, STRINGS("sessions", "inbox")) {
        const char *open = fmt("%s?limit=3", *list);
        const char *archived = fmt("%s&archived=true", open);
        EXPECT_TEXT(titles(stack.token, open), " 2999 2998 2997");
        EXPECT_TEXT(titles(stack.token, archived), " 3000 2980 2960");
        EXPECT_TEXT(titles(owners->busy.key, open), " 2991 2981 2971");
        EXPECT_TEXT(titles(owners->busy.key, archived), "");
        EXPECT_TEXT(titles(owners->dormant.key, open), " 7 5 4");
        EXPECT_TEXT(titles(owners->dormant.key, archived), " 20");
    }
    /* A branch has the time in its name, and no time has two nines in a row. */
    EXPECT_TEXT(titles(stack.token, "inbox?q=1299"), " 1299");
    EACH (key, STRINGS(stack.token, owners->busy.key, owners->dormant.key)) {
        EXPECT_TEXT(titles(*key, "inbox?waiting=true"), "");
        EXPECT_TEXT(titles(*key, "inbox?q=zq&archived=any"), "");
        EXPECT_STATUS(api_as(*key, "GET", "/v1/snapshots?limit=3", NULL), 200);
    }
}

static void work(const char *session) {
    EventStream *stream = stream_open(session, 1);
    run_result(message_send(session, "Go on"));
    stream_until(stream, "message.delta");
    EACH (part, STRINGS("", "/runs", "/snapshots", "/events?limit=3")) {
        api_get(fmt("/v1/sessions/%s%s", session, *part));
    }
    api_get("/v1/status");
    EXPECT_STATUS(api("GET", "/metrics", NULL), 200);
    run_result(session_do(session, "archive", "{}"));
    EXPECT_HAS(dump(api_get("/v1/inbox?archived=true&limit=1")), session);
    stream_close(stream);
}

SYSTEM_TEST(plans, no_hot_statement_reads_through_the_history) {
    Strings env = STRINGS("OUTBOARD_MODEL=scripted/demo");
    stack_up_counting(env);
    const char *session = session_new("{}");
    exec_ok(session, "true");
    run_result(session_do(session, "hibernate", "{}"));
    Owners owners = owners_new();
    history_copy(session, &owners, 1, SESSIONS);
    sql(fmt("INSERT INTO session_members SELECT id, '%s', 'view' FROM sessions"
            " WHERE id IN ('%s', '%s', '%s')",
            owners.dormant.id, history_session(5), history_session(7), history_session(20)));
    fleet_set(LIVE_SANDBOXES);

    sql("SELECT pg_stat_statements_reset()");
    expect_lists(&owners);
    sql("ANALYZE"); /* which has every statement planned again */
    expect_lists(&owners);
    exec_ok(session, "true"); /* It needs a grant of room. */
    work(session);
    EXPECT_TEXT(sql("SELECT bool_and(rows < 100 * calls) FROM pg_stat_statements"
                    " WHERE query LIKE '%FROM berths%'"),
                "t");
    EXPECT_TEXT(sql(fmt("SELECT (shared_blks_hit + shared_blks_read) / calls, query"
                        " FROM pg_stat_statements WHERE query NOT LIKE 'ANALYZE%%'"
                        "  AND shared_blks_hit + shared_blks_read > %d + %d * calls",
                        FIRST_PAGES_MAX, PAGES_MAX)),
                "");
}
