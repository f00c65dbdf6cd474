#include "services/driver/providers/vercel/vm.h"

#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"
#include "common/io/file.h"

#define SETTLE_POLL_MS 500
#define SETTLE_MS (5 * MINUTE_MS)
#define STRAYS_MAX 64
#define BASE_PAGES_MAX 20
#define PORTS_MAX 15

static const WireField FIELDS[] = {
    FIELD("name", VmRecord, name),       FIELD("origin", VmRecord, origin),
    FIELD("session", VmRecord, session), FIELD("ends_ms", VmRecord, ends_ms),
    FIELD("saved", VmRecord, saved),     FIELD("saved_session", VmRecord, saved_session),
    FIELD("strays", VmRecord, strays),   FIELD("routes", VmRecord, routes),
};
const WireType WIRE_VM_RECORD = WIRE_TYPE(VmRecord, FIELDS);

bool vm_open(Vm *vm, const VercelApi *api, const char *folder, Error *err) {
    *vm = (Vm){api, folder};
    SCOPED(Buf) stored = {.limit = 64 * KIB};
    if (!file_read(path_join(&vm->arena, folder, VM_RECORD_NAME), &stored, err) &&
        !error_is(err, ERR_NOT_FOUND)) {
        return false;
    }
    const VmRecord *record = wire_decode(&vm->arena, &WIRE_VM_RECORD, buf_slice(&stored), err);
    vm->record = record ? *record : vm->record;
    return record != NULL;
}

bool vm_write_record(Vm *vm, Error *err) {
    return file_replace(path_join(&vm->arena, vm->folder, VM_RECORD_NAME),
                        wire_encode_in(&vm->arena, &WIRE_VM_RECORD, &vm->record), 0600,
                        FILE_SURVIVES_POWER_LOSS, err);
}

void vm_free(Vm *vm) {
    json_decref(vm->seen);
    arena_free(&vm->arena);
}

static const char *snapshot_path(Arena *arena, const char *id) {
    return arena_printf(arena, "/v2/sandboxes/snapshots/%s", url_escape(id, arena));
}

static bool is_usable(const json_t *snapshot) {
    int64_t expires_ms = json_int_at(snapshot, "expiresAt");
    return text_equal(json_text_at(snapshot, "status"), "created") &&
           (!expires_ms || expires_ms > clock_now_ms());
}

/* The snapshot's description. ERR_SNAPSHOT_DAMAGED unless a sandbox can start from it. */
static json_t *vercel_snapshot(const VercelApi *api, const char *id, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) reply = api_call(api, "GET", snapshot_path(&arena, id), NULL, err);
    if (is_usable(json_at(reply, "snapshot"))) {
        return json_incref(json_at(reply, "snapshot"));
    }
    if (reply || error_is(err, ERR_NOT_FOUND) || error_is(err, ERR_CLOSED)) {
        fail(err, ERR_SNAPSHOT_DAMAGED, "Vercel's snapshot %s has expired or was deleted", id);
    }
    return NULL;
}

bool vercel_discard(const VercelApi *api, const char *id, Error *err) {
    SCOPED(Arena) arena = {0};
    Error why;
    OWNED(json_t) reply = api_call(api, "DELETE", snapshot_path(&arena, id), NULL, err);
    OWNED(json_t) left = reply || err->transient ? NULL : vercel_snapshot(api, id, &why);
    return reply || (!err->transient && !left && error_is(&why, ERR_SNAPSHOT_DAMAGED));
}

static const char *own_path(Vm *vm, const char *query) {
    return arena_printf(&vm->arena, "/v2/sandboxes/%s?projectId=%s%s", vm->record.name,
                        url_escape(vm->api->settings->vercel_project_id, &vm->arena), query);
}

static const char *seen_session(const Vm *vm) {
    return json_text_at(vm->seen, "session.id");
}

static bool status_is(const Vm *vm, const char *status) {
    return text_equal(json_text_at(vm->seen, "session.status"), status);
}

static bool see(Vm *vm, json_t *reply, Error *err) {
    json_decref(vm->seen);
    vm->seen = reply;
    if (!reply) {
        return false;
    }
    if (!*seen_session(vm)) {
        return fail(err, ERR_VERCEL, "Vercel named no session; check VERCEL_API_URL");
    }
    return true;
}

static bool peek(Vm *vm, Error *err) {
    return see(vm, api_call(vm->api, "GET", own_path(vm, "&resume=false"), NULL, err), err);
}

/* Waits until its session is running or over. */
static bool settle(Vm *vm, Error *err) {
    Deadline deadline = deadline_in(SETTLE_MS);
    while (status_is(vm, "pending") || status_is(vm, "stopping") || status_is(vm, "snapshotting")) {
        if (deadline_left_ms(deadline) == 0) {
            return fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel's sandbox is still %s",
                                  json_text_at(vm->seen, "session.status"));
        }
        if (!fiber_sleep(SETTLE_POLL_MS, err) || !peek(vm, err)) {
            return false;
        }
    }
    return true;
}

static bool look(Vm *vm, Error *err) {
    if (*vm->record.name && peek(vm, err) && settle(vm, err)) {
        return true;
    }
    if ((!*vm->record.name || error_is(err, ERR_NOT_FOUND))) {
        return fail(err, ERR_SANDBOX_LOST, "the sandbox is no longer at Vercel");
    }
    return false;
}

bool vm_stop(Vm *vm, const char *session, Error *err) {
    const char *path = api_session_path(&vm->arena, session, "/stop");
    OWNED(json_t) reply = api_call(vm->api, "POST", path, NULL, err);
    return (reply || error_is(err, ERR_CLOSED) || error_is(err, ERR_NOT_FOUND)) && look(vm, err);
}

/* The snapshot that has a stopped sandbox's files. An older one would hide their loss. */
static json_t *last_snapshot(Vm *vm, Error *err) {
    const char *session = seen_session(vm);
    const char *id = text_equal(session, vm->record.saved_session)
                         ? vm->record.saved
                         : json_text_at(vm->seen, "sandbox.currentSnapshotId");
    OWNED(json_t) snapshot = *id ? vercel_snapshot(vm->api, id, err) : NULL;
    if (*id && !snapshot && !error_is(err, ERR_SNAPSHOT_DAMAGED)) {
        return NULL;
    }
    const char *source = json_text_at(snapshot, "sourceSessionId");
    if (!*source || (!text_equal(source, session) && !text_equal(source, vm->record.session))) {
        return fail_null(err, ERR_SANDBOX_LOST, "Vercel has not kept the sandbox's files");
    }
    return STEAL(snapshot);
}

static bool note_stray(Vm *vm, const char *id, Error *err) {
    bool known = text_equal(id, vm->record.saved) || vm->record.strays.count >= STRAYS_MAX;
    EACH (stray, vm->record.strays) {
        known |= text_equal(*stray, id);
    }
    if (!known) {
        strings_add(&vm->arena, &vm->record.strays, arena_text(&vm->arena, slice_of(id)));
    }
    return known || vm_write_record(vm, err);
}

static bool discard_strays(Vm *vm, Error *err) {
    for (Strings *strays = &vm->record.strays; strays->count; strays->count--) {
        const char *id = strays->items[strays->count - 1];
        if (!text_equal(id, vm->record.saved) && !vercel_discard(vm->api, id, err)) {
            return false;
        }
    }
    return true;
}

/* The newest snapshot of the sandbox with this name. */
static const char *base_named(Vm *vm, const char *name, Error *err) {
    Arena *arena = &vm->arena;
    const char *first = arena_printf(
        arena, "/v2/sandboxes/snapshots?project=%s&name=%s&sortOrder=desc",
        url_escape(vm->api->settings->vercel_project_id, arena), url_escape(name, arena));
    const char *path = first;
    for (int pages = 0; path && pages < BASE_PAGES_MAX; pages++) {
        OWNED(json_t) page = api_call(vm->api, "GET", path, NULL, err);
        if (!page) {
            return NULL;
        }
        JSON_EACH (item, json_at(page, "snapshots")) {
            if (is_usable(item)) {
                return arena_text(arena, json_slice_at(item, "id"));
            }
        }
        const char *next = json_text_at(page, "pagination.next");
        path = *next ? arena_printf(arena, "%s&cursor=%s", first, url_escape(next, arena)) : NULL;
    }
    return fail_null(err, ERR_MISCONFIGURED,
                     "VERCEL_BASE_SNAPSHOT_NAME: no sandbox called %s has a snapshot", name);
}

/* Returns "" for Vercel's own image. */
static const char *choose_source(Vm *vm, Error *err) {
    const Settings *settings = vm->api->settings;
    const char *id = *vm->record.origin ? vm->record.origin : settings->vercel_base_snapshot_id;
    if (!*id) {
        const char *name = settings->vercel_base_snapshot_name;
        return *name ? base_named(vm, name, err) : "";
    }
    OWNED(json_t) snapshot = vercel_snapshot(vm->api, id, err);
    if (!snapshot && !*vm->record.origin && error_is(err, ERR_SNAPSHOT_DAMAGED)) {
        fail(err, ERR_MISCONFIGURED, "VERCEL_SANDBOX_BASE_SNAPSHOT_ID: %s", err->message);
    }
    return snapshot ? id : NULL;
}

static bool create(Vm *vm, const json_t *config, Error *err) {
    const char *source = choose_source(vm, err);
    const char *id = id_make(&vm->arena, "", random_digest());
    vm->record.name =
        *vm->record.name ? vm->record.name : arena_printf(&vm->arena, "outboard-%s", id + 1);
    if (!source || !vm_write_record(vm, err)) {
        return false;
    }
    json_t *body = json_pack("{ss ss s{ss}}", "projectId", vm->api->settings->vercel_project_id,
                             "name", vm->record.name, "tags", "outboard", basename(vm->folder));
    json_object_update_new(body, json_deep_copy(config));
    if (*source) {
        json_object_set_new(body, "source",
                            json_pack("{ss ss}", "type", "snapshot", "snapshotId", source));
    }
    /* The refusal may be of a retry, whose first try took the name. */
    if (see(vm, api_call(vm->api, "POST", "/v3/sandboxes", body, err), err) ||
        (!err->transient && peek(vm, IGNORE_ERROR))) {
        return true;
    }
    if (error_is(err, ERR_NOT_FOUND)) {
        return error_wrap(err, "check VERCEL_PROJECT_ID");
    }
    return false;
}

/* Under today's config, which may be stricter than those that it was made under. */
static bool resume(Vm *vm, const json_t *config, Error *err) {
    OWNED(json_t) snapshot = last_snapshot(vm, err);
    const char *id = json_text_at(snapshot, "id");
    if (!snapshot || !note_stray(vm, id, err)) {
        return false;
    }
    json_t *body = json_deep_copy(config);
    json_object_set_new(body, "currentSnapshotId", json_string(id));
    OWNED(json_t) updated = api_call(vm->api, "PATCH", own_path(vm, ""), body, err);
    if (updated &&
        see(vm, api_call(vm->api, "GET", own_path(vm, "&resume=true"), NULL, err), err)) {
        return true;
    }
    err->transient |= error_is(err, ERR_CLOSED); /* The next look tells whether all is lost. */
    return false;
}

static bool bring_up(Vm *vm, const json_t *config, Error *err) {
    bool used = *vm->record.session;
    if (!look(vm, err)) {
        return !used && error_is(err, ERR_SANDBOX_LOST) && create(vm, config, err);
    }
    if (!used && !status_is(vm, "running")) {
        return vm_delete(vm, err) && create(vm, config, err);
    }
    /* A stop that did not get through: the old incarnation's processes must not live on. */
    if (status_is(vm, "running") && text_equal(seen_session(vm), vm->record.session) &&
        !vm_stop(vm, vm->record.session, err)) {
        return false;
    }
    return status_is(vm, "running") || resume(vm, config, err);
}

bool vm_start(Vm *vm, const json_t *config, Error *err) {
    if (!bring_up(vm, config, err) || !settle(vm, err)) {
        return false;
    }
    if (!status_is(vm, "running") || text_equal(seen_session(vm), vm->record.session)) {
        return fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel began no session; it is %s",
                              json_text_at(vm->seen, "session.status"));
    }
    return true;
}

static json_t *take_snapshot(Vm *vm, Error *err) {
    if (!status_is(vm, "running")) {
        return last_snapshot(vm, err);
    }
    const char *path = api_session_path(&vm->arena, seen_session(vm), "/snapshot");
    OWNED(json_t) reply = api_call(vm->api, "POST", path, json_pack("{si}", "expiration", 0), err);
    if (is_usable(json_at(reply, "snapshot"))) {
        return json_incref(json_at(reply, "snapshot"));
    }
    /* It has stopped by itself, or by a first try whose answer was lost. */
    return (reply || error_is(err, ERR_CLOSED)) && look(vm, err) ? last_snapshot(vm, err) : NULL;
}

bool vm_save(Vm *vm, Arena *arena, SaveResult *out, Error *err) {
    OWNED(json_t) snapshot = look(vm, err) ? take_snapshot(vm, err) : NULL;
    if (!snapshot) {
        return false;
    }
    vm->record.saved = arena_text(arena, json_slice_at(snapshot, "id"));
    vm->record.saved_session = arena_text(arena, json_slice_at(snapshot, "sourceSessionId"));
    discard_strays(vm, IGNORE_ERROR);
    if (!vm_write_record(vm, err)) {
        return false;
    }
    *out = (SaveResult){.reference = vm->record.saved,
                        .size_bytes = json_int_at(snapshot, "sizeBytes"),
                        .stopped = true};
    return true;
}

bool vm_delete(Vm *vm, Error *err) {
    if (!look(vm, err)) {
        return error_is(err, ERR_SANDBOX_LOST) && discard_strays(vm, err);
    }
    if (!status_is(vm, "running")) {
        OWNED(json_t) snapshot = last_snapshot(vm, err);
        if (snapshot ? !note_stray(vm, json_text_at(snapshot, "id"), err)
                     : !error_is(err, ERR_SANDBOX_LOST)) {
            return false;
        }
    }
    OWNED(json_t) reply = api_call(vm->api, "DELETE", own_path(vm, ""), NULL, err);
    return (reply || error_is(err, ERR_NOT_FOUND)) && discard_strays(vm, err);
}

static const struct {
    const char *name;
    int64_t lifetime_ms;
    int64_t vcpus;
} PLANS[] = {
    {"hobby", 45 * MINUTE_MS, 4},
    {"pro", DAY_MS, 8},
    {"enterprise", DAY_MS, 32},
};

static json_t *read_ports(Slice list, Error *err) {
    OWNED(json_t) ports = json_array();
    for (Slice item; (item = next_listed(&list)).len;) {
        int64_t port = 0;
        if (!slice_to_int(item, &port) || port < 1 || port > UINT16_MAX ||
            json_array_size(ports) == PORTS_MAX) {
            return fail_null(
                err, ERR_MISCONFIGURED,
                "OUTBOARD_VERCEL_PUBLIC_PORTS must be at most %d port numbers; it has \"%.*s\"",
                PORTS_MAX, SLICE_ARG(item));
        }
        json_array_append_new(ports, json_integer(port));
    }
    return STEAL(ports);
}

static bool require(const char *value, const char *name, Error *err) {
    return *value || fail(err, ERR_MISCONFIGURED, "SANDBOX_PROVIDER=vercel needs %s", name);
}

json_t *vm_config_read(const Settings *settings, Error *err) {
    if (!require(settings->vercel_token, "VERCEL_TOKEN", err) ||
        !require(settings->vercel_team_id, "VERCEL_TEAM_ID", err) ||
        !require(settings->vercel_project_id, "VERCEL_PROJECT_ID", err)) {
        return NULL;
    }
    OWNED(json_t) ports = read_ports(slice_of(settings->vercel_public_ports), err);
    if (!ports) {
        return NULL;
    }
    size_t plan = 0;
    while (!text_equal(PLANS[plan].name, settings->vercel_plan)) {
        REQUIRE(++plan < COUNT_OF(PLANS));
    }
    /* The database says how long a snapshot is kept, and may renew it; so Vercel must not. */
    JsonMember members[] = {
        {"timeout",
         json_integer(min_int(settings->vercel_lifetime_s * SECOND_MS, PLANS[plan].lifetime_ms))},
        {"resources", json_pack("{sI}", "vcpus",
                                (json_int_t)min_int(settings->vercel_vcpus, PLANS[plan].vcpus))},
        {"networkPolicy", json_pack("{ss}", "mode", "deny-all")}, /* until it is confined */
        {"ports", STEAL(ports)},
        {"persistent", json_true()},
        {"snapshotExpiration", json_integer(0)},
    };
    return JSON_FROM(members);
}
