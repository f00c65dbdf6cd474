#include "tests/unit/support/check.h"

#include "common/base/utf8.h"
#include "common/io/fiber.h"
#include "common/io/file.h"

#include <fcntl.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/lsan_interface.h>
#define HAS_LEAKED() __lsan_do_recoverable_leak_check()
#else
#define HAS_LEAKED() false
#endif

/* Only so that a test which hangs ends the run. */
#define TEST_MAX_SECONDS 120
#define SHOWN_MAX_BYTES 2000

static struct {
    void (*body)(void);
    Arena arena;
    Error error;
    json_t *references;
    const char *folder;
} test;

Arena *const scratch = &test.arena;
Error *const problem = &test.error;

static int run_body(void *arg) {
    test.body();
    CHECK(!test.folder || path_remove(test.folder, problem));
    return 0;
}

static int do_nothing(void *arg) {
    return 0;
}

/* ASan warns of makecontext at a process's first switch, which would be once for each test. */
static void spend_context_warning(void) {
    SCOPED(Fd) saved = dup(STDERR_FILENO);
    SCOPED(Fd) nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDERR_FILENO);
    fiber_run(do_nothing, NULL);
    dup2(saved, STDERR_FILENO);
}

void test_run(void (*body)(void)) {
    alarm(TEST_MAX_SECONDS);
    spend_context_warning();
    test.body = body;
    test.references = json_array();
    fiber_run(run_body, NULL);
    json_decref(STEAL(test.references));
    arena_free(scratch);
    cr_assert(!HAS_LEAKED(), "the test leaked memory");
}

Slice quoted(const char *text) {
    Slice copy = arena_copy(scratch, slice_of(text));
    for (char *at = (char *)copy.data; *at; at++) {
        if (*at == '\'') {
            *at = '"';
        }
    }
    return copy;
}

json_t *held(json_t *value) {
    json_array_append_new(test.references, value);
    return value;
}

json_t *json_of(Slice text) {
    json_t *value = held(json_parse(text, problem));
    if (!value) {
        check_failed(HERE, "the text", text, S("JSON"));
    }
    return value;
}

const char *repeated(const char *text, size_t times) {
    SCOPED(Buf) all = {0};
    for (size_t i = 0; i < times; i++) {
        buf_add_text(&all, text);
    }
    return arena_text(scratch, buf_slice(&all));
}

const char *test_folder(void) {
    if (!test.folder) {
        char name[] = "/tmp/outboard-unit-XXXXXX";
        CHECK(mkdtemp(name));
        test.folder = path_resolve(name, scratch, problem);
    }
    return test.folder;
}

const char *test_file(const char *name, Slice content) {
    const char *path = path_join(scratch, test_folder(), name);
    CHECK(file_replace(path, content, 0600, FILE_SURVIVES_CRASH, problem));
    return path;
}

size_t pick(uint64_t *seed, size_t bound) {
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (size_t)(*seed >> 33) % bound;
}

Slice slice_itself(Slice slice) {
    return slice;
}

Slice slice_in_buf(Buf buf) {
    return buf_slice(&buf);
}

static const char *shown(Slice bytes) {
    SCOPED(Buf) text = {0};
    utf8_printable(&text, slice_head(bytes, SHOWN_MAX_BYTES));
    return arena_text(scratch, buf_slice(&text));
}

void check_failed(const char *file, int line, const char *what, Slice actual, Slice expected) {
    cr_expect_fail("%s:%d: %s\n        is: %s\n  expected: %s\nlast error: %s", file, line, what,
                   shown(actual), shown(expected), problem->message);
    /* An assertion would jump off the fiber's stack, and ASan would bury the message in reports. */
    _exit(EXIT_FAILURE);
}

void check_int(const char *file, int line, const char *what, int64_t actual, int64_t expected) {
    if (actual != expected) {
        check_failed(file, line, what, SLICE_INT(actual), SLICE_INT(expected));
    }
}

void check_text(const char *file, int line, const char *what, Slice actual, Slice expected) {
    if (!slice_equal(actual, expected)) {
        check_failed(file, line, what, actual, expected);
    }
}

void check_has(const char *file, int line, const char *what, Slice actual, Slice part) {
    if (part.len && !slice_contains(actual, part)) {
        check_failed(file, line, what, actual,
                     slice_of(arena_printf(scratch, "...%.*s...", SLICE_ARG(part))));
    }
}

void check_json(const char *file, int line, const char *what, const json_t *actual,
                const char *expected) {
    if (!json_equal(actual, json_of(quoted(expected)))) {
        check_failed(file, line, what, actual ? json_dump_in(scratch, actual) : S("nothing"),
                     quoted(expected));
    }
}
