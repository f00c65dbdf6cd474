/* What model calls have used, and how much each user may use. */
#include "services/gateway/store/usage.h"
#include "services/gateway/routes/routes.h"

#define DEFAULT_DAYS 30
#define DAYS_MAX 3660
#define MICROS_IN_DOLLAR 1000000
#define DOLLARS_MAX 1000000000
#define COUNT_MAX ((int64_t)1 << 53)

static bool read_word(Call *call, const char *name, const char **out) {
    Slice word = http_query(call->http, name);
    if (word.len > ID_MAX_BYTES || !slice_is_word(word, "_-")) {
        fail(&call->err, ERR_INVALID, "must be a word or an id");
        return call_refuse(call, name);
    }
    *out = word.len ? arena_text(call->arena, word) : *out;
    return true;
}

static bool may_see(Call *call, const char *user) {
    if (!caller_list_filter(&call->caller) || text_equal(user, call->caller.user)) {
        return true;
    }
    call->status = 403;
    return fail(&call->err, ERR_FORBIDDEN, "only an admin sees what others use");
}

bool get_usage(Call *call) {
    UsageQuery query = {"day", caller_list_filter(&call->caller), .days = DEFAULT_DAYS};
    Page page = {0};
    if (!read_word(call, "by", &query.by) || !read_word(call, "user", &query.user) ||
        !read_word(call, "session", &query.session) || !may_see(call, query.user) ||
        !call_query_int(call, "days", (Range){1, DAYS_MAX}, &query.days) ||
        !call_page(call, &page)) {
        return false;
    }
    if (!strings_have(STRINGS("session", "user", "model", "day"), query.by)) {
        fail(&call->err, ERR_INVALID, "must be session, user, model or day");
        return call_refuse(call, "by");
    }
    query.skip = page.cursor;
    query.limit = page.limit + 1;
    json_t *sums = usage_select(call->gateway->database, &query, &call->err);
    if (!sums) {
        return false;
    }
    bool more = json_array_remove(sums, (size_t)page.limit) == 0;
    call_respond_page(call, "usage", sums, more ? page.cursor + page.limit : 0);
    return true;
}

bool get_user_budget(Call *call) {
    json_t *budget = may_see(call, call->id)
                         ? user_budget_select(call->gateway->database, call->id, &call->err)
                         : NULL;
    if (budget) {
        http_respond_json(call->http, 200, budget);
    }
    return budget != NULL;
}

static bool read_cost(Call *call, int64_t *micros) {
    const json_t *given = json_at(call->body, "cost_usd");
    double dollars = json_number_value(given);
    if (!given || json_is_null(given)) {
        return true;
    }
    if (!json_is_number(given) || dollars < 0 || dollars > DOLLARS_MAX) {
        fail(&call->err, ERR_INVALID, "must be a number from 0 to %d", DOLLARS_MAX);
        return call_refuse(call, "cost_usd");
    }
    *micros = (int64_t)(dollars * MICROS_IN_DOLLAR * 2 + 1) / 2; /* to the nearest */
    return true;
}

bool put_user_budget(Call *call) {
    UserBudget budget = {"", NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT};
    Range counts = {0, COUNT_MAX};
    if (!call_string(call, "period", true, ID_MAX_BYTES, &budget.period) ||
        !call_int(call, "steps", counts, &budget.steps) ||
        !call_int(call, "tokens", counts, &budget.tokens) ||
        !call_int(call, "seconds", counts, &budget.seconds) ||
        !read_cost(call, &budget.cost_micros)) {
        return false;
    }
    if (!strings_have(STRINGS("day", "month"), budget.period)) {
        fail(&call->err, ERR_INVALID, "must be day or month");
        return call_refuse(call, "period");
    }
    return call_audit(call, "user.budget_set",
                      json_pack("{so sO}", "user_id", json_text(slice_of(call->id)), "budget",
                                call->body)) &&
           user_budget_set(call->gateway->database, call->id, &budget, &call->err) &&
           get_user_budget(call);
}
