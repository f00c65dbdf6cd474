/*
 * What every unit test is written with.
 *
 * A TEST runs on a fiber, in a process of its own. It fails if it leaves a handle open or, under
 * the sanitizers, leaks: Criterion alone would report a leak at exit and still count a pass.
 */
#pragma once

#include "common/base/json.h"

#include <criterion/criterion.h>

#define TEST(suite, name)                    \
    static void suite##_##name##_body(void); \
    Test(suite, name) {                      \
        test_run(suite##_##name##_body);     \
    }                                        \
    static void suite##_##name##_body(void)

/* Both last as long as the test. */
extern Arena *const scratch;
extern Error *const problem;

#define CHECK(condition) \
    ((condition) ? (void)0 : check_failed(HERE, #condition, S("false"), S("true")))
#define CHECK_INT(actual, expected) check_int(HERE, #actual, (int64_t)(actual), (int64_t)(expected))
/* These take C strings, slices and buffers alike. */
#define CHECK_TEXT(actual, expected) check_text(HERE, #actual, BYTES(actual), BYTES(expected))
#define CHECK_HAS(actual, part) check_has(HERE, #actual, BYTES(actual), BYTES(part))
/* `expected` is JSON written with single quotes. */
#define CHECK_JSON(actual, expected) check_json(HERE, #actual, (actual), (expected))
/* `call` must have been given `problem`. */
#define CHECK_FAILS(call, error_code, words) \
    (CHECK(!(call)), CHECK_TEXT(problem->code, error_code), CHECK_HAS(problem->message, words))

/* `text` with double quotes for its single ones. */
Slice quoted(const char *text);
/* Hands a reference to the test, which drops it at its end. */
json_t *held(json_t *value);
/* Fails the test unless `text` is JSON. */
json_t *json_of(Slice text);
const char *repeated(const char *text, size_t times);
/* A folder that is removed at the test's end. */
const char *test_folder(void);
/* Returns the path of a new file in it. */
const char *test_file(const char *name, Slice content);
/* The next number below `bound` in the sequence that `*seed` stands for. */
size_t pick(uint64_t *seed, size_t bound);

#define HERE __FILE__, __LINE__
#define BYTES(value) \
    _Generic((value), Slice : slice_itself, Buf : slice_in_buf, default : slice_of)(value)

void test_run(void (*body)(void));
Slice slice_itself(Slice slice);
Slice slice_in_buf(Buf buf);
_Noreturn void check_failed(const char *file, int line, const char *what, Slice actual,
                            Slice expected);
void check_int(const char *file, int line, const char *what, int64_t actual, int64_t expected);
void check_text(const char *file, int line, const char *what, Slice actual, Slice expected);
void check_has(const char *file, int line, const char *what, Slice actual, Slice part);
void check_json(const char *file, int line, const char *what, const json_t *actual,
                const char *expected);
