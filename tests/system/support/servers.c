#include "tests/system/support/servers.h"

#include "common/io/file.h"
#include "common/io/net.h"

#include <unistd.h>

/* Below those that the kernel hands out, so that no connection takes one before its server. */
#define FIRST_PORT 10000
#define PORT_BLOCKS 600
#define PORTS_PER_BLOCK 32

int free_port(void) {
    static int used;
    while (used < PORTS_PER_BLOCK) {
        Address address = {"127.0.0.1",
                           FIRST_PORT + getpid() % PORT_BLOCKS * PORTS_PER_BLOCK + used++};
        SCOPED(Fd) holder = tcp_listen(&address, IGNORE_ERROR);
        if (holder >= 0) {
            return (int)address.port;
        }
    }
    cr_assert_fail("no port is free");
    return 0;
}

Ran outboard_try(const char *arguments, Strings env) {
    Strings argv = STRINGS(program("outboard"));
    for (Slice rest = slice_of(arguments); rest.len;) {
        strings_add(&test_arena, &argv, arena_text(&test_arena, slice_split(&rest, ' ')));
    }
    Background *cli = background_start(argv, stack_env(env));
    int status = background_stop(cli, 0);
    return (Ran){status, slurp(cli->log)};
}
