#include "tests/fuzz/fuzz.h"

#include "common/base/log.h"
#include "common/base/utf8.h"
#include "common/io/file.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define TARGETS_MAX 32
/* Each takes room in the socket's buffer, whatever its size. */
#define PACKETS_MAX 24

typedef struct {
    const char *name;
    void (*seeds)(void);
    void (*body)(Slice input);
} Target;

static struct {
    Target targets[TARGETS_MAX];
    size_t target_count;
    const Target *chosen;
    const char *corpus;
    int seed_count;
    uint64_t cuts;
    Arena arena;
    Error error;
} fuzz;

Arena *const scratch = &fuzz.arena;
Error *const problem = &fuzz.error;

void fuzz_register(const char *name, void (*seeds)(void), void (*body)(Slice input)) {
    REQUIRE(fuzz.target_count < TARGETS_MAX);
    fuzz.targets[fuzz.target_count++] = (Target){name, seeds, body};
}

void seed(Slice input) {
    const char *path = arena_printf(scratch, "%s/seed-%d", fuzz.corpus, ++fuzz.seed_count);
    REQUIRE(file_replace(path, input, 0600, FILE_SURVIVES_CRASH, problem));
}

void seed_quoted(const char *input) {
    Slice copy = arena_copy(scratch, slice_of(input));
    for (char *at = (char *)copy.data; (at = strchr(at, '\''));) {
        *at = '"';
    }
    seed(copy);
}

Slice exact(Slice bytes) {
    char *copy = arena_alloc(scratch, bytes.len);
    memcpy(copy, bytes.len ? bytes.data : "", bytes.len);
    return (Slice){copy, bytes.len};
}

Slice take_part(Slice *input) {
    Slice part = slice_head(*input, slice_find(*input, S(NEXT_PART)));
    *input = slice_skip(*input, part.len + strlen(NEXT_PART));
    return exact(part);
}

static size_t pick(size_t bound) {
    fuzz.cuts = fuzz.cuts * 6364136223846793005ULL + 1442695040888963407ULL;
    return (size_t)(fuzz.cuts >> 33) % bound;
}

Slice take_piece(Slice *rest) {
    Slice piece = slice_head(*rest, 1 + pick(pick(2) ? 3 : 8 + rest->len / 4));
    *rest = slice_skip(*rest, piece.len);
    return exact(piece);
}

size_t take_choice(Slice *input, size_t bound) {
    size_t choice = input->len ? (unsigned char)input->data[0] % bound : 0;
    *input = slice_skip(*input, 1);
    return choice;
}

static void listen_to_the_end(void *arg) {
    Peer *peer = arg;
    while (socket_read(peer->socket, &peer->heard, NO_DEADLINE, IGNORE_ERROR)) {
    }
}

void peer_start(Peer *peer, int fd, Slice says, bool in_pieces) {
    for (int left = in_pieces ? PACKETS_MAX : 1; says.len; left--) {
        Slice piece = left > 1 ? take_piece(&says) : says;
        says.len = left > 1 ? says.len : 0;
        REQUIRE(write(fd, piece.data, piece.len) == (ssize_t)piece.len);
    }
    shutdown(fd, SHUT_WR);
    *peer = (Peer){socket_adopt(fd)};
    group_spawn(&peer->listener, listen_to_the_end, peer);
}

Socket *peer_connect(Peer *peer, Slice says, bool in_pieces) {
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    peer_start(peer, ends[1], says, in_pieces);
    return socket_adopt(ends[0]);
}

Slice peer_finish(Peer *peer) {
    group_join(&peer->listener, NO_DEADLINE);
    socket_close(peer->socket);
    SCOPED(Buf) heard = peer->heard;
    *peer = (Peer){0};
    return arena_copy(scratch, buf_slice(&heard));
}

static int write_seeds(void *arg) {
    fuzz.chosen->seeds();
    arena_free(scratch);
    return 0;
}

/* FUZZ_TARGET names the target, and its seeds go to FUZZ_CORPUS. Without one, all are listed. */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    for (size_t i = 0; i < fuzz.target_count; i++) {
        if (text_equal(fuzz.targets[i].name, getenv("FUZZ_TARGET"))) {
            fuzz.chosen = &fuzz.targets[i];
        }
    }
    if (!fuzz.chosen) {
        for (size_t i = 0; i < fuzz.target_count; i++) {
            puts(fuzz.targets[i].name);
        }
        exit(text_empty(getenv("FUZZ_TARGET")) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    log_setup("fuzz", "error");
    fuzz.corpus = getenv("FUZZ_CORPUS");
    return fuzz.corpus ? fiber_run(write_seeds, NULL) : 0;
}

static int try_input(void *input) {
    fuzz.chosen->body(*(Slice *)input);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz.cuts = size ? size * 256 + data[size - 1] : 0;
    *problem = (Error){0};
    fiber_run(try_input, &(Slice){(const char *)data, size});
    REQUIRE(utf8_valid(slice_of(problem->message)));
    arena_free(scratch);
    return 0;
}
