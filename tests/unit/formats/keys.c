/* Every MessagePack key that outlasts a process, by where it is found. */
#include "tests/unit/support/check.h"

#include "common/io/file.h"
#include "proto/messages/driver_reports.h"
#include "proto/messages/guest.h"
#include "proto/messages/live.h"
#include "proto/messages/skills.h"
#include "proto/messages/stream.h"
#include "proto/session/inputs.h"
#include "proto/session/open_runs.h"
#include "services/driver/broker/decision_log.h"
#include "services/driver/broker/egress.h"
#include "services/driver/providers/kubernetes/record.h"
#include "services/driver/providers/vercel/vm.h"
#include "services/driver/snapshots/manifest.h"
#include "services/gateway/auth/mcp_sign_in.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/outbound/mcp.h"
#include "services/scheduler/transition/reservation.h"
#include "services/shared/mcp/server.h"

#define LIST "tests/unit/formats/keys.txt"

/* The headers of these two define names that the driver's headers define too. */
extern const WireType WIRE_PACK, WIRE_PACK_TIMES, WIRE_TRIGGER;

/* What is stored other than as a workflow's input or state, or as a job's request or result. */
static const struct {
    const char *place;
    const WireType *type;
} RECORDS[] = {
    {"session.state", &WIRE_SESSION_STATE},
    {"session.ledger", &WIRE_OPEN_RUNS},
    {"session.keyring", &WIRE_KEYRING},
    {"message", &WIRE_MESSAGE},
    {"input.answer", &WIRE_ANSWER},
    {"input.use", &WIRE_DIRECT_USE},
    {"dead_job", &WIRE_DEAD_LETTER},
    {"berth", &WIRE_RESERVATION},
    {"secret", &WIRE_SECRET},
    {"mcp_server", &WIRE_MCP_SERVER},
    {"mcp_server.tokens", &WIRE_MCP_GRANT},
    {"webhook", &WIRE_TRIGGER},
    {"snapshot.manifest", &WIRE_MANIFEST},
    {"snapshot.pack", &WIRE_PACK},
    {"snapshot.times", &WIRE_PACK_TIMES},
    {"driver.journal", &WIRE_OUTCOME},
    {"driver.network", &WIRE_EGRESS_RULES},
    {"driver.network_log", &WIRE_STORED_DECISIONS},
    {"driver.pod", &WIRE_POD_RECORD},
    {"driver.vercel", &WIRE_VM_RECORD},
    {"guest.frame", &WIRE_GUEST_FRAME},
    {"guest.stream", &WIRE_STREAM_REQUEST},
    {"keeper.request", &WIRE_KEEPER_REQUEST},
    {"redis.census", &WIRE_INVENTORY},
    {"redis.discard", &WIRE_DISCARD},
    {"redis.eviction", &WIRE_EVICTION},
    {"redis.live", &WIRE_LIVE_UPDATE},
    {"redis.mcp_session", &WIRE_MCP_TERMS},
    {"redis.mcp_sign_in", &WIRE_MCP_ATTEMPT},
    {"redis.report", &WIRE_REPORT},
    {"redis.skills", &WIRE_SKILL_LIST},
};

// NOLINTNEXTLINE(misc-no-recursion): only as deep as the field tables nest.
static void list_keys(Strings *keys, const char *place, const WireType *type) {
    static const char *const KINDS[] = {
        [WIRE_INT] = "int",     [WIRE_BOOL] = "bool",  [WIRE_TEXT] = "text",
        [WIRE_BYTES] = "bytes", [WIRE_STRUCT] = "map", [WIRE_STRINGS] = "texts",
        [WIRE_ARRAY] = "maps",
    };
    for (const WireField *field = type->fields; field < type->fields + type->field_count; field++) {
        const char *path = arena_printf(scratch, "%s.%s", place, field->name);
        strings_add(scratch, keys, arena_printf(scratch, "%s %s", path, KINDS[field->kind]));
        if (field->type) {
            list_keys(keys, path, field->type);
        }
    }
}

static Strings keys_in_the_code(void) {
    Strings keys = {0};
    for (size_t i = 0; i < COUNT_OF(RECORDS); i++) {
        list_keys(&keys, RECORDS[i].place, RECORDS[i].type);
    }
    for (const Workflow *const *each = CATALOG.workflows; *each; each++) {
        list_keys(&keys, arena_printf(scratch, "run/%s/input", (*each)->name), (*each)->input);
        list_keys(&keys, arena_printf(scratch, "run/%s/state", (*each)->name), (*each)->state);
    }
    for (const JobType *const *job = CATALOG.jobs; *job; job++) {
        list_keys(&keys, arena_printf(scratch, "job/%s/request", (*job)->kind), (*job)->request);
        list_keys(&keys, arena_printf(scratch, "job/%s/result", (*job)->kind), (*job)->result);
    }
    strings_sort(keys);
    return keys;
}

static Strings keys_in_the_list(void) {
    SCOPED(Buf) file = {0};
    CHECK(file_read(SOURCE_DIR "/" LIST, &file, problem));
    Strings keys = {0};
    for (Slice rest = buf_slice(&file); rest.len;) {
        Slice line = slice_split(&rest, '\n');
        if (!slice_starts_with(line, S("#"))) {
            strings_add(scratch, &keys, arena_text(scratch, line));
        }
    }
    return keys;
}

static Slice lacking(Strings from, Strings wanted) {
    SCOPED(Buf) lines = {0};
    EACH (key, wanted) {
        if (!strings_have(from, *key)) {
            buf_printf(&lines, "%s\n", *key);
        }
    }
    return arena_copy(scratch, buf_slice(&lines));
}

TEST(keys, none_that_is_stored_has_been_lost) {
    Slice lost = lacking(keys_in_the_code(), keys_in_the_list());
    cr_assert(lost.len == 0, "What was stored under these keys would be lost:\n%s", lost.data);
}

TEST(keys, every_one_is_listed) {
    Slice added = lacking(keys_in_the_list(), keys_in_the_code());
    cr_assert(added.len == 0, "Add these keys to " LIST ":\n%s", added.data);
}

TEST(keys, none_is_used_twice_in_one_map) {
    Strings keys = keys_in_the_code();
    for (size_t i = 1; i < keys.count; i++) {
        Slice before = slice_of(keys.items[i - 1]);
        Slice key = slice_of(keys.items[i]);
        cr_assert(!slice_equal(slice_split(&before, ' '), slice_split(&key, ' ')), "%s",
                  keys.items[i]);
    }
}
