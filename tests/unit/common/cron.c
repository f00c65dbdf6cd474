#include "common/base/cron.h"
#include "tests/unit/support/check.h"

#include <time.h>

/* The times that fit after noon on Friday 25 December 2026. */
static const char *next_three(const char *text) {
    Cron cron;
    cr_assert(cron_parse(slice_of(text), &cron, problem), "%s", problem->message);
    const char *all = "";
    time_t at = timegm(&(struct tm){.tm_year = 126, .tm_mon = 11, .tm_mday = 25, .tm_hour = 12});
    for (int i = 0; i < 3; i++) {
        char shown[32];
        at = cron_next(&cron, at);
        cr_assert(strftime(shown, sizeof shown, "%y-%m-%d %H:%M", gmtime_r(&at, &(struct tm){0})));
        all = arena_printf(scratch, "%s%s%s", all, i ? ", " : "", shown);
    }
    return all;
}

TEST(cron, finds_the_next_times) {
    static const char *const CASES[][2] = {
        {"*/25 * * * *", "26-12-25 12:25, 26-12-25 12:50, 26-12-25 13:00"},
        {" 0\t12  * * MON-Fri\r\n", "26-12-28 12:00, 26-12-29 12:00, 26-12-30 12:00"},
        {"5/20 9-17/4 * * *", "26-12-25 13:05, 26-12-25 13:25, 26-12-25 13:45"},
        {"0 0 * * sat-sun", "26-12-26 00:00, 26-12-27 00:00, 27-01-02 00:00"},
        {"0 0 1,30 * 7", "26-12-27 00:00, 26-12-30 00:00, 27-01-01 00:00"},
        {"0 0 29 feb *", "28-02-29 00:00, 32-02-29 00:00, 36-02-29 00:00"},
        {"@Monthly", "27-01-01 00:00, 27-02-01 00:00, 27-03-01 00:00"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        CHECK_TEXT(next_three(CASES[i][0]), CASES[i][1]);
    }
}

TEST(cron, says_what_is_wrong) {
    static const char *const CASES[][2] = {
        {"* * * *", "five fields"},
        {"0 0 12 * * *", "five fields"},
        {"60 * * * *", "minute, which is"},
        {"* 5-2 * * *", "\"5-2\""},
        {"*/0 * * * *", "\"*/0\""},
        {"1,,2 * * * *", "minute"},
        {"* * 0 * *", "day of the month"},
        {"* * * * 1-", "day of the week"},
        {"* 1-* * * *", "hour"},
        {"0 0 30 2 *", "does not exist"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        CHECK_FAILS(cron_parse(slice_of(CASES[i][0]), &(Cron){0}, problem), ERR_INVALID,
                    CASES[i][1]);
    }
}
