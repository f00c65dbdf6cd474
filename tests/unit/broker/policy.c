#include "proto/session/state.h"
#include "tests/unit/support/check.h"

static const NetworkPolicy RESTRICTED = {NETWORK_RESTRICTED};

static bool allows(NetworkPolicy policy, NetworkPolicy fallback, const char *host, int64_t port) {
    NetworkPolicy resolved = network_policy_resolve(&policy, &fallback);
    return network_policy_allows(&resolved, (Address){host, port});
}

Test(network_policy, a_session_from_before_restricted_stays_public_but_its_copies_close) {
    SCOPED(Arena) arena = {0};
    SessionState stored = {.turn_count = 1};
    SessionState copy = {.network.closes = true};
    session_take_files(&copy, &stored, &arena);
    cr_expect(!allows(copy.network, RESTRICTED, "a.test", 443));
    network_policy_close(&stored.network);
    cr_expect(allows(stored.network, RESTRICTED, "a.test", 443));
}

Test(network_policy, what_was_allowed_under_restricted_widens_no_other_policy) {
    NetworkPolicy policy = {NETWORK_DEFAULT,
                            STRINGS("own.test"),
                            .closes = true,
                            .closed = true,
                            .reached = STRINGS("reached.test:443"),
                            .ruled = STRINGS("*.ruled.test")};
    EACH (host, STRINGS("own.test", "reached.test", "a.ruled.test")) {
        cr_expect(allows(policy, RESTRICTED, *host, 443));
        cr_expect(!allows(policy, (NetworkPolicy){NETWORK_NONE}, *host, 443));
        cr_expect(
            !allows(policy, (NetworkPolicy){NETWORK_ALLOWLIST, STRINGS("b.test")}, *host, 443));
    }
    cr_expect(!allows(policy, RESTRICTED, "reached.test", 22));
    cr_expect(allows(policy, (NetworkPolicy){NETWORK_PUBLIC}, "b.test", 22));
    policy.mode = NETWORK_ALLOWLIST;
    cr_expect(allows(policy, RESTRICTED, "own.test", 443));
    cr_expect(!allows(policy, RESTRICTED, "reached.test", 443));
    cr_expect(!allows(policy, RESTRICTED, "a.ruled.test", 443));
}
