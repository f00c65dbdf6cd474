/*
 * What every fuzz target is written with. All are in one program, which `tests/run fuzz` drives.
 *
 * A target runs on a fiber, so its stack is as small as a service's. It states what must hold with
 * REQUIRE, and may leave nothing open or allocated.
 */
#pragma once

#include "common/base/arena.h"
#include "common/io/socket.h"

/* The block that follows calls `seed` for each input to begin from. */
#define FUZZ_SEEDS(name) static void name##_seeds(void)
/* The block that follows tries `input`. */
#define FUZZ_TARGET(name)                                            \
    static void name##_body(Slice input);                            \
    __attribute__((constructor)) static void name##_register(void) { \
        fuzz_register(#name, name##_seeds, name##_body);             \
    }                                                                \
    static void name##_body(Slice input)

/* Both last as long as one input. */
extern Arena *const scratch;
extern Error *const problem;

/* Between the parts of an input that has several, such as a request and its reply. */
#define NEXT_PART "\n~~\n"

void seed(Slice input);
/* With double quotes for its single ones. */
void seed_quoted(const char *input);

/* The next three return copies with nothing after them, so that reading past the end shows. */
Slice exact(Slice bytes);
Slice take_part(Slice *input);
/* The input decides where it is cut, so a finding repeats. */
Slice take_piece(Slice *rest);
/* A number below `bound`, from the first byte. */
size_t take_choice(Slice *input, size_t bound);

/* The far end of a socket. It has said all that it has to say, and listens until the end. */
typedef struct {
    Socket *socket;
    Buf heard;
    FiberGroup listener;
} Peer;

/* Takes `fd`, a SOCK_SEQPACKET socket, so that each piece arrives in a read of its own. */
void peer_start(Peer *peer, int fd, Slice says, bool in_pieces);
/* Returns the near end. */
Socket *peer_connect(Peer *peer, Slice says, bool in_pieces);
/* Waits for the near end to be closed, and returns what came from it. */
Slice peer_finish(Peer *peer);

void fuzz_register(const char *name, void (*seeds)(void), void (*body)(Slice input));
