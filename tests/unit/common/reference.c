/* The manual and the compose file, held against the table of settings. */
#include "common/io/file.h"
#include "services/shared/settings.h"

#include <criterion/criterion.h>
#include <ctype.h>

static Arena arena;

static Slice source_file(const char *name) {
    SCOPED(Buf) text = {0};
    cr_assert(file_read(path_join(&arena, SOURCE_DIR, name), &text, IGNORE_ERROR));
    return arena_copy(&arena, buf_slice(&text));
}

typedef struct {
    Slice name;
    bool secret;
    Slice fallbacks; /* of all the variables in its row */
    Slice meaning;
} Documented;
typedef ARRAY(Documented) Reference;

static Reference reference(void) {
    Reference all = {0};
    for (Slice page = source_file("docs/configuration.md"); page.len;) {
        Slice row = slice_split(&page, '\n');
        if (!slice_take_prefix(&row, S("| `")) || !isupper((unsigned char)row.data[0])) {
            continue;
        }
        Slice names = slice_split(&row, '|');
        Slice fallbacks = slice_split(&row, '|');
        while (names.len) {
            Slice name = slice_split(&names, '`');
            bool secret = slice_contains(slice_split(&names, '`'), S("†"));
            *ARRAY_PUSH(&arena, &all) = (Documented){name, secret, fallbacks, row};
        }
    }
    return all;
}

static const ConfigVar *setting_named(Slice name) {
    for (size_t i = 0; i < SETTINGS_COUNT; i++) {
        if (slice_is(name, SETTINGS[i].name)) {
            return &SETTINGS[i];
        }
    }
    return NULL;
}

/* The manual says in words what these defaults come to. */
static bool default_is_described(const ConfigVar *var) {
    return strings_have(
        STRINGS("OUTBOARD_USER_SANDBOXES", "OUTBOARD_DRIVER_FOLDER", "OUTBOARD_VERCEL_LIFETIME_S"),
        var->name);
}

Test(reference, the_manual_has_each_variable_once) {
    Reference all = reference();
    for (size_t i = 0; i < SETTINGS_COUNT; i++) {
        int rows = 0;
        EACH (entry, all) {
            rows += slice_is(entry->name, SETTINGS[i].name);
        }
        cr_expect(rows == 1, "%s is in %d rows", SETTINGS[i].name, rows);
    }
}

Test(reference, the_manual_tells_the_truth_about_each) {
    Reference all = reference();
    EACH (entry, all) {
        const ConfigVar *var = setting_named(entry->name);
        cr_assert(var, "nothing reads %.*s", SLICE_ARG(entry->name));
        cr_expect(entry->secret == var->secret, "%s: the † is wrong", var->name);
        cr_expect(!var->fallback || default_is_described(var) ||
                      slice_contains(entry->fallbacks, slice_of(var->fallback)),
                  "%s: the default is %s", var->name, var->fallback);
        for (Slice choices = slice_of(var->choices ? var->choices : ""); choices.len;) {
            Slice choice = slice_split(&choices, ' ');
            cr_expect(slice_contains(entry->fallbacks, choice) ||
                          slice_contains(entry->meaning, choice),
                      "%s: it may be %.*s", var->name, SLICE_ARG(choice));
        }
    }
}

/* These name a host's folders, accounts or addresses, a single replica, or a pod's identity. */
static bool makes_no_sense_in_compose(const ConfigVar *var) {
    EACH (prefix, SLICES(S("AWS_CONTAINER_"), S("AWS_ROLE_"), S("AWS_WEB_IDENTITY_"),
                         S("AWS_ENDPOINT_URL_STS"), S("AZURE_FEDERATED_"))) {
        if (slice_starts_with(slice_of(var->name), *prefix)) {
            return true;
        }
    }
    return strings_have(STRINGS("OUTBOARD_WORKER_NAME", "OUTBOARD_DRIVER_FOLDER",
                                "OUTBOARD_NAMED_REPOS", "OUTBOARD_TUNNEL_LISTEN",
                                "OUTBOARD_TUNNEL_ADDRESS", "OUTBOARD_SANDBOX_UID",
                                "OUTBOARD_SANDBOX_OVERLAYS", "OUTBOARD_SANDBOX_CGROUPS"),
                        var->name);
}

Test(reference, compose_passes_on_each_variable_of_a_service) {
    Slice compose = source_file("docker-compose.yml");
    for (size_t i = 0; i < SETTINGS_COUNT; i++) {
        const ConfigVar *var = &SETTINGS[i];
        bool passed =
            slice_contains(compose, slice_of(arena_printf(&arena, " %s:", var->name))) ||
            slice_contains(compose, slice_of(arena_printf(&arena, " %s_FILE:", var->name)));
        cr_expect(passed || !(var->readers & ALL_SERVICES) || makes_no_sense_in_compose(var),
                  "docker-compose.yml lacks %s", var->name);
    }
}
