/* `outboard bench steps` against the floor and, under tests/run-peers, against other engines. */
#include "tests/bench/figures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS 3
#define SECONDS 4
#define MANY 64

typedef struct {
    const char *name;
    const char *command; /* has %d for the concurrency and for the seconds */
    Samples p50_ms;
    Samples p99_ms;
    Samples rate_of_one;
    Samples rate_of_many;
} Contestant;
typedef ARRAY(Contestant) Contestants;

static double figure(const json_t *figures, const char *name) {
    cr_assert(json_is_number(json_at(figures, name)));
    return json_number_value(json_at(figures, name));
}

static json_t *race(const Contestant *contestant, int concurrency) {
    /* So that nobody pays for what the one before left to write or to vacuum. */
    sql("VACUUM");
    sql("CHECKPOINT");
    const char *out = sh(fmt(contestant->command, concurrency, SECONDS));
    const char *last_line = strrchr(out, '\n');
    return keep(json_parse(slice_of(last_line ? last_line : out), IGNORE_ERROR));
}

/* Each has a database of its own in the stack's Postgres. */
static const char *peer_command(const char *name, const char *folder) {
    sql(fmt("CREATE DATABASE %s", name));
    int server_len = (int)(strrchr(stack.postgres_url, '/') - stack.postgres_url);
    return fmt("cd '%s' && DATABASE_URL=%.*s/%s node/bin/node", folder, server_len,
               stack.postgres_url, name);
}

static Contestants line_up(void) {
    Contestants all = {0};
    *ARRAY_PUSH(&test_arena, &all) = (Contestant){
        "Outboard", fmt("%s bench steps --data-dir %s --concurrency %%d --seconds %%d --json",
                        program("outboard"), stack.data_dir)};
    const char *folder = getenv("PEERS_FOLDER");
    if (folder) {
        const char *dbos = peer_command("dbos", folder);
        const char *vercel = peer_command("vercel", folder);
        sh(fmt("%s node_modules/.bin/bootstrap", vercel));
        *ARRAY_PUSH(&test_arena, &all) = (Contestant){"DBOS", fmt("%s dbos.ts %%d %%d", dbos)};
        *ARRAY_PUSH(&test_arena, &all) =
            (Contestant){"Vercel Workflow", fmt("%s vercel.ts %%d %%d", vercel)};
    }
    return all;
}

/* With one workflow at a time, and its start and end counted in. */
static double step_ms(const Contestant *contestant) {
    return 1000 / percentile(contestant->rate_of_one, 0.5);
}

static void print_results(Contestants all, double floor) {
    const Contestant *ours = all.items;
    printf("%-16s %8s %8s %8s %14s\n", "", "ms/step", "p50", "p99", "steps/s of 64");
    printf("%-16s %8s %8.3f\n", "floor", "", floor);
    EACH (one, all) {
        printf("%-16s %8.3f %8.3f %8.3f %14.0f\n", one->name, step_ms(one),
               percentile(one->p50_ms, 0.5), percentile(one->p99_ms, 0.5),
               percentile(one->rate_of_many, 0.5));
    }
    printf("a step takes %.2f times the floor, and the median step %.2f times\n",
           step_ms(ours) / floor, percentile(ours->p50_ms, 0.5) / floor);
    for (const Contestant *peer = ours + 1; peer < all.items + all.count; peer++) {
        printf("against %s: %.3f times the time per step, %.1f times the steps/s\n", peer->name,
               step_ms(ours) / step_ms(peer),
               percentile(ours->rate_of_many, 0.5) / percentile(peer->rate_of_many, 0.5));
    }
}

SYSTEM_TEST(steps, in_turn) {
    stack_up(NOTHING, NOTHING);
    EXPECT_TEXT(sql("SELECT current_setting('fsync'), current_setting('synchronous_commit')"),
                "on|on");
    Contestants all = line_up();
    Samples floors = {0};
    printf("load average before: %.2f\n", load_average());
    for (int round = 0; round < ROUNDS; round++) {
        sample_add(&floors, floor_ms(2 * SECOND_MS));
        EACH (contestant, all) {
            const json_t *one = race(contestant, 1);
            sample_add(&contestant->p50_ms, figure(one, "step_p50_ms"));
            sample_add(&contestant->p99_ms, figure(one, "step_p99_ms"));
            sample_add(&contestant->rate_of_one, figure(one, "steps_per_s"));
            sample_add(&contestant->rate_of_many, figure(race(contestant, MANY), "steps_per_s"));
        }
    }
    print_results(all, percentile(floors, 0.5));
}
