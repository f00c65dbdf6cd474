#include "services/guest/envoy/slot.h"

#include "proto/messages/envoy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <resolv.h>
#include <sys/file.h>
#include <unistd.h>

/* The provider stores what is printed, up to a limit that it does not state. */
#define PRINTED_MAX_BYTES (64 * KIB)

bool write_all(int fd, Slice bytes) {
    for (ssize_t count = 0; bytes.len; bytes = slice_skip(bytes, (size_t)count)) {
        if ((count = write(fd, bytes.data, bytes.len)) <= 0) {
            return false;
        }
    }
    return true;
}

const char *slot_path(Arena *arena, const char *slot, const char *part) {
    return arena_printf(arena, ENVOY_SLOTS "/%s.%s", slot, part);
}

bool slot_lock(const char *slot) {
    SCOPED(Arena) arena = {0};
    int fd = open(slot_path(&arena, slot, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return fd >= 0 && flock(fd, LOCK_EX) == 0;
}

/* A link is made with its content in one step, and even on a full disk. */
bool slot_claim(const char *slot, const char *as) {
    SCOPED(Arena) arena = {0};
    return symlink(as, slot_path(&arena, slot, "claim")) == 0;
}

bool slot_is_withdrawn(const char *slot) {
    SCOPED(Arena) arena = {0};
    char as[sizeof ENVOY_WITHDRAWN] = "";
    return readlink(slot_path(&arena, slot, "claim"), as, sizeof as - 1) > 0 &&
           text_equal(as, ENVOY_WITHDRAWN);
}

void slot_release(const char *slot) {
    SCOPED(Arena) arena = {0};
    EACH (part, STRINGS(SLOT_RESULT, SLOT_SPOOL, SLOT_CANCEL, "lock")) {
        unlink(slot_path(&arena, slot, *part));
    }
}

static void store(const char *slot, Slice line) {
    SCOPED(Arena) arena = {0};
    const char *draft = slot_path(&arena, slot, "draft");
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool stored = write_all(fd, line) && rename(draft, slot_path(&arena, slot, SLOT_RESULT)) == 0;
    close(fd);
    unlink(draft);
    if (!stored || line.len <= PRINTED_MAX_BYTES) {
        write_all(STDOUT_FILENO, line);
    }
}

static void add_kept(Buf *line, const Kept *kept) {
    buf_printf(line, " %" PRId64 " ", kept->total_bytes);
    add_base64(line, kept->head);
    buf_add_byte(line, ' ');
    add_base64(line, kept->tail);
}

void slot_finish(const char *slot, const CommandExit *exit) {
    SCOPED(Buf) line = {0};
    buf_printf(&line, ENVOY_EXIT " %s %" PRId64, exit->ending, exit->code);
    add_kept(&line, &exit->out);
    add_kept(&line, &exit->err);
    buf_add_byte(&line, '\n');
    store(slot, buf_slice(&line));
}

void slot_fail(const char *slot, const char *what) {
    const char *cause = strerrordesc_np(errno);
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) line = {0};
    buf_add(&line, S(ENVOY_FAILED " "));
    add_base64(&line, slice_of(arena_printf(&arena, "%s: %s", what, cause)));
    buf_add_byte(&line, '\n');
    store(slot, buf_slice(&line));
}

bool slot_report(const char *slot) {
    SCOPED(Arena) arena = {0};
    char *line = arena_alloc(&arena, PRINTED_MAX_BYTES + 1);
    int fd = open(slot_path(&arena, slot, SLOT_RESULT), O_RDONLY | O_CLOEXEC);
    ssize_t len = read(fd, line, PRINTED_MAX_BYTES + 1);
    close(fd);
    return len > PRINTED_MAX_BYTES ||
           (len > 0 && write_all(STDOUT_FILENO, (Slice){line, (size_t)len}));
}

void add_base64(Buf *out, Slice bytes) {
    size_t size = (bytes.len + 2) / 3 * 4 + 1;
    OWNED(char) text = mem_alloc(size);
    b64_ntop((const unsigned char *)bytes.data, bytes.len, text, size);
    buf_add_text(out, text);
}

void add_from_base64(Buf *out, Slice text) {
    SCOPED(Arena) arena = {0};
    char *bytes = arena_alloc(&arena, text.len + 1);
    int len = b64_pton(arena_text(&arena, text), (unsigned char *)bytes, text.len + 1);
    buf_add(out, (Slice){bytes, (size_t)max_int(len, 0)});
}
