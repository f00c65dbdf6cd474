#include "services/scheduler/placement/plan.h"
#include "tests/unit/support/check.h"

#define NOW_MS (1000 * HOUR_MS)
#define IDLE_MS (10 * MINUTE_MS)
#define BUSY (-1)

static PlacementPlan *plan_new(int64_t capacity_of_a, int64_t capacity_of_b) {
    PlacementPlan *plan = arena_alloc(scratch, sizeof(PlacementPlan));
    *plan = (PlacementPlan){scratch, NOW_MS, IDLE_MS};
    *ARRAY_PUSH(scratch, &plan->drivers) = (DriverInfo){"a", "local", capacity_of_a};
    *ARRAY_PUSH(scratch, &plan->drivers) = (DriverInfo){"b", "local", capacity_of_b};
    return plan;
}

static Reservation *add(PlacementPlan *plan, const char *owner, const char *driver,
                        int64_t idle_ms) {
    Placement *placement = ARRAY_PUSH(scratch, &plan->placements);
    *placement =
        (Placement){arena_printf(scratch, "%zu", plan->placements.count), owner, .driver = driver};
    placement->reservation =
        (Reservation){.asked_ms = NOW_MS - 100 + (int64_t)plan->placements.count,
                      .busy = idle_ms == BUSY,
                      .used_ms = NOW_MS - idle_ms};
    return &placement->reservation;
}

static Reservation *add_waiter(PlacementPlan *plan, const char *owner) {
    return add(plan, owner, "", BUSY);
}

/* The plan is shown every sandbox, so it has all that it could want. */
static void make(PlacementPlan *plan) {
    Shortlist *all = &plan->shortlist;
    all->depth = INT64_MAX;
    EACH (host, plan->drivers) {
        strings_add(scratch, &all->drivers, host->name);
        if (!host->draining) {
            strings_add(scratch, &all->among, host->name);
        }
    }
    EACH (placement, plan->placements) {
        strings_add(scratch, &all->owners, placement->owner);
        EACH (owner, STRINGS("", placement->owner)) {
            *ARRAY_PUSH(scratch, &plan->holdings) = (Holding){*owner, placement->driver, 1};
        }
    }
    plan_make(plan);
    CHECK(!plan->unfinished);
}

/* A word for each placement: the driver granted, the reason to sleep, "save", "refused" or "-". */
static const char *decisions(PlacementPlan *plan) {
    make(plan);
    SCOPED(Buf) words = {0};
    EACH (placement, plan->placements) {
        const char *word[] = {"-", placement->driver, "refused", placement->why, "save"};
        buf_printf(&words, "%s%s", words.len ? " " : "", word[placement->decision]);
    }
    return arena_text(scratch, buf_slice(&words));
}

TEST(plan, fills_the_emptiest_driver_and_prefers_a_sandboxs_home) {
    PlacementPlan *plan = plan_new(2, 4);
    add_waiter(plan, "ann")->home = "a";
    for (int i = 0; i < 6; i++) {
        add_waiter(plan, "ann");
    }
    CHECK_TEXT(decisions(plan), "a b b b a b -");
}

TEST(plan, gives_room_to_the_user_who_has_least) {
    PlacementPlan *plan = plan_new(4, 0);
    add(plan, "busy", "a", BUSY);
    EACH (owner, STRINGS("busy", "busy", "busy", "late", "late", "late")) {
        add_waiter(plan, *owner);
    }
    CHECK_TEXT(decisions(plan), "- a - - a a -");
}

TEST(plan, keeps_a_tenth_of_the_room_from_any_one_user) {
    PlacementPlan *plan = plan_new(20, 20);
    for (int i = 0; i < 36; i++) {
        add(plan, "busy", i % 2 ? "a" : "b", BUSY);
    }
    add_waiter(plan, "busy");
    add_waiter(plan, "other");
    CHECK(slice_ends_with(slice_of(decisions(plan)), S("- - a")));
}

TEST(plan, evicts_the_longest_idle_and_no_more_than_it_must) {
    PlacementPlan *plan = plan_new(3, 2);
    add(plan, "ann", "a", BUSY)->leaving = true;
    add(plan, "ann", "a", MINUTE_MS);
    add(plan, "ann", "a", BUSY);
    add(plan, "ann", "b", 2 * MINUTE_MS);
    add(plan, "ann", "b", 3 * MINUTE_MS)->direct_use_ms = NOW_MS;
    add_waiter(plan, "bob");
    add_waiter(plan, "bob");
    CHECK_TEXT(decisions(plan), "- - - capacity - - -");
}

TEST(plan, a_user_at_their_quota_gives_up_a_sandbox_of_their_own) {
    PlacementPlan *plan = plan_new(9, 9);
    plan->user_max = 1;
    add(plan, "bob", "a", 2 * MINUTE_MS);
    add(plan, "ann", "a", MINUTE_MS);
    add_waiter(plan, "ann");
    CHECK_TEXT(decisions(plan), "- quota -");
}

TEST(plan, tends_the_idle_the_unsaved_the_drained_and_the_dying) {
    PlacementPlan *plan = plan_new(9, 9);
    plan->drivers.items[1].draining = true;
    add(plan, "ann", "a", IDLE_MS - 1);
    add(plan, "ann", "a", IDLE_MS);
    add(plan, "ann", "a", CHECKPOINT_AFTER_MS)->unsaved = true;
    add(plan, "ann", "a", BUSY)->ends_ms = NOW_MS + MINUTE_MS;
    add(plan, "ann", "b", 0);
    add(plan, "ann", "b", BUSY);
    add_waiter(plan, "ann")->home = "b";
    CHECK_TEXT(decisions(plan), "- idle save lifetime drain - a");
}

TEST(plan, files_that_only_one_driver_has_wait_for_it_until_it_is_given_up) {
    PlacementPlan *plan = plan_new(0, 9);
    EACH (home, STRINGS("a", "away", "away")) {
        Reservation *reservation = add_waiter(plan, "ann");
        reservation->home = *home;
        reservation->pinned = true;
        reservation->driver_lost = plan->placements.count != 2;
    }
    CHECK_TEXT(decisions(plan), "- away b");
}

TEST(plan, a_snapshot_goes_only_to_its_own_provider_and_a_failing_driver_gets_nothing) {
    PlacementPlan *plan = plan_new(9, 1);
    plan->drivers.items[0] = (DriverInfo){"a", "vercel", 9, .fault = "HTTP 500"};
    add_waiter(plan, "ann");
    add_waiter(plan, "ann")->provider = "vercel";
    add_waiter(plan, "ann")->provider = "local";
    *add_waiter(plan, "ann") = (Reservation){.provider = "other", .asked_ms = NOW_MS - MINUTE_MS};
    CHECK_TEXT(decisions(plan), "b refused - refused");
    CHECK_HAS(plan->placements.items[1].why, "HTTP 500");
}

TEST(plan, a_local_snapshot_goes_to_a_pod_once_no_local_driver_has_come) {
    const Reservation saved = {
        .provider = "local", .restorable = true, .asked_ms = NOW_MS - HOUR_MS};
    PlacementPlan *plan = plan_new(9, 9);
    plan->drivers.items[0].provider = "vercel";
    plan->drivers.items[1].provider = "kubernetes";
    *add_waiter(plan, "ann") = saved;
    *add_waiter(plan, "ann") = (Reservation){.provider = "local", .asked_ms = saved.asked_ms};
    *add_waiter(plan, "ann") =
        (Reservation){.provider = "local", .restorable = true, .asked_ms = NOW_MS};
    CHECK_TEXT(decisions(plan), "b refused -");

    plan = plan_new(1, 9);
    plan->drivers.items[1].provider = "kubernetes";
    *add_waiter(plan, "ann") = saved;
    CHECK_TEXT(decisions(plan), "a");
}

TEST(plan, a_driver_that_fails_of_an_outage_is_waited_for) {
    PlacementPlan *plan = plan_new(9, 1);
    plan->drivers.items[0] = (DriverInfo){"a", "vercel", 9, .fault = "HTTP 500", .outage = true};
    add_waiter(plan, "ann")->provider = "vercel";
    make(plan);
    CHECK_INT(plan->placements.items[0].decision, DECISION_DEFER);
}
