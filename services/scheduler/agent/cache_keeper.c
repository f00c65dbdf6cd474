#include "services/scheduler/agent/cache_keeper.h"

#define TIMER "cache"
/* A refresh is due when this part of the cache's time is left. */
#define MARGIN_SHARE 10
#define MARGIN_MIN_MS 1000

static const WireField FIELDS[] = {
    FIELD("model", CacheKeeper, model),
    FIELD("effort", CacheKeeper, effort),
    FIELD("head", CacheKeeper, head),
    FIELD("lasts_ms", CacheKeeper, lasts_ms),
    FIELD("lapses_ms", CacheKeeper, lapses_ms),
    FIELD("refreshes_left", CacheKeeper, refreshes_left),
};
const WireType WIRE_CACHE_KEEPER = WIRE_TYPE(CacheKeeper, FIELDS);

static void await_lapse(Flow *flow, CacheKeeper *keeper, int64_t used_ms) {
    keeper->lapses_ms = used_ms + keeper->lasts_ms;
    if (keeper->refreshes_left > 0) {
        int64_t margin_ms = max_int(keeper->lasts_ms / MARGIN_SHARE, MARGIN_MIN_MS);
        flow_timer(flow, TIMER, max_int(keeper->lapses_ms - margin_ms - flow->now_ms, 0));
    }
}

void cache_keeper_start(Flow *flow, CacheKeeper *keeper, const ModelReply *reply, int64_t head) {
    if (reply->cache_refreshes > 0) {
        *keeper = (CacheKeeper){reply->model, reply->effort, head, reply->cache_ms,
                                .refreshes_left = reply->cache_refreshes};
        await_lapse(flow, keeper, reply->asked_ms);
    }
}

void cache_keeper_stop(CacheKeeper *keeper) {
    *keeper = (CacheKeeper){0};
}

bool cache_keeper_awaits(const Input *input) {
    return input->job == &JOB_MODEL_REFRESH ||
           (input->kind == INPUT_TIMER && text_equal(input->name, TIMER));
}

void cache_keeper_take(Flow *flow, CacheKeeper *keeper, ModelRequest request, const Input *input) {
    if (input->kind == INPUT_STEP) {
        keeper->refreshes_left = input->failure ? 0 : keeper->refreshes_left;
        return;
    }
    /* The timer stands still while a person is asked, and the cache does not. */
    if (keeper->refreshes_left == 0 || flow->now_ms >= keeper->lapses_ms) {
        return;
    }
    request.model = keeper->model;
    request.effort = keeper->effort;
    request.head = keeper->head;
    request.purpose = PURPOSE_CACHE;
    request.compacted = true;
    request.light = false;
    flow_step(flow, &JOB_MODEL_REFRESH, &request, (StepOptions){0});
    keeper->refreshes_left--;
    await_lapse(flow, keeper, flow->now_ms);
}
