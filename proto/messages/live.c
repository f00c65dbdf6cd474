#include "proto/messages/live.h"

static const WireField EVENT_FIELDS[] = {
    FIELD("seq", LiveEvent, seq),
    FIELD("type", LiveEvent, type, .required = true),
    FIELD("json", LiveEvent, json, .required = true),
};
static const WireType WIRE_LIVE_EVENT = WIRE_TYPE(LiveEvent, EVENT_FIELDS);

static const WireField UPDATE_FIELDS[] = {
    ARRAY_FIELD("events", LiveUpdate, events, WIRE_LIVE_EVENT),
    FIELD("run_ended", LiveUpdate, run_ended),
};
const WireType WIRE_LIVE_UPDATE = WIRE_TYPE(LiveUpdate, UPDATE_FIELDS);

LiveEvent live_event(Arena *arena, int64_t seq, const char *type, int64_t at_ms, const char *run,
                     json_t *data) {
    OWNED(json_t) event = json_pack("{so* ss so so so}", "seq", seq ? json_integer(seq) : NULL,
                                    "type", type, "at", json_time(at_ms), "run_id",
                                    json_text_or_null(run), "data", data ? data : json_object());
    REQUIRE(event);
    return (LiveEvent){seq, type, json_dump_in(arena, event)};
}

void live_publish(Redis *redis, const char *session, const LiveUpdate *update) {
    SCOPED(Arena) arena = {0};
    Slice channel = slice_of(arena_printf(&arena, LIVE_CHANNEL_PREFIX "%s", session));
    redis_send(redis,
               SLICES(S("PUBLISH"), channel, wire_encode_in(&arena, &WIRE_LIVE_UPDATE, update)));
}

void live_delta(Redis *redis, const Envelope *job, const char *type, json_t *data) {
    SCOPED(Arena) arena = {0};
    json_object_set_new(data, "step", json_integer(job->step));
    json_object_set_new(data, "attempt", json_integer(job->attempt));
    LiveEvent delta = live_event(&arena, 0, type, clock_now_ms(), job->run, data);
    live_publish(redis, job->session, &(LiveUpdate){.events = {&delta, 1}});
}
