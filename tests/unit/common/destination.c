/* The addresses here are only text: nothing is dialled but the test's own listener. */
#include "common/http/client.h"
#include "common/http/guard.h"
#include "tests/unit/common/echo_server.h"

static const char *verdict(const char *list, const char *host, const char *ip_text, int64_t port) {
    Destinations allowed;
    Ip ip;
    CHECK(destinations_parse(slice_of(list), scratch, &allowed, problem));
    CHECK(ip_parse(slice_of(ip_text), &ip));
    return destination_check(allowed, (Address){host, port}, ip, problem) ? "allowed" : ip_kind(ip);
}

TEST(destination, only_public_addresses_pass_in_any_form) {
    static const char *const CASES[][2] = {
        {"allowed", "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 "
                    "172.32.0.0 198.20.0.0 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 "
                    "2001:200::1 [2a00::1]"},
        {"loopback", "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 ::ffff:7f00:1 64:ff9b::7f00:1"},
        {"private", "10.0.0.0 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fc00::1 fdff::1 "
                    "::ffff:10.0.0.1 64:ff9b::a00:1"},
        {"link-local", "169.254.0.1 169.254.255.255 ::ffff:169.254.0.1 fe80::1 febf::1"},
        {"multicast", "224.0.0.1 ff02::1"},
        {"reserved", "0.0.0.0 0.1.2.3 255.255.255.255 198.19.0.1 192.0.0.8 :: ::127.0.0.1 "
                     "::ffff:0:127.0.0.1 2002:7f00:1:: 2001::1 2001:db8::1 fec0::1 64:ff9b:1::1"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Slice list = slice_of(CASES[i][1]);
        for (Slice item; (item = next_listed(&list)).len;) {
            const char *ip = arena_text(scratch, item);
            CHECK_TEXT(arena_printf(scratch, "%s %s", ip, verdict("", "a.test", ip, 443)),
                       arena_printf(scratch, "%s %s", ip, CASES[i][0]));
        }
    }
}

TEST(destination, the_operator_lists_names_ranges_and_ports) {
    const char *list =
        "Git.Corp., *.lab:8443\r\n10.1.0.0/17 192.168.0.9:22,,[fd00::1]:80 fd01::/16:81";
    CHECK_TEXT(verdict(list, "git.corp", "10.9.9.9", 1), "allowed");
    CHECK_TEXT(verdict(list, "xgit.corp", "10.9.9.9", 1), "private");
    CHECK_TEXT(verdict(list, "a.b.lab", "10.9.9.9", 8443), "allowed");
    CHECK_TEXT(verdict(list, "a.lab", "10.9.9.9", 443), "private");
    CHECK_TEXT(verdict(list, "lab", "10.9.9.9", 8443), "private");
    CHECK_TEXT(verdict(list, "a.test", "::ffff:10.1.127.255", 1), "allowed");
    CHECK_TEXT(verdict(list, "a.test", "10.1.128.0", 1), "private");
    CHECK_TEXT(verdict(list, "a.test", "192.168.0.9", 22), "allowed");
    CHECK_TEXT(verdict(list, "a.test", "192.168.0.9", 23), "private");
    CHECK_TEXT(verdict(list, "a.test", "fd00::1", 80), "allowed");
    CHECK_TEXT(verdict(list, "a.test", "fd01:5::1", 81), "allowed");
    CHECK_TEXT(verdict(list, "a.test", "fd01:5::1", 80), "private");
    CHECK_TEXT(verdict("0.0.0.0/0", "a.test", "::1", 80), "loopback");
    EACH (bad, STRINGS("10.0.0.0/33", "http://a.test", "a.test:0", "a..test", "*", "a.test:x")) {
        CHECK_FAILS(destinations_parse(slice_of(*bad), scratch, &(Destinations){0}, problem),
                    ERR_INVALID, *bad);
    }
}

static bool call_guarded(const Echo *echo, const char *host, const char *allowed) {
    SCOPED(NetGuard) guard = {0};
    CHECK(guard_open(&guard, allowed, "*.pinned.test=127.0.0.1", problem));
    OWNED(HttpClient) client = http_client_new();
    SCOPED(HttpReply) reply = {0};
    const char *url = arena_printf(scratch, "http://%s:%ld/x", host, echo->address.port);
    return http_call(client, &(HttpCall){.url = url, .timeout_ms = MINUTE_MS, .guard = &guard},
                     &reply, problem) &&
           slice_contains(buf_slice(&reply.body), S("GET /x"));
}

TEST(destination, a_guarded_call_is_checked_once_its_name_is_resolved) {
    setenv("no_proxy", "*", true);
    SCOPED(Echo) echo = echo_start();
    EACH (host, STRINGS("localhost", "127.0.0.1", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]",
                        "A.pinned.test.")) {
        CHECK_FAILS(call_guarded(&echo, *host, "127.0.0.1:1"), ERR_PRIVATE_ADDRESS, "loopback");
        CHECK(call_guarded(&echo, *host, "127.0.0.1"));
    }
}
