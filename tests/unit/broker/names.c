#include "services/guest/network/names.h"
#include "tests/unit/support/check.h"

#include <arpa/inet.h>
#include <resolv.h>

/* The address in the reply, or 0. */
static uint32_t ask(Names *names, const char *name, int type) {
    unsigned char query[NS_PACKETSZ];
    int len = res_mkquery(ns_o_query, name, ns_c_in, type, NULL, 0, NULL, query, sizeof query);
    SCOPED(Buf) reply = {0};
    for (size_t cut = 0; cut < (size_t)len; cut++) {
        CHECK(!names_answer(names, arena_copy(scratch, (Slice){(char *)query, cut}), &reply));
    }
    CHECK(names_answer(names, (Slice){(char *)query, (size_t)len}, &reply));
    uint32_t address = 0;
    memcpy(&address, reply.data + reply.len - sizeof address, sizeof address);
    return reply.len > (size_t)len ? ntohl(address) : 0;
}

TEST(names, each_gets_an_address_that_leads_back_to_it) {
    SCOPED(Names) names = {0};
    uint32_t first = ask(&names, "A.test", ns_t_a);
    for (int i = 0; i < 300; i++) {
        const char *name = arena_printf(scratch, "n%d.test", i);
        CHECK_TEXT(names_host(&names, ask(&names, name, ns_t_a), scratch), name);
    }
    CHECK_INT(ask(&names, "a.TEST", ns_t_a), first);
    CHECK_TEXT(names_host(&names, first, scratch), "a.test");
    CHECK_INT(ask(&names, "app.localhost", ns_t_a), INADDR_LOOPBACK);
    CHECK_INT(ask(&names, "a.test", ns_t_aaaa), 0);
    CHECK_INT(ask(&names, "a b.test", ns_t_a), 0);
    CHECK_TEXT(names_host(&names, 0xc613ffff, scratch), "198.19.255.255");
}
