/* What earlier releases stored. */
#include "tests/system/support/faults.h"

static const char *session_titled(const char *title) {
    return sql(fmt("SELECT id FROM sessions WHERE title = '%s'", title));
}

static json_t *run_of(const char *title, int from_last) {
    json_t *runs = json_at(api_get(fmt("/v1/sessions/%s/runs", session_titled(title))), "runs");
    return run_wait(json_text_at(json_array_get(runs, (size_t)from_last), "id"));
}

SYSTEM_TEST(upgrade, the_first_releases_sessions_open_and_its_runs_finish) {
    stack_up(NOTHING, NOTHING);
    sql("BEGIN; ALTER SCHEMA public RENAME TO newer; CREATE SCHEMA public;"
        "CREATE TABLE migrations (LIKE newer.migrations INCLUDING ALL);\n"
        "\\i " SOURCE_DIR "/migrations/0001_foundation.sql\n"
        "\\i " SOURCE_DIR "/tests/system/releases/1.sql\n"
        "INSERT INTO public.api_keys (id, name, sha256)"
        "  SELECT min(created_by), 'old', sha256('obk_old') FROM public.sessions;"
        "ALTER SCHEMA public RENAME TO older; ALTER SCHEMA newer RENAME TO public; COMMIT");
    sql("ALTER DATABASE outboard SET search_path = older");
    stack_down();
    sh("cd data/driver/1; printf driver_b19shvmcbx0f00kyc0p5 >name;"
       "for id in {sbx_39e72dzxpszzrwmfdw9d,sbx_4dn1mdjzx1pjn49yrjrs,sbx_rfgyskb442txa874659a}; do "
       "mkdir -p sandboxes/$id/workspace; echo kept >sandboxes/$id/workspace/file; done");
    stack_up(NOTHING, NOTHING);

    stack.token = "obk_old";
    json_t *me = api_get("/v1/me");
    EXPECT_TEXT(json_text_at(me, "acts_as"), "admin");
    EXPECT_TEXT(json_text_at(api_get(fmt("/v1/sessions/%s", session_titled("resting"))), "owner"),
                json_text_at(me, "id"));
    EXPECT_TEXT(json_text_at(run_of("executing", 1), "error.code"), "interrupted");
    EXPECT_TEXT(json_text_at(run_of("executing", 0), "result.stdout"), "kept\n");
    EXPECT_TEXT(json_text_at(run_of("starting", 0), "result.stdout"), "new\n");
    EXPECT_TEXT(json_text_at(run_of("talking", 0), "status"), "succeeded");
    EXPECT_TEXT(json_text_at(run_of("archiving", 0), "status"), "succeeded");
    EXPECT_TEXT(sandbox_state(session_titled("archiving")), "stopped");
    const char *resting = session_titled("resting");
    run_result(session_do(resting, "hibernate", "{}"));
    EXPECT_TEXT(exec_ok(resting, "cat file"), "kept");
    EACH (title, STRINGS("resting", "executing", "starting", "talking", "archiving")) {
        expect_gapless(session_titled(*title));
    }
}
