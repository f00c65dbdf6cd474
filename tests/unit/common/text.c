/* Slices, buffers, arenas, UTF-8 and errors. */
#include "common/base/utf8.h"
#include "tests/unit/support/check.h"

#define BAD UTF8_REPLACEMENT
#define EURO "\xE2\x82\xAC"

TEST(slice, numbers_are_whole_and_in_range) {
    int64_t number = 0;
    CHECK(slice_to_int(S("9223372036854775807"), &number) && number == INT64_MAX);
    CHECK(slice_to_int(S("-12"), &number) && number == -12);
    const char *refused[] = {"", "-", "+1", " 1", "1x", "1.0", "9223372036854775808"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        CHECK(!slice_to_int(slice_of(refused[i]), &number) && number == -12);
    }
}

TEST(slice, numbers_print_as_printf_does) {
    const int64_t numbers[] = {0, 7, -1, 10, -1090, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        CHECK_TEXT(SLICE_INT(numbers[i]).data, arena_printf(scratch, "%ld", numbers[i]));
    }
}

TEST(buf, prints_at_any_length) {
    for (size_t len = 0; len < 300; len++) {
        CHECK_TEXT(arena_printf(scratch, "%s", repeated("x", len)), repeated("x", len));
    }
}

TEST(arena, pieces_are_zeroed_aligned_and_apart) {
    SCOPED(Arena) arena = {0};
    SCOPED(Arena) other = {0};
    Slice pieces[200];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        size_t size = pick(&seed, pick(&seed, 4) ? 40 : 3000);
        char *piece = arena_alloc(pick(&seed, 2) ? &arena : &other, size);
        CHECK((uintptr_t)piece % _Alignof(max_align_t) == 0);
        for (size_t at = 0; at < size; at++) {
            CHECK_INT(piece[at], 0);
            piece[at] = (char)i;
        }
        pieces[i] = (Slice){piece, size};
        if (i % 30 == 0) {
            arena_absorb(&arena, &other);
            arena_free(&other);
        }
    }
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        for (size_t at = 0; at < pieces[i].len; at++) {
            CHECK_INT(pieces[i].data[at], (char)i);
        }
    }
}

TEST(buf, an_overflow_is_sticky_until_cleared) {
    SCOPED(Buf) buf = {.limit = 4};
    buf_add_text(&buf, "abc");
    buf_printf(&buf, "%d", 10);
    buf_add_byte(&buf, 'd');
    CHECK(buf.overflowed);
    CHECK_TEXT(buf_text(&buf), "abc");
    buf_set(&buf, S("wxyz"));
    buf_consume(&buf, 1);
    CHECK(!buf.overflowed);
    CHECK_TEXT(buf_text(&buf), "xyz");
    CHECK(!buf_reserve(&buf, SIZE_MAX));
}

TEST(utf8, repair_replaces_each_byte_that_is_not_well_formed) {
    const char *cases[][2] = {
        {"a" EURO "\xF4\x8F\xBF\xBF", "a" EURO "\xF4\x8F\xBF\xBF"},
        {"\x80z", BAD "z"},
        {"\xC0\xAF", BAD BAD},
        {"\xE0\x9F\xBF", BAD BAD BAD},
        {"\xED\xA0\x80", BAD BAD BAD},
        {"\xF4\x90\x80\x80", BAD BAD BAD BAD},
        {"z\xE2\x82", "z" BAD BAD},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(Buf) text = {0};
        utf8_repair(&text, slice_of(cases[i][0]));
        CHECK_TEXT(text, cases[i][1]);
        CHECK_INT(utf8_valid(slice_of(cases[i][0])), i == 0);
    }
}

TEST(utf8, cuts_never_split_a_character) {
    Slice text = S("a" EURO "\xF0\x9F\x98\x80\xC3\xA9z");
    for (size_t count = 0; count <= text.len; count++) {
        Slice parts[] = {utf8_head(text, count), utf8_tail(text, count)};
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            CHECK(utf8_valid(parts[i]) && parts[i].len <= count && parts[i].len + 3 >= count);
        }
    }
}

TEST(utf8, printable_text_cannot_steer_a_terminal) {
    SCOPED(Buf) text = {0};
    utf8_printable(&text, S("\x1b[2J\xC2\x9B\r\n\t\r\0\x7f" EURO));
    CHECK_TEXT(text, "^[[2J" BAD "\n\t^M^@^?" EURO);
}

TEST(error, gathers_context_and_stays_valid_when_cut) {
    error_set(problem, ERR_INVALID, true, "inner");
    error_set(problem, problem->code, true, "(%s)", problem->message);
    error_prefix(problem, "outer %d", 1);
    CHECK_TEXT(problem->message, "outer 1: (inner)");
    CHECK(error_is(problem, ERR_INVALID) && problem->transient);
    error_prefix(problem, "\xff%s", repeated(EURO, ERROR_MESSAGE_BYTES));
    CHECK(utf8_valid(slice_of(problem->message)));
}
