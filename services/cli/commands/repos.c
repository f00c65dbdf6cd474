/* The command that says what Outboard does unasked in a repository. */
#include "services/cli/commands/commands.h"

#define SETTINGS "/v1/repo-settings"

/* Each setting's name in the command, and in the API. */
static const char *const NAMES[][2] = {
    {"review", "review"}, {"keep-mergeable", "keep_mergeable"}, {"fix-checks", "fix_checks"}};

static void show_settings(const json_t *row) {
    SCOPED(Buf) set = {0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const json_t *value = json_at(row, NAMES[i][1]);
        if (json_is_integer(value)) {
            buf_printf(&set, "  %s %d", NAMES[i][0], (int)json_integer_value(value));
        } else if (json_is_boolean(value)) {
            buf_printf(&set, "  %s %s", NAMES[i][0], json_is_true(value) ? "on" : "off");
        }
    }
    show_line(PLAIN, "%s  %-32s%s", json_text_at(row, "id"), json_text_at(row, "repo"),
              buf_text(&set));
}

static json_t *value_of(const char *name, const char *word, Error *err) {
    int64_t count = 0;
    if (text_equal(word, "default")) {
        return json_null();
    }
    if (text_equal(name, "fix-checks")) {
        if (text_equal(word, "off") || slice_to_int(slice_of(word), &count)) {
            return json_integer(count);
        }
        fail(err, ERR_USAGE, "fix-checks takes a number of tries, off or default");
        return NULL;
    }
    if (strings_have(STRINGS("on", "off"), word)) {
        return json_boolean(text_equal(word, "on"));
    }
    fail(err, ERR_USAGE, "%s takes on, off or default", name);
    return NULL;
}

static bool set_one(Client *client, const Options *options, Error *err) {
    const char *const *words = options->words.items;
    const char *field = NULL;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        field = text_equal(words[1], NAMES[i][0]) ? NAMES[i][1] : field;
    }
    if (!field) {
        return fail(err, ERR_USAGE, "the setting must be review, keep-mergeable or fix-checks");
    }
    json_t *value = value_of(words[1], words[2], err);
    if (!value) {
        return false;
    }
    json_t *request = json_pack("{so so}", "repo", json_text(slice_of(words[0])), field, value);
    return show_reply(client, client_request(client, "PATCH", SETTINGS, request, err),
                      show_settings);
}

bool command_repos(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {{"list", 0, .path = SETTINGS, "settings", show_settings},
                                       {"set", 3, set_one},
                                       {"delete", 1, .path = SETTINGS "/"}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS),
                          "list, set REPO SETTING VALUE or delete ID", err);
}
