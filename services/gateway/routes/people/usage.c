/* What model calls have used, and how much each user may use. */
#include "services/gateway/store/usage.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/handlers.h"

#define DEFAULT_DAYS 30
#define DAYS_MAX 3660
#define MICROS_IN_DOLLAR 1000000
#define DOLLARS_MAX 1000000000
#define COUNT_MAX ((int64_t)1 << 53)

static bool read_word(Call *call, const char *name, const char **out) {
    Slice word = http_query(call->http, name);
    if (word.len > ID_MAX_BYTES || !slice_is_word(word, "_-")) {
        return refuse(call->ctx, name, "must be a word or an id");
    }
    *out = word.len ? arena_text(call->arena, word) : *out;
    return true;
}

static bool may_see(Call *call, const char *user) {
    if (!caller_list_filter(call->caller) || text_equal(user, call->caller->user)) {
        return true;
    }

    return fail(call->err, ERR_FORBIDDEN, "only an admin sees what others use");
}

bool get_usage(Call *call) {
    UsageQuery query = {"day", caller_list_filter(call->caller), .days = DEFAULT_DAYS};
    ListPage page = {0};
    if (!read_word(call, "by", &query.by) || !read_word(call, "user", &query.user) ||
        !read_word(call, "session", &query.session) || !may_see(call, query.user) ||
        !query_int(call, "days", (Range){1, DAYS_MAX}, &query.days) || !query_page(call, &page)) {
        return false;
    }
    if (!strings_have(STRINGS("session", "user", "model", "day"), query.by)) {
        return refuse(call->ctx, "by", "must be session, user, model or day");
    }
    query.skip = page.cursor;
    query.limit = page.limit + 1;
    json_t *sums = usage_select(call->db, &query);
    if (!sums) {
        return false;
    }
    bool more = json_array_remove(sums, (size_t)page.limit) == 0;
    page.next_cursor = more ? page.cursor + page.limit : 0;
    return respond_page(call, "usage", sums, &page);
}

bool get_user_budget(Call *call) {
    return may_see(call, call->id) &&
           respond_json(call, 200, user_budget_select(call->db, call->id));
}

static bool read_cost(Call *call, int64_t *micros) {
    const json_t *given = field_at(call->body, "cost_usd");
    double dollars = json_number_value(given);
    if (!given) {
        return true;
    }
    if (!json_is_number(given) || dollars < 0 || dollars > DOLLARS_MAX) {
        return refuse(call->ctx, "cost_usd", "must be a number from 0 to %d", DOLLARS_MAX);
    }
    *micros = (int64_t)(dollars * MICROS_IN_DOLLAR * 2 + 1) / 2; /* This rounds to the nearest. */
    return true;
}

bool put_user_budget(Call *call) {
    UserBudget budget = {"", NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT};
    Range counts = {0, COUNT_MAX};
    if (!field_string(call->body, "period", true, ID_MAX_BYTES, &budget.period) ||
        !field_int(call->body, "steps", counts, &budget.steps) ||
        !field_int(call->body, "tokens", counts, &budget.tokens) ||
        !field_int(call->body, "seconds", counts, &budget.seconds) ||
        !read_cost(call, &budget.cost_micros)) {
        return false;
    }
    if (!strings_have(STRINGS("day", "month"), budget.period)) {
        return refuse(call->ctx, "period", "must be day or month");
    }
    return call_audit(call, "user.budget_set",
                      json_pack("{so sO}", "user_id", json_text(slice_of(call->id)), "budget",
                                call->body.json)) &&
           user_budget_set(call->db, call->id, &budget) && get_user_budget(call);
}
