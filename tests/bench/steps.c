/* `outboard bench steps` against the floor and, under `tests/run peers`, against other engines. */
#include "tests/bench/figures.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/servers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS 5
#define SECONDS 4
#define MANY 64

typedef struct {
    const char *name;
    const char *command; /* has %d for the concurrency and for the seconds */
    Samples p50_ms;
    Samples p99_ms;
    Samples step_ms; /* with one workflow at a time, and its start and end counted in */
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

static const char *own_command(void) {
    return fmt("%s bench steps --data-dir %s --concurrency %%d --seconds %%d --json",
               program("outboard"), stack.data_dir);
}

static void run_round(Contestant *contestant) {
    const json_t *one = race(contestant, 1);
    sample_add(&contestant->p50_ms, figure(one, "step_p50_ms"));
    sample_add(&contestant->p99_ms, figure(one, "step_p99_ms"));
    sample_add(&contestant->step_ms, 1000 / figure(one, "steps_per_s"));
    sample_add(&contestant->rate_of_many, figure(race(contestant, MANY), "steps_per_s"));
}

static Contestants line_up(void) {
    Contestants all = {0};
    *ARRAY_PUSH(&test_arena, &all) = (Contestant){"Outboard", own_command()};
    const char *folder = getenv("PEERS_FOLDER");
    if (folder) {
        const char *dbos = peer_command("dbos", folder);
        const char *vercel = peer_command("vercel", folder);
        sh(fmt("%s node_modules/.bin/bootstrap", vercel));
        *ARRAY_PUSH(&test_arena, &all) =
            (Contestant){"Restate", fmt("cd '%s' && node/bin/node restate.ts %%d %%d", folder)};
        *ARRAY_PUSH(&test_arena, &all) = (Contestant){"DBOS", fmt("%s dbos.ts %%d %%d", dbos)};
        *ARRAY_PUSH(&test_arena, &all) =
            (Contestant){"Vercel Workflow", fmt("%s vercel.ts %%d %%d", vercel)};
    }
    return all;
}

/* Round by round, since a shared machine's speed drifts. Call it before anything sorts them. */
static void print_ratio(const char *what, Samples ours, Samples theirs) {
    Samples ratios = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        sample_add(&ratios, ours.items[round] / theirs.items[round]);
    }
    double median = percentile(ratios, 0.5);
    printf("%-36s %7.3f (%.3f to %.3f)\n", what, median, ratios.items[0], ratios.items[ROUNDS - 1]);
}

static void print_results(Contestants all, Samples floors) {
    const Contestant *ours = all.items;
    print_ratio("ms/step against the floor", ours->step_ms, floors);
    print_ratio("p50 against the floor", ours->p50_ms, floors);
    for (const Contestant *peer = ours + 1; peer < all.items + all.count; peer++) {
        print_ratio(fmt("ms/step against %s", peer->name), ours->step_ms, peer->step_ms);
        print_ratio(fmt("p50 against %s", peer->name), ours->p50_ms, peer->p50_ms);
        print_ratio(fmt("steps/s against %s", peer->name), ours->rate_of_many, peer->rate_of_many);
    }
    printf("%-16s %8s %8s %8s %14s\n", "", "ms/step", "p50", "p99", "steps/s of 64");
    printf("%-16s %8s %8.3f\n", "floor", "", percentile(floors, 0.5));
    EACH (one, all) {
        printf("%-16s %8.3f %8.3f %8.3f %14.0f\n", one->name, percentile(one->step_ms, 0.5),
               percentile(one->p50_ms, 0.5), percentile(one->p99_ms, 0.5),
               percentile(one->rate_of_many, 0.5));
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
            run_round(contestant);
        }
    }
    print_results(all, floors);
}

SYSTEM_TEST(overheads, of_a_pooler_and_of_traces) {
    int postgres = free_port();
    postgres_start(postgres);
    const char *direct = postgres_at(postgres, "postgres");
    const char *collector = fake_start("collector", STRINGS("--discard"));
    const Strings settings[] = {
        STRINGS(direct),
        STRINGS(postgres_at(pgbouncer_start(postgres, 20), "transaction")),
        STRINGS(direct, fmt("OTEL_EXPORTER_OTLP_ENDPOINT=%s", collector)),
    };
    Contestant all[] = {{"plain"}, {"pooled"}, {"traced"}};
    printf("load average before: %.2f\n", load_average());
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(all); i++) {
            stack_up(settings[i], NOTHING);
            all[i].command = own_command();
            run_round(&all[i]);
            stack_down();
        }
    }
    for (size_t i = 1; i < COUNT_OF(all); i++) {
        print_ratio(fmt("ms/step, %s to plain", all[i].name), all[i].step_ms, all->step_ms);
        print_ratio(fmt("steps/s, %s to plain", all[i].name), all[i].rate_of_many,
                    all->rate_of_many);
    }
}
