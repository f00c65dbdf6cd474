/* What Outboard adds to a model that takes no time, between one reply and the next request. */
#include "tests/bench/instant_model.h"

#include <spawn.h>
#include <sys/wait.h>

#define ROUNDS 5
#define CALLS 100

static InstantModel model;

static double bare_bash_ms(void) {
    Samples samples = {0};
    for (int i = 0; i < CALLS; i++) {
        double began = now_ms();
        pid_t pid = 0;
        REQUIRE(posix_spawn(&pid, "/bin/bash", NULL, NULL, (char *[]){"bash", "-c", "true", NULL},
                            (char *[]){NULL}) == 0);
        waitpid(pid, NULL, 0);
        sample_add(&samples, now_ms() - began);
    }
    return percentile(samples, 0.5);
}

SYSTEM_TEST(agent_loop, from_a_reply_to_the_next_request) {
    stack_up(instant_model_start(&model), NOTHING);
    Samples floors = {0};
    Samples shells = {0};
    for (int round = 0; round < ROUNDS; round++) {
        sample_add(&floors, floor_ms(500));
        sample_add(&shells, bare_bash_ms());
        model.calls_left = CALLS;
        const char *session = session_new("{\"budget\": {\"repeats\": 1000}}");
        run_result(message_send(session, "Go"));
        EXPECT_TEXT(sql(fmt("SELECT count(*) FROM events WHERE session_id = '%s' AND type = "
                            "'tool.finished' AND encode(payload, 'escape') LIKE '%%exit code 0%%'",
                            session)),
                    fmt("%d", CALLS));
    }
    Samples gaps = {model.gaps_ms, model.gap_count};
    double floor = percentile(floors, 0.5);
    double bash = percentile(shells, 0.5);
    printf("reply to request: %.2f ms (median), %.2f ms (p99); floor %.3f ms, bash %.2f ms\n"
           "less bash, that is %.1f times the floor; load average %.2f\n",
           percentile(gaps, 0.5), percentile(gaps, 0.99), floor, bash,
           (percentile(gaps, 0.5) - bash) / floor, load_average());
}
