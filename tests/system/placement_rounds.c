/* A round reads only some of the reservations, and must decide as if it had read them all. */
#include "services/scheduler/placement/plan.h"
#include "services/scheduler/store/reservations.h"
#include "tests/system/support/fleet.h"

#include <signal.h>

#define TRIALS 150
#define SANDBOXES 48
#define ROUNDS_MAX 8
#define NOW_MS (1000 * HOUR_MS)
#define IDLE_MS (10 * MINUTE_MS)
#define OWNERS STRINGS("ann", "bob", "cy")
/* The last is not in the roster. */
#define DRIVERS STRINGS("d1", "d10", "d2", "gone")

static unsigned seed = 1;

static int64_t below(int64_t bound) {
    return rand_r(&seed) % bound;
}

static const char *one_of(Strings names) {
    return names.items[below((int64_t)names.count)];
}

static Placement any_placement(int number) {
    bool waiting = below(4) == 0;
    bool busy = waiting || below(3) == 0;
    const char *home = one_of(DRIVERS);
    Placement placement = {fmt("s%d", number), one_of(OWNERS), 1, waiting && below(8) ? "" : home};
    placement.reservation = (Reservation){
        true,
        waiting,
        NOW_MS - below(4),
        home,
        .pinned = below(4) == 0,
        .busy = busy,
        .used_ms = NOW_MS - below(21) * (below(4) ? IDLE_MS / 20 : CHECKPOINT_AFTER_MS / 4),
        .direct_use_ms = below(4) ? 0 : NOW_MS - IN_USE_MS + below(2),
        .ends_ms = below(12) ? 0 : NOW_MS + ROLLOVER_MARGIN_MS - 1 + below(3),
        .unsaved = !busy && below(6) == 0,
        .leaving = !waiting && below(20) == 0,
    };
    return placement;
}

/* Returns a plan that has everything, and stores the same in Postgres. */
static PlacementPlan store_any(Db db) {
    Arena *arena = db.arena;
    PlacementPlan plan = {arena, NOW_MS, IDLE_MS, below(2) ? 0 : 5 + below(8)};
    plan.shortlist = (Shortlist){INT64_MAX};
    strings_extend(arena, &plan.shortlist.owners, OWNERS);
    SCOPED(Buf) script = {0};
    buf_add_text(&script, "SET LOCAL synchronous_commit = off;"
                          "DELETE FROM berths; DELETE FROM switches;");
    for (size_t i = 0; i + 1 < DRIVERS.count; i++) {
        DriverInfo host = {DRIVERS.items[i], "local", 4 + below(9), below(8) == 0};
        *ARRAY_PUSH(arena, &plan.drivers) = host;
        strings_add(arena, &plan.shortlist.drivers, host.name);
        if (host.draining) {
            buf_printf(&script, "INSERT INTO switches VALUES ('%s');", host.name);
        } else {
            strings_add(arena, &plan.shortlist.among, host.name);
        }
    }
    for (int i = 0; i < SANDBOXES; i++) {
        Placement one = *ARRAY_PUSH(arena, &plan.placements) = any_placement(i);
        EACH (owner, STRINGS("", one.owner)) {
            *ARRAY_PUSH(arena, &plan.holdings) = (Holding){*owner, one.driver, 1};
        }
        buf_add_text(&script, berths_insert(fmt("'%s'", one.session), fmt("'%s'", one.owner),
                                            "'d2'", &one.reservation, ""));
        buf_printf(&script, "UPDATE berths SET driver = nullif('%s', '') WHERE session_id = '%s';",
                   one.driver, one.session);
    }
    /* The previous release left these columns out. */
    buf_add_text(&script, "UPDATE berths SET due_ms = DEFAULT, idle_from_ms = DEFAULT,"
                          " visited_ms = DEFAULT WHERE session_id = 's0'");
    cr_assert(pg_script(db.pool, buf_text(&script), NO_DEADLINE, db.err), "%s", db.err->message);
    return plan;
}

static PlacementPlan plan_from_store(Db db, const PlacementPlan *whole, Shortlist shortlist) {
    PlacementPlan plan = {db.arena, NOW_MS, IDLE_MS, whole->user_max, .shortlist = shortlist};
    PlacementRound round;
    cr_assert(reservations_load(
                  db, &(RoundScope){NOW_MS, IDLE_MS, plan_in_use_ms(&plan), shortlist}, &round) &&
                  (below(3) || holdings_fold(db)),
              "%s", db.err->message);
    plan.holdings = round.holdings;
    EACH (host, whole->drivers) {
        *ARRAY_PUSH(db.arena, &plan.drivers) = (DriverInfo){
            host->name, "local", host->capacity, strings_have(round.switches, host->name)};
    }
    EACH (row, round.rows) {
        *ARRAY_PUSH(db.arena, &plan.placements) =
            (Placement){row->session, row->owner, row->version, row->driver, row->reservation};
    }
    plan_make(&plan);
    return plan;
}

/* An unfinished round may save a sandbox that the next will evict, so its saves are left out. */
static Strings decisions(const PlacementPlan *plan) {
    Strings lines = {0};
    EACH (one, plan->placements) {
        if (one->decision && !(plan->unfinished && one->decision == DECISION_SAVE)) {
            strings_add(&test_arena, &lines,
                        fmt("%s %d %s %s", one->session, one->decision, one->driver,
                            one->why ? one->why : ""));
        }
    }
    return lines;
}

static int compare_rounds(void *arg) {
    Error err;
    OWNED(PgPool) database = pg_pool_new(stack.postgres_url, 1, &err);
    Db db = {database, &test_arena, &err};
    PlacementPlan part = {0};
    int widened = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        PlacementPlan whole = store_any(db);
        plan_make(&whole);
        Strings expected = decisions(&whole);
        int rounds = 0;
        do {
            part = plan_from_store(db, &whole, part.wanted);
            Strings made = decisions(&part);
            EACH (decision, made) {
                cr_assert(strings_have(expected, *decision), "trial %d: %s", trial, *decision);
            }
            cr_assert(part.unfinished || made.count == expected.count, "trial %d", trial);
            cr_assert(++rounds <= ROUNDS_MAX, "trial %d", trial);
        } while (part.unfinished);
        widened += rounds > 1 && part.placements.count < SANDBOXES;
    }
    cr_expect(widened > TRIALS / 4, "only %d trials needed a longer shortlist", widened);
    return 0;
}

SYSTEM_TEST(placement, a_round_decides_as_if_it_had_read_every_sandbox) {
    stack_up(NOTHING, NOTHING);
    kill(stack_pid("scheduler-1"), SIGSTOP);
    fiber_run(compare_rounds, NULL);
    sql("DELETE FROM berths; DELETE FROM switches");
    kill(stack_pid("scheduler-1"), SIGCONT);
    EXPECT_TEXT(sql("SELECT owner FROM berth_counts GROUP BY owner, driver HAVING sum(count) <> 0"),
                "");
}
