/* Sandboxes as Vercel's microVMs. The driver keeps only a Deed and its journal for each. */
#include "common/base/log.h"
#include "common/io/file.h"
#include "common/io/process.h"
#include "proto/messages/envoy.h"
#include "services/driver/providers/vercel/boot.h"
#include "services/driver/providers/vercel/bridge.h"
#include "services/driver/providers/vercel/firewall.h"
#include "services/driver/providers/vercel/sandbox.h"
#include "services/driver/providers/vercel/terms.h"

typedef struct {
    Api api;
    json_t *terms;
    Buf envoy;
    FiberGroup bridges;
} Host;

static void host_close(void *state) {
    Host *host = state;
    group_stop(&host->bridges);
    http_client_free(host->api.http);
    json_decref(host->terms);
    buf_free(&host->envoy);
    free(host);
}
DEFINE_OWNED(Host, host_close)

/* It makes no call, so that a driver can start, and adopt its sandboxes, while Vercel is down. */
static void *host_open(const Settings *settings, const BlobStore *blobs, const char *driver_folder,
                       Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(Host) host = NEW(Host);
    *host = (Host){{http_client_new(), settings}, terms_read(settings, err)};
    bool works =
        host->terms && file_read(program_sibling(ENVOY_PROGRAM, &arena), &host->envoy, err);
    return works ? STEAL(host) : NULL;
}

static Machine *machine_of(Host *host, const Vm *vm) {
    Machine *machine = NEW(Machine);
    machine->api = vm->api;
    machine->bridges = &host->bridges;
    machine->folder = arena_text(&machine->arena, slice_of(vm->folder));
    machine->session = arena_text(&machine->arena, slice_of(vm->deed.session));
    machine->ends_ms = vm->deed.ends_ms;
    EACH (route, vm->deed.routes) {
        strings_add(&machine->arena, &machine->routes,
                    arena_text(&machine->arena, slice_of(*route)));
    }
    return machine;
}

static void machine_free(Machine *machine) {
    buf_free(&machine->released);
    arena_free(&machine->arena);
    free(machine);
}

/* Whichever of our clock and Vercel's says sooner. */
static int64_t end_of(const json_t *session) {
    int64_t started_ms = json_int_at(session, "startedAt");
    return min_int(started_ms ? started_ms : json_int_at(session, "createdAt"), clock_now_ms()) +
           json_int_at(session, "timeout");
}

static Strings route_variables(const json_t *routes, Arena *arena) {
    Strings variables = {0};
    for (size_t i = 0; i < json_array_size(routes); i++) {
        const json_t *route = json_array_get(routes, i);
        strings_add(arena, &variables,
                    arena_printf(arena, "OUTBOARD_PUBLIC_URL_%ld=%s", json_int_at(route, "port"),
                                 json_text_at(route, "url")));
    }
    return variables;
}

static Machine *machine_start(void *state, const char *folder, const char *mode, Error *err) {
    Host *host = state;
    SCOPED(Vm) vm = {0};
    if (!vm_open(&vm, &host->api, folder, err) || !vm_start(&vm, host->terms, err)) {
        return NULL;
    }
    const char *session = json_text_at(vm.seen, "session.id");
    bool first = !*vm.deed.session;
    /* Once it has a user's files, it must start whatever the user has removed. */
    if (!vercel_boot(&host->api, session, buf_slice(&host->envoy), first && !*vm.deed.origin,
                     err)) {
        if (first && !err->transient) {
            SCOPED(Shield) shield = fiber_shield();
            vm_delete(&vm, IGNORE_ERROR);
        }
        return NULL;
    }
    vm.deed.session = session;
    vm.deed.ends_ms = end_of(json_at(vm.seen, "session"));
    vm.deed.routes = route_variables(json_at(vm.seen, "routes"), &vm.arena);
    const char *commands = path_join(&vm.arena, folder, COMMANDS_FOLDER);
    bool ready =
        path_remove(commands, err) && folder_make(commands, 0700, err) && vm_record(&vm, err);
    Machine *machine = ready ? machine_of(host, &vm) : NULL;
    if (machine) {
        machine->walled = true;
    }
    return machine;
}

/* If it has stopped meanwhile, the first call to it finds that out. */
static Machine *machine_adopt(void *host, const char *folder, Error *err) {
    SCOPED(Vm) vm = {0};
    bool runs = vm_open(&vm, &((Host *)host)->api, folder, err) &&
                ((*vm.deed.session && !text_equal(vm.deed.session, vm.deed.saved_session)) ||
                 fail(err, ERR_CLOSED, "the sandbox has stopped"));
    return runs ? machine_of(host, &vm) : NULL;
}

static bool machine_alive(const Machine *machine) {
    return !machine->gone;
}

static int64_t machine_lifetime_ms(const Machine *machine) {
    return max_int(machine->ends_ms - clock_now_ms(), 1);
}

/* If this fails, no command is sent to it again, and the next start or save stops it first. */
static void machine_stop(Machine *machine) {
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(Vm) vm = {0};
    Error err;
    machine->gone = true;
    if ((!vm_open(&vm, machine->api, machine->folder, &err) ||
         (!text_equal(machine->session, vm.deed.saved_session) &&
          !vm_stop(&vm, machine->session, &err))) &&
        !error_is(&err, ERR_SANDBOX_LOST)) {
        log_warn("cannot stop a sandbox: %s", err.message);
    }
}

static bool files_save(void *host, Machine *machine, const char *folder, const char *parent,
                       Arena *arena, SaveResult *out, Error *err) {
    SCOPED(Vm) vm = {0};
    if (!vm_open(&vm, &((Host *)host)->api, folder, err) || !vm_save(&vm, arena, out, err)) {
        return false;
    }
    out->provider = VERCEL_PROVIDER.name;
    return true;
}

/* The start finds out whether the snapshot is still there. */
static bool files_restore(void *host, const char *folder, const char *reference, bool shared,
                          Error *err) {
    SCOPED(Vm) vm = {0};
    if (!vm_open(&vm, &((Host *)host)->api, folder, err)) {
        return false;
    }
    vm.deed.origin = reference;
    return vm_record(&vm, err);
}

static bool files_remove(void *host, const char *folder, Error *err) {
    SCOPED(Vm) vm = {0};
    return vm_open(&vm, &((Host *)host)->api, folder, err) && vm_delete(&vm, err);
}

static bool files_discard(void *host, const char *reference, Error *err) {
    return vercel_discard(&((Host *)host)->api, reference, err);
}

static void check(void *host, const char *scratch, CheckReport *report) {
    Error err;
    Machine *machine = machine_start(host, scratch, MODE_PLAIN, &err);
    bool works = machine && files_remove(host, scratch, &err);
    report("vercel", "a sandbox started, with bash, git and rg", works ? NULL : &err);
    if (machine) {
        machine_free(machine);
    } else {
        files_remove(host, scratch, IGNORE_ERROR);
    }
}

const Provider VERCEL_PROVIDER = {
    .name = "vercel",
    .mark = DEED_NAME,
    .save_stops = true,
    .open = host_open,
    .close = host_close,
    .check = check,
    .save = files_save,
    .restore = files_restore,
    .remove = files_remove,
    .discard = files_discard,
    .start = machine_start,
    .adopt = machine_adopt,
    .alive = machine_alive,
    .lifetime_ms = machine_lifetime_ms,
    .stop = machine_stop,
    .free = machine_free,
    .confine = vercel_confine,
    .knows = vercel_knows,
    .run = vercel_run,
    .release = vercel_release,
    .reach = vercel_reach,
    .attach = vercel_attach,
};
