#include "tests/unit/engine/world.h"

#include "common/base/clock.h"
#include "proto/messages/skills.h"
#include "proto/session/inputs.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#define START_MS 1700000000000 /* 2023-11-14T22:13:20Z */

#define KEEP_ALL(into, from)                  \
    EACH (item, from) {                       \
        *ARRAY_PUSH(scratch, (into)) = *item; \
    }

World *world_new(const Catalog *catalog) {
    World *world = arena_alloc(scratch, sizeof(World));
    *world = (World){catalog, chain_key(&ENCRYPTION_KEY), START_MS};
    SessionState state = {.publish = PUBLISH_MODE_NONE, .checkouts = {&(Checkout){0}, 1}};
    world->record.row = (SessionRow){SESSION_ID, .number = 7,
                                     .state = wire_encode_in(scratch, &WIRE_SESSION_STATE, &state)};
    return world;
}

static void add_input(World *world, const char *kind, const char *run) {
    *ARRAY_PUSH(scratch, &world->record.inputs) = (InputRow){0, kind, run, "key_test"};
}

void world_queue(World *world, const char *run, const Workflow *workflow, const void *input) {
    *ARRAY_PUSH(scratch, &world->record.queued) =
        (QueuedRun){run, "", workflow->name, wire_encode_in(scratch, workflow->input, input)};
    add_input(world, INPUT_ROW_QUEUED, run);
}

void world_ask_cancel(World *world, const char *run) {
    add_input(world, INPUT_ROW_CANCEL, run);
}

Transition *world_begin(World *world) {
    world->last = (Transition){scratch,       world->catalog, &world->key,
                               world->now_ms, world->record,  {.outage_wait_ms = HOUR_MS}};
    /* A copy, as the transition changes it in place and may never be committed. */
    world->last.record.queued = (SessionRecord){0}.queued;
    KEEP_ALL(&world->last.record.queued, world->record.queued)
    CHECK(transition_begin(&world->last, problem));
    return &world->last;
}

void world_commit(World *world) {
    Transition *t = &world->last;
    transition_finish(t);
    EACH (update, t->runs) {
        if (!world->may_break && text_equal(update->failure.code, ERR_INTERNAL)) {
            CHECK_TEXT(update->failure.message, "");
        }
    }
    if (!t->changed) {
        /* The engine would skip the commit, so there must be nothing in it. */
        CHECK_TEXT(t->record.row.open_runs, world->record.row.open_runs);
        CHECK_INT(t->log.events.count + t->dispatches.count + t->runs.count + t->steps.count, 0);
        return;
    }
    world->record = (SessionRecord){t->record.row, t->record.queued};
    KEEP_ALL(&world->events, t->log.events)
    KEEP_ALL(&world->macs, t->macs)
    KEEP_ALL(&world->messages, t->messages)
    KEEP_ALL(&world->runs, t->runs)
    KEEP_ALL(&world->steps, t->steps)
    KEEP_ALL(&world->sent, t->dispatches)
}

void world_wait(World *world, int64_t ms) {
    world->now_ms += ms;
    world_begin(world);
    world_commit(world);
}

void world_start(World *world, const char *run, const Workflow *workflow, const void *input) {
    world_queue(world, run, workflow, input);
    world_wait(world, 0);
}

void world_cancel(World *world, const char *run) {
    world_ask_cancel(world, run);
    world_wait(world, 0);
}

void world_say(World *world, Answer answer) {
    *ARRAY_PUSH(scratch, &world->record.inputs) = (InputRow){
        0, INPUT_ROW_ANSWER, "", answer.by, wire_encode_in(scratch, &WIRE_ANSWER, &answer)};
    world_wait(world, 0);
}

/* Finds nothing, for all the scans that the last transition sent. */
static void answer_scans(World *world) {
    Transition last = world->last;
    Transition *next = NULL;
    EACH (sent, last.dispatches) {
        if (text_equal(sent->job.kind, JOB_SANDBOX_SCAN.kind) && !world->shows_scans) {
            next = next ? next : world_begin(world);
            transition_outcome(next, &sent->job, &(Outcome){0});
        }
    }
    if (next) {
        world_commit(world);
    }
}

void world_report(World *world, Dispatch to, Outcome outcome) {
    transition_outcome(world_begin(world), &to.job, &outcome);
    world_commit(world);
    answer_scans(world);
}

void world_answer(World *world, Dispatch to, const void *result) {
    const WireType *type = catalog_job(world->catalog, to.job.kind)->result;
    world_report(world, to, (Outcome){wire_encode_in(scratch, type, result)});
}

void world_fail(World *world, Dispatch to, Failure failure) {
    world_report(world, to, (Outcome){.failure = failure});
}

Dispatch only_job(const World *world) {
    CHECK_INT(world->last.dispatches.count, 1);
    return world->last.dispatches.items[0];
}

const char *last_jobs(const World *world) {
    SCOPED(Buf) list = {0};
    EACH (sent, world->last.dispatches) {
        buf_printf(&list, "%s%s/%" PRId64 "#%" PRId64 "%s", list.len ? " " : "", sent->job.run,
                   sent->job.step, sent->job.attempt, sent->cancel ? "!" : "");
    }
    return arena_text(scratch, buf_slice(&list));
}

const char *last_events(const World *world) {
    SCOPED(Buf) list = {0};
    EACH (event, world->last.log.events) {
        buf_printf(&list, "%s%s", list.len ? " " : "", event->type);
    }
    return arena_text(scratch, buf_slice(&list));
}

json_t *event_of(const World *world, const char *type) {
    for (size_t i = world->events.count; i-- > 0;) {
        if (text_equal(world->events.items[i].type, type)) {
            return json_of(world->events.items[i].json);
        }
    }
    check_failed(HERE, "the log", S("without it"), slice_of(type));
}

RunUpdate run_of(const World *world, const char *run) {
    RunUpdate latest = {.status = "queued"};
    EACH (update, world->runs) {
        latest = text_equal(update->run.id, run) ? *update : latest;
    }
    return latest;
}

static Digest mac_of(Digest key, Slice message) {
    Digest mac;
    HMAC(EVP_sha256(), key.bytes, sizeof key.bytes, (const unsigned char *)message.data,
         message.len, mac.bytes, NULL);
    return mac;
}

void check_log(const World *world) {
    Digest key = mac_of(ENCRYPTION_KEY, S("audit log"));
    Slice previous = S("");
    for (size_t i = 0; i < world->events.count; i++) {
        const LiveEvent *event = &world->events.items[i];
        CHECK_INT(event->seq, i + 1);
        CHECK_INT(json_int_at(json_of(event->json), "seq"), i + 1);
        Digest payload;
        SHA256((const unsigned char *)event->json.data, event->json.len, payload.bytes);
        SCOPED(Buf) link = {0};
        buf_add(&link, S(SESSION_ID "\0"));
        for (int shift = 56; shift >= 0; shift -= 8) {
            buf_add_byte(&link, (char)(event->seq >> shift));
        }
        buf_add(&link, previous);
        buf_add(&link, digest_slice(&payload));
        Digest expected = mac_of(key, buf_slice(&link));
        previous = digest_slice(&world->macs.items[i]);
        CHECK_TEXT(previous, digest_slice(&expected));
    }
    CHECK_INT(world->record.row.log_seq, world->events.count);
    CHECK_TEXT(world->record.row.log_mac, previous);
}
