#include "common/base/cron.h"

#include <ctype.h>
#include <time.h>

#define MINUTES_A_DAY 1440
/* A 29 February falls on each day of the week within that. */
#define SEARCHED_DAYS (41L * 366)

typedef struct {
    const char *what;
    int64_t min;
    int64_t max;
    const char *names; /* The first one names `min`. */
} Field;

static const Field FIELDS[] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
    {"day of the week", 0, 7, "sun mon tue wed thu fri sat"},
};

static const char *const SHORTHANDS[][2] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

static bool has(uint64_t bits, int64_t value) {
    return bits >> value & 1;
}

static bool read_value(const Field *field, Slice text, int64_t *out) {
    *out = field->min;
    for (Slice names = slice_of(field->names); names.len; ++*out) {
        char name[] = {names.data[0], names.data[1], names.data[2], '\0'};
        if (slice_is_any_case(text, name)) {
            return true;
        }
        slice_split(&names, ' ');
    }
    return slice_to_int(text, out) && *out >= field->min && *out <= field->max;
}

static bool read_item(const Field *field, Slice item, uint64_t *bits) {
    bool stepped = slice_contains(item, S("/"));
    Slice upper = slice_split(&item, '/');
    bool ranged = slice_contains(upper, S("-"));
    int64_t from = field->min;
    int64_t to = field->max;
    int64_t step = 1;
    if ((stepped && !(slice_to_int(item, &step) && step > 0 && step <= field->max)) ||
        (!slice_is(upper, "*") && !(read_value(field, slice_split(&upper, '-'), &from) &&
                                    (!ranged || read_value(field, upper, &to))))) {
        return false;
    }
    to = ranged || stepped || slice_is(upper, "*") ? to : from;
    to = *field->names && to == 0 && from > 0 ? field->max : to; /* This reads sat-sun. */
    for (int64_t value = from; value <= to; value += step) {
        *bits |= UINT64_C(1) << (value & 63);
    }
    return from <= to;
}

static Slice take_word(Slice *text) {
    size_t length = 0;
    while (length < text->len && !isspace((unsigned char)text->data[length])) {
        length++;
    }
    Slice word = slice_head(*text, length);
    *text = slice_trim(slice_skip(*text, length));
    return word;
}

bool cron_parse(Slice text, Cron *out, Error *err) {
    text = slice_trim(text);
    for (size_t i = 0; i < COUNT_OF(SHORTHANDS); i++) {
        text = slice_is_any_case(text, SHORTHANDS[i][0]) ? slice_of(SHORTHANDS[i][1]) : text;
    }
    Slice words[COUNT_OF(FIELDS)];
    uint64_t bits[COUNT_OF(FIELDS)] = {0};
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        words[i] = take_word(&text);
    }
    if (text.len || !words[4].len) {
        return fail(
            err, ERR_INVALID,
            "must have five fields: minute, hour, day of the month, month, day of the week");
    }
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        EACH_PART (item, words[i], ',') {
            if (!read_item(&FIELDS[i], item, &bits[i])) {
                return fail(err, ERR_INVALID, "\"%.*s\" will not do for the %s, which is %d to %d",
                            SLICE_ARG(item), FIELDS[i].what, (int)FIELDS[i].min,
                            (int)FIELDS[i].max);
            }
        }
    }
    Cron cron = {bits[0],
                 bits[1],
                 bits[2],
                 bits[3],
                 bits[4] | bits[4] >> 7,
                 !slice_starts_with(words[2], S("*")) && !slice_starts_with(words[4], S("*"))};
    if (!cron_next(&cron, 0)) {
        return fail(err, ERR_INVALID, "names a day that does not exist");
    }
    *out = cron;
    return true;
}

static bool day_fits(const Cron *cron, int64_t day) {
    struct tm date;
    if (!gmtime_r(&(time_t){day * MINUTES_A_DAY * 60}, &date)) {
        return false;
    }
    bool of_month = has(cron->days, date.tm_mday);
    bool of_week = has(cron->weekdays, date.tm_wday);
    return has(cron->months, date.tm_mon + 1) &&
           (cron->either_day ? of_month || of_week : of_month && of_week);
}

int64_t cron_next(const Cron *cron, int64_t wall_s) {
    int64_t first = wall_s / 60 + 1;
    int64_t first_day = first / MINUTES_A_DAY;
    for (int64_t day = first_day; day < first_day + SEARCHED_DAYS; day++) {
        if (!day_fits(cron, day)) {
            continue;
        }
        for (int64_t at = max_int(first - day * MINUTES_A_DAY, 0); at < MINUTES_A_DAY; at++) {
            if (has(cron->hours, at / 60) && has(cron->minutes, at % 60)) {
                return (day * MINUTES_A_DAY + at) * 60;
            }
        }
    }
    return 0;
}

bool cron_is_hourly(const Cron *cron) {
    return cron->hours == (UINT64_C(1) << 24) - 1;
}
