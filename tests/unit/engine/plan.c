#include "services/scheduler/placement/plan.h"
#include "tests/unit/support/check.h"

#define NOW_MS (1000 * HOUR_MS)
#define IDLE_MS (10 * MINUTE_MS)
#define BUSY (-1)

static Plan *plan_new(int64_t capacity_of_a, int64_t capacity_of_b) {
    Plan *plan = arena_alloc(scratch, sizeof(Plan));
    *plan = (Plan){scratch, NOW_MS, IDLE_MS};
    *ARRAY_PUSH(scratch, &plan->hosts) = (Host){"a", "local", capacity_of_a};
    *ARRAY_PUSH(scratch, &plan->hosts) = (Host){"b", "local", capacity_of_b};
    return plan;
}

static Reservation *add(Plan *plan, const char *owner, const char *driver, int64_t idle_ms) {
    Tenant *tenant = ARRAY_PUSH(scratch, &plan->tenants);
    *tenant = (Tenant){arena_printf(scratch, "%zu", plan->tenants.count), owner, .driver = driver};
    tenant->reservation = (Reservation){.asked_ms = NOW_MS - 100 + (int64_t)plan->tenants.count,
                                        .busy = idle_ms == BUSY,
                                        .used_ms = NOW_MS - idle_ms};
    return &tenant->reservation;
}

static Reservation *add_waiter(Plan *plan, const char *owner) {
    return add(plan, owner, "", BUSY);
}

/* A word for each tenant: the driver granted, the reason to sleep, "save", "refused" or "-". */
static const char *verdicts(Plan *plan) {
    plan_make(plan);
    SCOPED(Buf) words = {0};
    EACH (tenant, plan->tenants) {
        const char *word[] = {"-", tenant->driver, "refused", tenant->why, "save"};
        buf_printf(&words, "%s%s", words.len ? " " : "", word[tenant->verdict]);
    }
    return arena_text(scratch, buf_slice(&words));
}

TEST(plan, fills_the_emptiest_driver_and_prefers_a_sandboxs_home) {
    Plan *plan = plan_new(2, 4);
    add_waiter(plan, "ann")->home = "a";
    for (int i = 0; i < 6; i++) {
        add_waiter(plan, "ann");
    }
    CHECK_TEXT(verdicts(plan), "a b b b a b -");
}

TEST(plan, gives_room_to_the_user_who_has_least) {
    Plan *plan = plan_new(4, 0);
    add(plan, "busy", "a", BUSY);
    EACH (owner, STRINGS("busy", "busy", "busy", "late", "late", "late")) {
        add_waiter(plan, *owner);
    }
    CHECK_TEXT(verdicts(plan), "- a - - a a -");
}

TEST(plan, keeps_a_tenth_of_the_room_from_any_one_user) {
    Plan *plan = plan_new(20, 20);
    for (int i = 0; i < 36; i++) {
        add(plan, "busy", i % 2 ? "a" : "b", BUSY);
    }
    add_waiter(plan, "busy");
    add_waiter(plan, "other");
    CHECK(slice_ends_with(slice_of(verdicts(plan)), S("- - a")));
}

TEST(plan, evicts_the_longest_idle_and_no_more_than_it_must) {
    Plan *plan = plan_new(3, 2);
    add(plan, "ann", "a", BUSY)->leaving = true;
    add(plan, "ann", "a", MINUTE_MS);
    add(plan, "ann", "a", BUSY);
    add(plan, "ann", "b", 2 * MINUTE_MS);
    add(plan, "ann", "b", 3 * MINUTE_MS)->direct_use_ms = NOW_MS;
    add_waiter(plan, "bob");
    add_waiter(plan, "bob");
    CHECK_TEXT(verdicts(plan), "- - - capacity - - -");
}

TEST(plan, a_user_at_their_quota_gives_up_a_sandbox_of_their_own) {
    Plan *plan = plan_new(9, 9);
    plan->user_max = 1;
    add(plan, "bob", "a", 2 * MINUTE_MS);
    add(plan, "ann", "a", MINUTE_MS);
    add_waiter(plan, "ann");
    CHECK_TEXT(verdicts(plan), "- quota -");
}

TEST(plan, tends_the_idle_the_unsaved_the_drained_and_the_dying) {
    Plan *plan = plan_new(9, 9);
    plan->hosts.items[1].draining = true;
    add(plan, "ann", "a", IDLE_MS - 1);
    add(plan, "ann", "a", IDLE_MS);
    add(plan, "ann", "a", CHECKPOINT_AFTER_MS)->unsaved = true;
    add(plan, "ann", "a", BUSY)->ends_ms = NOW_MS + MINUTE_MS;
    add(plan, "ann", "b", 0);
    add(plan, "ann", "b", BUSY);
    add_waiter(plan, "ann")->home = "b";
    CHECK_TEXT(verdicts(plan), "- idle save lifetime drain - a");
}

TEST(plan, files_that_only_one_driver_has_wait_for_it_until_it_is_given_up) {
    Plan *plan = plan_new(0, 9);
    EACH (home, STRINGS("a", "away", "away")) {
        Reservation *reservation = add_waiter(plan, "ann");
        reservation->home = *home;
        reservation->pinned = true;
        reservation->driver_lost = plan->tenants.count != 2;
    }
    CHECK_TEXT(verdicts(plan), "- away b");
}

TEST(plan, a_snapshot_goes_only_to_its_own_provider_and_a_failing_driver_gets_nothing) {
    Plan *plan = plan_new(9, 1);
    plan->hosts.items[0] = (Host){"a", "vercel", 9, .fault = "HTTP 500"};
    add_waiter(plan, "ann");
    add_waiter(plan, "ann")->provider = "vercel";
    add_waiter(plan, "ann")->provider = "local";
    *add_waiter(plan, "ann") = (Reservation){.provider = "other", .asked_ms = NOW_MS - MINUTE_MS};
    CHECK_TEXT(verdicts(plan), "b refused - refused");
    CHECK_HAS(plan->tenants.items[1].why, "HTTP 500");
}

TEST(plan, a_driver_that_fails_of_an_outage_is_waited_for) {
    Plan *plan = plan_new(9, 1);
    plan->hosts.items[0] = (Host){"a", "vercel", 9, .fault = "HTTP 500", .outage = true};
    add_waiter(plan, "ann")->provider = "vercel";
    plan_make(plan);
    CHECK_INT(plan->tenants.items[0].verdict, VERDICT_DEFER);
}
