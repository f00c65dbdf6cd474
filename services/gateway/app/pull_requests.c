#include "services/gateway/app/pull_requests.h"

#include "proto/messages/forge_runs.h"
#include "proto/messages/queries.h"
#include "proto/session/git_names.h"
#include "services/gateway/app/runs.h"
#include "services/shared/index.h"

#include <inttypes.h>

#define FRESH_MS (30 * SECOND_MS)
#define MERGED_FRESH_MS (10 * MINUTE_MS)
#define KEPT_MS DAY_MS
#define RECHECK_MS 100

static const WireField FIELDS[] = {
    FIELD("asked_ms", CachedPull, asked_ms),
    FIELD("error", CachedPull, error),
    FIELD("seen_ms", CachedPull, seen_ms),
    STRUCT_FIELD("state", CachedPull, state, WIRE_PULL_STATE),
};
static const WireType WIRE_CACHED = WIRE_TYPE(CachedPull, FIELDS);

static Slice key_of(ThreadRef pull, const char *suffix, Arena *arena) {
    return slice_of(arena_printf(arena, "outboard:pull:%s:%" PRId64 "%s",
                                 thread_index_key(pull, arena), pull.number, suffix));
}

static CachedPull load(Redis *redis, Slice key, Arena *arena) {
    const CachedPull *pull = redis_recall(redis, key, &WIRE_CACHED, arena);
    return pull ? *pull : (CachedPull){0};
}

static bool is_fresh(const CachedPull *pull, const Checkout *checkout) {
    int64_t age_ms = clock_now_ms() - pull->asked_ms;
    return pull->asked_ms >= max_int(checkout->pushed_ms, checkout->remote.pull_request_ms) &&
           age_ms < (pull->state.merged ? MERGED_FRESH_MS : FRESH_MS);
}

static void refresh(Gateway *gateway, const Checkout *checkout, Deadline deadline, Arena *arena,
                    CachedPull *pull) {
    Error err;
    PullLookup lookup = {checkout->repo, checkout->remote.pull_request_number, .with_checks = true};
    const PullState *state =
        query_ask(&gateway->queries, &QUERY_PULL, &lookup, deadline, arena, &err);
    /* A scheduler's clock may be ahead of ours, which must not make every look a fresh one. */
    pull->asked_ms =
        max_int(clock_now_ms(), max_int(checkout->pushed_ms, checkout->remote.pull_request_ms));
    pull->error = state ? "" : arena_text(arena, slice_of(err.code));
    if (state) {
        pull->seen_ms = clock_now_ms();
        pull->state = *state;
    }
}

CachedPull pull_cache_get(Gateway *gateway, const Checkout *checkout, Deadline deadline,
                          Arena *arena) {
    Redis *redis = gateway->queue->redis;
    ThreadRef thread =
        forge_thread(checkout->repo, checkout->remote.pull_request_number, gateway->settings);
    Slice key = key_of(thread, "", arena);
    Slice lock = key_of(thread, ":asking", arena);
    CachedPull pull = load(redis, key, arena);
    for (; !is_fresh(&pull, checkout); pull = load(redis, key, arena)) {
        int64_t left_ms = deadline_left_ms(deadline);
        OWNED(redisReply) taken =
            left_ms
                ? redis_call(redis,
                             SLICES(S("SET"), lock, S(""), S("NX"), S("PX"), SLICE_INT(left_ms)),
                             REDIS_CALL_MS, IGNORE_ERROR)
                : NULL;
        if (taken && taken->type == REDIS_REPLY_STATUS) {
            refresh(gateway, checkout, deadline, arena, &pull);
            redis_send(redis, SLICES(S("SET"), key, wire_encode_in(arena, &WIRE_CACHED, &pull),
                                     S("PX"), SLICE_INT(KEPT_MS)));
            redis_send(redis, SLICES(S("DEL"), lock));
            break;
        }
        if (!taken || !fiber_sleep(RECHECK_MS, IGNORE_ERROR)) {
            pull.error = ERR_UNAVAILABLE;
            break;
        }
    }
    return pull;
}

void pull_cache_forget(const Gateway *gateway, ThreadRef pull) {
    SCOPED(Arena) arena = {0};
    redis_send(gateway->queue->redis, SLICES(S("DEL"), key_of(pull, "", &arena)));
}

bool pull_request_revert(Context *ctx, const Creation *run, SessionOptions options, int64_t number,
                         const char **session) {
    const char *repo = options.checkouts.items->repo;
    if (!*repo || repo_is_local(repo)) {
        return refuse(ctx, "repo", *repo ? "must be on a forge" : "is required");
    }
    if (!number) {
        return refuse(ctx, "number", "is required");
    }
    options.publish = PUBLISH_MODE_PR;
    SessionPlan plan;
    const char *title = arena_printf(ctx->arena, "Revert #%" PRId64, number);
    return session_plan(ctx, &options, &plan) && session_store_for_run(ctx, run, &plan, session) &&
           run_start(ctx, run,
                     &(NewRun){*session, WORKFLOW_REVERT, &WIRE_REVERT_INPUT,
                               &(RevertInput){number}, title});
}
