/* What the stack takes of the machine, from idle to holding all of these at once. */
#include "tests/bench/crowd.h"
#include "tests/bench/footprint.h"
#include "tests/system/support/history.h"

#include <string.h>
#include <unistd.h>

#define SLEEPING 100000
#define LIVE 200
#define WAITING 1000
#define WATCHERS 10000
#define PROMPT_BYTES (32 * KIB)
#define LOOK_S 30

static double available_mib(void) {
    const char *line = strstr(slurp("/proc/meminfo"), "MemAvailable:");
    return strtod(line + strlen("MemAvailable:"), NULL) / KIB;
}

static void start_sandboxes(void) {
    double before_mib = available_mib();
    double began_ms = now_ms();
    Strings runs = {0};
    for (int i = 0; i < LIVE; i++) {
        strings_add(&test_arena, &runs,
                    session_do(session_new("{}"), "processes", "{\"command\": \"sleep 3600\"}"));
    }
    EACH (run, runs) {
        run_result(*run);
    }
    printf("%d sandboxes started in %.1f s; the machine has %.1f MiB less for each\n", LIVE,
           (now_ms() - began_ms) / 1000, (before_mib - available_mib()) / LIVE);
    sleep(10); /* for their checkpoints */
}

/* A turn has its sandbox started before it calls the model, so each of these has one too. */
static Strings start_runs(void) {
    talker.tokens = INT32_MAX;
    talker.token_every_us = 1000000;
    const char *prompt = fmt("Think%*s.", (int)PROMPT_BYTES, "");
    double began_ms = now_ms();
    Strings runs = {0};
    for (int i = 0; i < WAITING; i++) {
        strings_add(&test_arena, &runs, message_send(session_new("{}"), prompt));
    }
    for (Deadline patience = deadline_in(10 * MINUTE_MS); talker.talking < WAITING; poll_pause()) {
        cr_assert(deadline_left_ms(patience) > 0, "only %d reached the model", talker.talking);
    }
    printf("%d runs reached the model in %.1f s\n", WAITING, (now_ms() - began_ms) / 1000);
    fflush(stdout);
    return runs;
}

static void finish_runs(Strings runs) {
    double began_ms = now_ms();
    talker.tokens = 0;
    const char *unfinished = "SELECT count(*) FROM runs WHERE finished_at IS NULL";
    for (Deadline end = deadline_in(10 * MINUTE_MS); !text_equal(sql(unfinished), "0"); sleep(1)) {
        cr_assert(deadline_left_ms(end) > 0, "%s runs have not ended", sql(unfinished));
    }
    EACH (run, runs) {
        run_result(*run);
    }
    printf("all succeeded %.1f s after the model had ended; %s steps were tried twice\n",
           (now_ms() - began_ms) / 1000, sql("SELECT count(*) FROM steps WHERE attempts > 1"));
    puts(sql("SELECT count(*) || ' of ' || kind FROM steps WHERE attempts > 1 GROUP BY kind"));
}

SYSTEM_TEST(capacity, idle) {
    stack_up(talker_start(), NOTHING);
    footprints_print("just started", LOOK_S);
    sh("git init -q repo; cd repo; git commit -qm first --allow-empty");
    talker.works = true;
    const char *session =
        session_new(fmt("{\"repo\":\"%s/repo\",\"publish\":\"push\"}", scratch()));
    run_result(message_send(session, "Go"));
    run_result(session_do(session, "hibernate", "{}"));
    footprints_print("after a turn and a push", LOOK_S);
}

SYSTEM_TEST(capacity, slow_everything_at_once) {
    stack.variables = STRINGS("OUTBOARD_DRIVER_CAPACITY=1500", "OUTBOARD_SANDBOX_IDLE_S=3600");
    stack_up(talker_start(), NOTHING);
    const char *sleeper = sleeper_new(1);
    footprints_print("1 sleeping session", LOOK_S);
    Owners owners = owners_new();
    history_copy(sleeper, &owners, 1, SLEEPING);
    sql("VACUUM ANALYZE; CHECKPOINT");
    footprints_print(fmt("%d sleeping sessions", SLEEPING), LOOK_S);
    start_sandboxes();
    footprints_print(fmt("and %d live sandboxes", LIVE), LOOK_S);
    Strings runs = start_runs();
    footprints_print(fmt("and %d runs that get a token a second", WAITING), LOOK_S);
    watchers_connect(WATCHERS, json_int_at(api_get(fmt("/v1/sessions/%s", sleeper)), "last_seq"));
    footprints_print(fmt("and %d watchers", WATCHERS), LOOK_S);
    finish_runs(runs);
    footprints_print("once the runs have ended", LOOK_S);
    double began_ms = now_ms();
    stack_down();
    printf("stopped in %.1f s\n", (now_ms() - began_ms) / 1000);
    EXPECT_TEXT(sh("ls data/driver/1/running | wc -l"), "0");
}
