/*
 * Agents run to their pull requests while services and stores are killed or frozen, and Redis is
 * wiped. Every command and every edit adds its own number to a file, so an effect that is lost or
 * repeated shows on the branch. The sessions have a secret, one has a message queued behind its
 * turn, and from the second round on their models are asked while their sandboxes start.
 *
 * CHAOS_SEED picks the faults, though not the instants at which they land. The test goes on
 * until it has played CHAOS_ROUNDS rounds and struck CHAOS_FAULTS times.
 */
#include "common/queue/queue.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#define SESSIONS_A_ROUND 4
#define CALLS_A_TURN 15
/* A reply that is lost with its scheduler is not played again, so spares are queued. */
#define TURNS_SCRIPTED (4 * SESSIONS_A_ROUND)
#define SHORT_FREEZE_MS 300
#define LONG_FREEZE_MS (LEASE_MS + 2 * SECOND_MS)

typedef struct {
    unsigned short random[3];
    int next_number;
    int kills;
    int freezes;
    int wipes;
    size_t pull_requests;
} Chaos;

static void script_turns(Chaos *chaos) {
    for (int turn = 0; turn < TURNS_SCRIPTED; turn++) {
        for (int call = 0; call < CALLS_A_TURN; call++) {
            int number = ++chaos->next_number;
            if (call % 3 == 2) {
                model_calls("edit", fmt("{'path': 'edits', 'old_string': 'END', "
                                        "'new_string': '%d END'}",
                                        number));
            } else {
                model_runs(fmt("echo %d >>effects; [ -e edits ] || echo ${KEY:+END} >edits;"
                               "sleep 0.1",
                               number));
            }
        }
        model_says("Done.");
    }
}

static size_t pick(Chaos *chaos, size_t choices) {
    return (size_t)nrand48(chaos->random) % choices;
}

/* Postgres may be on its way back. */
static const char *sql_patiently(const char *query) {
    Ran ran;
    WAIT_UNTIL((ran = sql_try(query)).status == 0);
    return ran.out;
}

static void freeze_for(const char *victim, int64_t ms) {
    static const char BACKENDS[] =
        "SELECT pid FROM pg_stat_activity WHERE application_name = 'outboard'";
    Slice backends = slice_of(text_equal(victim, "postgres") ? sql_patiently(BACKENDS) : "");
    freeze(stack_pid(victim));
    for (int64_t pid = 0; slice_to_int(slice_split(&backends, '\n'), &pid);) {
        freeze((pid_t)pid);
    }
    for (Deadline end = deadline_in(ms); deadline_left_ms(end) > 0;) {
        poll_pause();
    }
    thaw_all();
}

static void strike(Chaos *chaos) {
    static const char *const VICTIMS[] = {"scheduler-1", "scheduler-2", "driver-1", "driver-2",
                                          "github-1",    "gateway-1",   "redis",    "postgres"};
    const char *victim = VICTIMS[pick(chaos, COUNT_OF(VICTIMS))];
    size_t choice = pick(chaos, 10);
    WAIT_UNTIL(stack_pid(victim));
    if (choice < 6) {
        stack_crash(victim);
        chaos->kills++;
    } else if (choice < 9) {
        freeze_for(victim, pick(chaos, 8) ? SHORT_FREEZE_MS : LONG_FREEZE_MS);
        chaos->freezes++;
    } else {
        WAIT_UNTIL(sh_try(fmt("redis-cli -e -u '%s' FLUSHALL", stack.redis_url)).status == 0);
        chaos->wipes++;
    }
}

static int faults(const Chaos *chaos) {
    return chaos->kills + chaos->freezes + chaos->wipes;
}

static const char *unfinished_runs(void) {
    return sql_patiently("SELECT count(*) FROM runs WHERE finished_at IS NULL");
}

/* Each fault waits for progress, since a job that is cut off every time is rightly given up on. */
static void strike_until_all_finish(Chaos *chaos) {
    static const char STEPS_DONE[] = "SELECT count(*) FROM steps";
    static const char OPEN_RUNS[] =
        "SELECT encode(ledger, 'escape') FROM sessions WHERE due_at IS NOT NULL";
    while (!text_equal(unfinished_runs(), "0")) {
        strike(chaos);
        const char *before = sql_patiently(STEPS_DONE);
        Deadline patience = deadline_in(PATIENCE_MS);
        while (text_equal(sql_patiently(STEPS_DONE), before) &&
               !text_equal(unfinished_runs(), "0")) {
            cr_assert(deadline_left_ms(patience) > 0, "work has stopped:\n%s\n%s", sql(OPEN_RUNS),
                      redis_cli("HGETALL outboard:places"));
        }
    }
}

/* Each of them makes one commit. */
static int turns_with_effects(const json_t *events) {
    int turns = 0;
    const char *counted = "";
    bool has_file = false;
    JSON_EACH (event, events) {
        const char *run = json_text_at(event, "run_id");
        has_file |= json_at(event, "data.arguments.command") != NULL;
        if (has_file && json_at(event, "data.arguments") && !text_equal(run, counted)) {
            counted = run;
            turns++;
        }
    }
    return turns;
}

static void expect_whole(Chaos *chaos, const char *session, const char *run) {
    json_t *result = run_result(run);
    json_t *events = events_of(session, NULL);
    SCOPED(Buf) expected = {0};
    SCOPED(Buf) edits = {0};
    Slice last_edit = {0};
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        cr_assert(json_int_at(event, "seq") == (int64_t)i + 1);
        Slice command = json_slice_at(event, "data.arguments.command");
        if (slice_take_prefix(&command, S("echo "))) {
            Slice number = slice_split(&command, ' ');
            buf_printf(&expected, "%s%.*s", expected.len ? "\n" : "", SLICE_ARG(number));
        }
        if (json_at(event, "data.arguments.new_string")) {
            last_edit = json_slice_at(event, "data.arguments.new_string");
        } else if (text_equal(json_text_at(event, "data.tool"), "edit") && expected.len) {
            cr_expect(json_is_false(json_at(event, "data.is_error")), "%s", dump(event));
            buf_add(&edits, slice_head(last_edit, last_edit.len - S("END").len));
        }
    }
    cr_expect(json_array_size(json_at(result, "pull_requests")) == (expected.len > 0));
    if (expected.len) {
        const char *branch = json_text_at(result, "branch");
        EXPECT_TEXT(github_git(fmt("show %s:effects", branch)), buf_text(&expected));
        EXPECT_TEXT(github_git(fmt("show %s:edits", branch)), fmt("%sEND", buf_text(&edits)));
        EXPECT_TEXT(github_git(fmt("rev-list --count trunk..%s", branch)),
                    fmt("%d", turns_with_effects(events)));
        chaos->pull_requests++;
    }
}

SYSTEM_TEST(chaos, every_effect_happens_once_and_every_run_ends_in_one_pull_request) {
    int64_t seed = test_setting("CHAOS_SEED", 1);
    int64_t rounds = test_setting("CHAOS_ROUNDS", 1);
    int64_t least_faults = test_setting("CHAOS_FAULTS", 1);
    Chaos chaos = {{0, (unsigned short)seed, (unsigned short)(seed >> 16)}};
    stack_up(model_start(github_start(AS_APP, NOTHING)),
             STRINGS("--schedulers", "2", "--drivers", "2"));
    cr_assert(
        api("PUT", "/v1/secrets/KEY", "{\"value\":\"kept-through-chaos\",\"delivery\":\"env\"}")
            .status < 300);
    int round = 0;
    for (; round < rounds || faults(&chaos) < least_faults; round++) {
        const char *sessions[SESSIONS_A_ROUND];
        const char *runs[SESSIONS_A_ROUND];
        model_forget();
        script_turns(&chaos);
        api_get("/readyz");
        for (size_t i = 0; i < SESSIONS_A_ROUND; i++) {
            sessions[i] = session_on_repo("pr");
            runs[i] = message_send(sessions[i], "Count");
        }
        const char *first = runs[0];
        runs[0] = message_send(sessions[0], "Count on");
        strike_until_all_finish(&chaos);
        run_result(first);
        for (size_t i = 0; i < SESSIONS_A_ROUND; i++) {
            expect_whole(&chaos, sessions[i], runs[i]);
        }
    }
    cr_expect(chaos.pull_requests > 0 &&
              json_array_size(github_list("pulls")) == chaos.pull_requests);
    cr_log_info("%d faults (%d kills, %d freezes, %d wipes) over %d runs, with %zu pull requests",
                faults(&chaos), chaos.kills, chaos.freezes, chaos.wipes, round * SESSIONS_A_ROUND,
                chaos.pull_requests);
}
