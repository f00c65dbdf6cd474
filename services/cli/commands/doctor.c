#include "common/io/file.h"
#include "services/cli/commands/commands.h"
#include "services/cli/stack/store_checks.h"
#include "services/cli/stack/stores.h"
#include "services/shared/secrets/keys.h"
#include "services/shared/service.h"

#include <unistd.h>

#define CHECK_MS (2 * MINUTE_MS)

typedef struct {
    Settings *settings;
    Arena *arena;
    int faults;
} LocalChecks;

static void show_finding(LocalChecks *checks, Style style, const char *verdict, const char *subject,
                         const char *detail) {
    show(style, slice_of(arena_printf(checks->arena, "%-7s", verdict)));
    show(PLAIN, slice_of(arena_printf(checks->arena, "%-10s %s\n", subject, detail)));
}

static void report(LocalChecks *checks, const char *subject, bool well, const char *detail) {
    checks->faults += !well;
    show_finding(checks, well ? GOOD : BAD, well ? "ok" : "FAULT", subject, detail);
}

static void report_untried(LocalChecks *checks, const char *subject, const char *detail) {
    show_finding(checks, FAINT, "skip", subject,
                 arena_printf(checks->arena, "not tried: %s", detail));
}

/* One at a time, so that every bad variable is named, and the other checks can still run. */
static void check_variables(LocalChecks *checks) {
    Error err;
    for (const ConfigVar *var = SETTINGS; var < SETTINGS + SETTINGS_COUNT; var++) {
        if (!config_read(var, &(Settings){0}, checks->arena, &err)) {
            report(checks, "variables", false, err.message);
            unsetenv(var->name);
            unsetenv(arena_printf(checks->arena, "%s_FILE", var->name));
        }
    }
}

static bool is_setting(Slice name) {
    Slice of_file = name;
    slice_take_suffix(&of_file, S("_FILE"));
    for (const ConfigVar *var = SETTINGS; var < SETTINGS + SETTINGS_COUNT; var++) {
        if (slice_is(var->secret ? of_file : name, var->name)) {
            return true;
        }
    }
    return false;
}

static void check_spelling(LocalChecks *checks) {
    for (char **entry = environ; *entry; entry++) {
        Slice value = slice_of(*entry);
        Slice name = slice_split(&value, '=');
        if (slice_starts_with(name, S("OUTBOARD_")) && value.len && !is_setting(name)) {
            show_finding(checks, BOLD, "warn", "variables",
                         arena_printf(checks->arena, "no service reads %.*s; is it misspelt?",
                                      SLICE_ARG(name)));
        }
    }
}

static void check_values(LocalChecks *checks) {
    const Settings *settings = checks->settings;
    Error err;
    const char *const KEYS[][2] = {
        {"ENCRYPTION_KEY", settings->encryption_key},
        {"OUTBOARD_DRIVER_KEY", settings->driver_key},
        {"OUTBOARD_GITHUB_KEY", settings->github_key},
    };
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        SCOPED(Arena) arena = {0};
        if (!keys_parse(KEYS[i][0], KEYS[i][1], &arena, &(Keys){0}, &err)) {
            report(checks, "variables", false, err.message);
        }
    }
    if (*settings->model && !model_name_check(&settings->models, slice_of(settings->model), &err)) {
        report(checks, "variables", error_wrap(&err, "OUTBOARD_MODEL"), err.message);
    }
    if (!address_parse(slice_of(settings->listen), checks->arena, &(Address){0}, &err)) {
        report(checks, "variables", error_wrap(&err, "OUTBOARD_LISTEN"), err.message);
    }
    for (Slice rest = slice_of(settings->local_repos); rest.len;) {
        if (!path_resolve(arena_text(checks->arena, slice_trim(slice_split(&rest, ':'))),
                          checks->arena, &err)) {
            report(checks, "variables", error_wrap(&err, "OUTBOARD_LOCAL_REPOS"), err.message);
        }
    }
    if (checks->faults == 0) {
        report(checks, "variables", true, "all that are set are well formed");
    }
}

typedef struct {
    const char *subject;
    const char *variable;
    const char *url; /* This is empty if `outboard up` runs a private one. */
    bool (*examine)(const char *url, Arena *arena, StoreFindings *out, Error *err);
    const char *(*find)(const char *data_dir, Arena *arena, Error *err);
} Store;

static void check_store(LocalChecks *checks, Store store) {
    const char *data_dir = checks->settings->data_dir;
    Arena *arena = checks->arena;
    Error err;
    const char *url = *store.url ? store.url : client_env_get(data_dir, store.variable, arena);
    StoreFindings found;
    if (*url && store.examine(url, arena, &found, &err)) {
        report(checks, store.subject, !found.fault, found.fault ? found.fault : found.detail);
        if (found.warning) {
            show_finding(checks, BOLD, "warn", store.subject, found.warning);
        }
        return;
    }
    if (*store.url) {
        report(checks, store.subject, false,
               arena_printf(arena, "check %s: %s", store.variable, err.message));
        return;
    }
    const char *path = store.find(data_dir, arena, &err);
    if (path) {
        report_untried(checks, store.subject,
                       arena_printf(arena, "`outboard up` will run a private one from %s", path));
    } else {
        report(checks, store.subject, false, err.message);
    }
}

static const char *find_redis(const char *data_dir, Arena *arena, Error *err) {
    return redis_find(arena, err);
}

static void check_stores(LocalChecks *checks) {
    const Settings *settings = checks->settings;
    check_store(checks, (Store){"postgres", "POSTGRES_URL", settings->postgres_url,
                                postgres_examine, postgres_find});
    check_store(checks,
                (Store){"redis", "REDIS_URL", settings->redis_url, redis_examine, find_redis});
}

/* Each service checks what only it can, with the code that it would use in earnest. */
static void check_service(LocalChecks *checks, Program program, const char *name) {
    Arena *arena = checks->arena;
    Strings data = STRINGS(arena_printf(arena, "OUTBOARD_DATA_DIR=%s", checks->settings->data_dir));
    /* A running `up` may have been given --listen, and sign-ins come back to that address. */
    Slice address = slice_of(client_env_get(checks->settings->data_dir, "OUTBOARD_URL", arena));
    if (slice_take_prefix(&address, S("http://"))) {
        strings_add(arena, &data, arena_printf(arena, "OUTBOARD_LISTEN=%s", address.data));
    }
    ProcessSpec spec = {STRINGS(program_sibling(name, arena), "--check"),
                        service_environment(program, data, arena)};
    SCOPED(ProcessOutput) output = {0};
    Error err;
    if (!process_run(&spec, S(""), deadline_in(CHECK_MS), &output, &err)) {
        report(checks, name, false, err.message);
    } else if (output.status != 0) {
        report(checks, name, false, arena_text(arena, slice_trim(buf_slice(&output.err))));
    }
    for (Slice rest = buf_slice(&output.out); rest.len;) {
        OWNED(json_t) finding = json_parse(slice_split(&rest, '\n'), IGNORE_ERROR);
        const char *subject = json_text_at(finding, "subject");
        const char *detail = json_text_at(finding, "detail");
        if (json_is_true(json_at(finding, "warning"))) {
            show_finding(checks, BOLD, "warn", subject, detail);
        } else if (json_is_true(json_at(finding, "untried"))) {
            report_untried(checks, subject, detail);
        } else {
            report(checks, subject, json_is_true(json_at(finding, "ok")), detail);
        }
    }
}

/*
 * A gateway's container has neither the driver's program nor the other services' keys, so their
 * checks would find faults that are not there.
 */
static void check_workers(LocalChecks *checks) {
    const struct {
        Program program;
        const char *name;
    } WORKERS[] = {{DRIVER, "driver"}, {SCHEDULER, "scheduler"}, {GITHUB_WORKER, "github"}};
    Arena *arena = checks->arena;
    bool elsewhere =
        *checks->settings->url && !path_stat(program_sibling("outboard-driver", arena), NULL);
    for (size_t i = 0; i < COUNT_OF(WORKERS); i++) {
        const char *command = arena_printf(arena, "outboard-%s", WORKERS[i].name);
        if (elsewhere) {
            report_untried(checks, WORKERS[i].name,
                           arena_printf(arena, "run `%s --check` where that one runs", command));
        } else {
            check_service(checks, WORKERS[i].program, command);
        }
    }
}

/* ssh says what its configuration comes to, with whatever else the user's files have in them. */
static void check_ssh_client(LocalChecks *checks) {
    SCOPED(ProcessOutput) output = {0};
    process_run(&(ProcessSpec){STRINGS("ssh", "-G", "ses_0")}, S(""), deadline_in(CHECK_MS),
                &output, IGNORE_ERROR);
    Slice resolved = buf_slice(&output.out);
    const char *program = program_sibling("outboard", checks->arena);
    if (!slice_contains(resolved, S(" ssh '%h'"))) {
        report_untried(checks, "editors",
                       "`outboard editors` sets up ssh and editors for this user");
    } else if (slice_contains(resolved, slice_of(program))) {
        report(checks, "editors", true, "ssh reaches sessions through this program");
    } else {
        show_finding(checks, BOLD, "warn", "editors",
                     "ssh starts another copy of outboard; run `outboard editors` again");
    }
}

bool command_doctor(Invocation *invocation, Error *err) {
    LocalChecks checks = {&invocation->settings, &invocation->settings.arena};
    check_spelling(&checks);
    check_variables(&checks);
    if (!invocation_load(invocation, err)) {
        return false;
    }
    check_values(&checks);
    check_stores(&checks);
    check_service(&checks, GATEWAY, "outboard-gateway");
    check_workers(&checks);
    check_ssh_client(&checks);
    return checks.faults == 0 || fail(err, ERR_MISCONFIGURED, "%d %s to mend", checks.faults,
                                      checks.faults == 1 ? "fault" : "faults");
}
