/* The audit log: what it holds, what tampering shows, replaying it, and removing it. */
#include "tests/system/support/command.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/faults.h"

#define OLD_KEY "1111111111111111111111111111111111111111111111111111111111111111"
#define NEW_KEY "2222222222222222222222222222222222222222222222222222222222222222"
#define UNGUARDED "SET session_replication_role = replica; "

static const char *session_on_new_repo(const char *fields) {
    sh("git init -q repo; cd repo; echo 1 >file; git add -A; git commit -qm First");
    return session_new(requote(fmt("{'repo': '%s/repo', %s}", scratch(), fields)));
}

/* As "SEQ PROBLEM". The events are put back afterwards. */
static const char *fault_after(const char *tampering) {
    sql(fmt(UNGUARDED "%s", tampering));
    json_t *fault =
        json_array_get(json_at(api("POST", "/v1/audit/verify", "{}").json, "faults"), 0);
    sql(UNGUARDED "DELETE FROM events; INSERT INTO events TABLE kept");
    return fmt("%d %s", (int)json_int_at(fault, "seq"), json_text_at(fault, "problem"));
}

static const char *file_verdict(const char *edit, int status) {
    sh(fmt("sed -E '%s' export >edited", edit));
    Ran ran = command_try(STRINGS("ENCRYPTION_KEY=" NEW_KEY "," OLD_KEY), "audit verify edited");
    cr_expect(ran.status == status, "%s: %s", edit, ran.out);
    return ran.out;
}

SYSTEM_TEST(audit, holds_what_happened_across_a_change_of_key_and_shows_any_tampering) {
    stack.variables = model_start(NOTHING);
    stack_up(STRINGS("ENCRYPTION_KEY=" OLD_KEY), NOTHING);
    const char *session = session_on_new_repo("'publish': 'none'");
    run_result(turn_start(session, "printf 'caf\\351\\n' >latin; echo planted | rev"));
    stack_down();
    stack_up(STRINGS("ENCRYPTION_KEY=" NEW_KEY "," OLD_KEY), STRINGS("--schedulers", "2"));
    run_result(turn_start(session, "rm latin; echo $((6 * 7)) >file"));
    sql("SELECT audit('test.noted', 'ann', jsonb_build_object('n', n)) FROM generate_series(1, "
        "600) n");
    fcall("pause 0 github");
    cr_expect(api("POST", "/v1/images/override", requote("{'name': 'default'}")).status == 200);
    WAIT_UNTIL(*sql("SELECT seq FROM admin_events WHERE type = 'operator.pause'"));
    command_says(0, "audit export >export");
    EACH (part, STRINGS("\"text\":\"Change it\"", "\"text\":\"Done.\"", "echo planted", "detnalp",
                        "-1\\n+42", "\"base64\":", "image.overridden", "operator.pause",
                        "audit.exported")) {
        cr_expect(slice_contains(slice_of(slurp(fmt("%s/export", scratch()))), slice_of(*part)),
                  "%s", *part);
    }
    EXPECT_TEXT(sh("grep -c test.noted export"), "600");
    EXPECT_TEXT(sql("SELECT count(DISTINCT key_id) FROM events"), "2");
    cr_expect(json_is_true(json_at(api_get("/v1/audit/events"), "has_more")));
    EXPECT_HAS(command_says(0, "audit verify --against export"), "Intact (logs: 2");

    EXPECT_HAS(file_verdict("1s/^/\\xef\\xbb\\xbf/; s/$/\\r/; G", 0), "Intact");
    EXPECT_HAS(file_verdict("4s/agent/other/", 1), fmt("%s: event 3 has been altered", session));
    EXPECT_HAS(file_verdict("4{h;d}; 7G", 1), "event 3 has been moved");
    EXPECT_HAS(file_verdict("s/\\+42/+43/", 1),
               "names a patch that is missing or has been altered");
    EXPECT_HAS(file_verdict("/^\\{.log.:.ses_/d", 1), "has had a log taken out");
    EXPECT_HAS(file_verdict("9q", 1), "cut off before its end");
    EXPECT_HAS(file_verdict("1d", 1), "edited: line 1: this is not how");
    EXPECT_HAS(command_try(STRINGS("ENCRYPTION_KEY=" NEW_KEY), "audit verify export").out,
               "event 1 was chained with a key that is not in ENCRYPTION_KEY");

    sql("CREATE TABLE kept AS TABLE events");
    EXPECT_TEXT(fault_after("UPDATE events SET payload = payload || '\\x0a' WHERE seq >= 5"),
                "5 altered");
    EXPECT_TEXT(fault_after("UPDATE events SET type = 'other' WHERE seq = 6"), "6 altered");
    EXPECT_TEXT(fault_after("DELETE FROM events WHERE seq = 4"), "4 missing");
    EXPECT_TEXT(fault_after("DELETE FROM events WHERE seq > 8"), "9 missing");
    EXPECT_TEXT(
        fault_after(
            "UPDATE events e SET payload = k.payload, mac = k.mac, type = k.type FROM kept k"
            " WHERE e.seq IN (3, 7) AND k.seq = 10 - e.seq"),
        "3 moved");
    sql(UNGUARDED
        "DELETE FROM events WHERE seq > 8;"
        "UPDATE sessions SET (log_seq, log_mac) = (SELECT seq, mac FROM events WHERE seq = 8)");
    command_says(0, "audit verify");
    EXPECT_HAS(command_says(1, "audit verify --against export"), "event 9 is missing");
    sql(UNGUARDED
        "DELETE FROM events; DELETE FROM sessions; DELETE FROM admin_events WHERE seq = 2");
    const char *verdict = command_says(1, "audit verify --against export");
    EXPECT_HAS(verdict, fmt("%s: event 1 is missing", session));
    EXPECT_HAS(verdict, "admin: event 2 is missing");
}

SYSTEM_TEST(audit, replay_repeats_the_calls_from_the_same_commit_and_compares_the_patches) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *session = session_on_new_repo(
        "'publish': 'commit', 'policy': {'rules': [{'command': 'touch *', 'action': 'deny'}]}");
    model_calls("edit", "{'path': 'file', 'old_string': '1', 'new_string': '2'}");
    model_calls("write", "{'path': 'no content'}");
    model_runs("touch denied");
    run_result(turn_start(session, "echo new >made"));
    run_result(turn_start(session, "echo undone >rewound"));
    run_result(session_do(session, "rewind", "{\"turn\": 1}"));
    exec_ok(session, "git rev-list --count HEAD >commits");
    sh("cd repo; echo 3 >file; git commit -qam Later");
    size_t model_calls = json_array_size(model_requests());
    EXPECT_HAS(command_says(0, fmt("replay %s", session)), "The patches are the same (files: 3)");
    cr_expect(json_array_size(model_requests()) == model_calls);

    const char *fork =
        json_text_at(api("POST", fmt("/v1/sessions/%s/fork", session), "{}").json, "id");
    exec_ok(fork, "date +%N >>made");
    api("PUT", fmt("/v1/sessions/%s/files/content?path=sent", fork), "by hand");
    WAIT_UNTIL(count_events(fork, "file.uploaded"));
    const char *report = command_says(1, fmt("replay %s", fork));
    EXPECT_HAS(report, "Cannot repeat an upload");
    EXPECT_HAS(report, "Differs: a/made b/made\nOnly in the session: a/sent b/sent\noutboard: the");
}

static const char *rows_of(const char *session) {
    return sh(fmt("$(pg_config --bindir)/pg_dump -a -T admin_events -T tombstones '%s' | grep -c "
                  "'^%s\\|\t%s' || true",
                  stack.postgres_url, session, session));
}

static const char *sandbox_folders(void) {
    return sh("ls data/driver/1/sandboxes | wc -l");
}

SYSTEM_TEST(audit, deleting_and_retention_remove_all_of_a_session_but_its_head_and_its_forks) {
    Strings env = model_start(STRINGS("OUTBOARD_RETENTION_DAYS=30"));
    stack_up(env, NOTHING);
    Strings once = STRINGS("Idempotency-Key: once");
    const char *session = json_text_at(api_with("POST", "/v1/sessions", once, "{}").json, "id");
    run_result(turn_start(session, "echo shared >file"));
    const char *fork =
        json_text_at(api("POST", fmt("/v1/sessions/%s/fork", session), "{}").json, "id");
    EACH (word, STRINGS("private", "later")) {
        exec_ok(session, fmt("echo %s >file", *word));
        run_result(session_do(session, "hibernate", "{}"));
    }
    const char *patch =
        json_text_at(json_array_get(events_of(session, "changes.seen"), 0), "data.patch");
    /* Only now, or a slow commit could lose a blob before it referred to it. */
    stack_down();
    strings_add(&test_arena, &env, "OUTBOARD_BLOB_GRACE_S=1");
    stack_up(env, NOTHING);
    const char *round = sql("SELECT round + 8 FROM collection");
    WAIT_UNTIL(*sql(fmt("SELECT 1 FROM collection WHERE round >= %s", round)));
    EXPECT_HAS(slurp(fmt("%s/blobs/%.2s/%s", stack.data_dir, patch, patch)), "+private");
    command_says(0, "audit export >export");
    const char *run = exec_start(session, "sleep 1000");
    cr_expect(!text_equal(rows_of(session), "0"));

    EXPECT_HAS(command_says(0, fmt("delete %s", session)), "has been deleted");
    cr_expect(api("GET", fmt("/v1/runs/%s", run), NULL).status == 404);
    cr_expect(api("DELETE", fmt("/v1/sessions/%s", session), NULL).status == 404);
    cr_expect(api_with("POST", "/v1/sessions", once, "{}").status == 422);
    EXPECT_TEXT(rows_of(session), "0");
    EXPECT_TEXT(sql("SELECT count(*) FROM steps"), "0");
    WAIT_UNTIL(text_equal(sandbox_folders(), "0"));
    WAIT_UNTIL(!*slurp(fmt("%s/blobs/%.2s/%s", stack.data_dir, patch, patch)));
    EXPECT_HAS(dump(api_get("/v1/audit/events")), "\"head\":{\"mac\":\"");
    command_says(0, "audit verify --against export");
    run_result(turn_start(fork, "cat file"));
    EXPECT_HAS(model_tool_results().items[1], "shared");
    cr_expect(sql_try("DELETE FROM events").status != 0);

    /* The driver is away for this one, and the signal to it is lost. */
    const char *recent = session_new("{}");
    run_result(session_do(fork, "hibernate", "{}"));
    sql(fmt("UPDATE sessions SET updated_at = now() - interval '1 day' * CASE id WHEN '%s' THEN 31 "
            "ELSE 29 END",
            fork));
    pid_t driver = stack_pid("driver-1");
    freeze(driver);
    stack_crash("scheduler-1");
    WAIT_UNTIL(text_equal(sql("SELECT id FROM sessions"), recent));
    WAIT_UNTIL(slice_contains(slice_of(dump(api_get("/v1/audit/events"))), S("retention")));
    redis_cli("FLUSHALL");
    EXPECT_TEXT(sandbox_folders(), "1");
    stack_crash("driver-1");
    WAIT_UNTIL(text_equal(sandbox_folders(), "0"));
}
