/* `outboard base` and `outboard prebuild`. */
#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "proto/session/templates.h"
#include "services/cli/archive.h"
#include "services/cli/commands/commands.h"
#include "services/cli/registry.h"
#include "services/cli/turn.h"

#define SCRIPT_MAX_BYTES (64 * KIB)
#define NEWEST "latest"

/* Bash would take a BOM or a CR for part of a word. */
static bool add_script(json_t *request, const char *field, const char *path, Error *err) {
    SCOPED(Buf) file = {.limit = SCRIPT_MAX_BYTES};
    SCOPED(Buf) clean = {0};
    if (!path || !file_read(path, &file, err)) {
        return !path;
    }
    if (!utf8_from_file(&clean, buf_slice(&file))) {
        return fail(err, ERR_INVALID, "%s is not text; save it as UTF-8", path);
    }
    json_object_set_new(request, field, json_text(buf_slice(&clean)));
    return true;
}

static bool name_part(void *parts, Slice part, Error *err) {
    SCOPED(Arena) arena = {0};
    json_array_append_new(parts, json_string(sha256_hex(part, &arena)));
    return true;
}

static bool upload_part(void *client, Slice part, Error *err) {
    SCOPED(HttpReply) reply = {0};
    HttpCall call = {"POST", .headers = STRINGS("Content-Type: application/octet-stream"), part};
    return client_send(client, "/v1/uploads", call, &reply, err);
}

static bool add_archive(json_t *request, const ImageArchive *archive, Error *err) {
    json_t *layers = json_array();
    json_object_set_new(request, "layers", layers);
    json_object_set_new(request, "env", strings_json(archive->env));
    EACH (layer, archive->layers) {
        json_t *parts = json_array();
        json_array_append_new(layers, parts);
        if (!archive_read_layer(archive, *layer, name_part, parts, err)) {
            return false;
        }
    }
    return true;
}

/* Nothing is uploaded unless the gateway finds that the inputs are new. */
static json_t *submit(Client *client, json_t *request, const ImageArchive *archive, Error *err) {
    json_t *answer = client_json(client, "/v1/images", json_incref(request), err);
    if (answer || !error_is(err, "not_uploaded")) {
        return answer;
    }
    show_line(FAINT, "Uploading the image's layers");
    EACH (layer, archive->layers) {
        if (!archive_read_layer(archive, *layer, upload_part, client, err)) {
            return NULL;
        }
    }
    return client_json(client, "/v1/images", json_incref(request), err);
}

static bool follow_build(Client *client, const json_t *accepted, Error *err) {
    return turn_follow(client, json_text_at(accepted, "session_id"), 0,
                       json_text_at(accepted, "run_id"), err);
}

static bool show_images(json_t *stolen_page, const char *only) {
    OWNED(json_t) page = stolen_page;
    JSON_EACH (image, json_at(page, "images")) {
        bool in_use = json_is_true(json_at(image, "in_use"));
        if (!only || text_equal(json_text_at(image, "name"), only)) {
            show_line(in_use ? BOLD : PLAIN, "%s@%s  %s  %.16s  %6.0f MiB%s%s",
                      json_text_at(image, "name"), json_text_at(image, "version"),
                      json_text_at(image, "provider"), json_text_at(image, "created_at"),
                      (double)json_int_at(image, "size_bytes") / MIB, in_use ? "  in use" : "",
                      in_use && *json_text_at(image, "override") ? ", by override" : "");
        }
    }
    return page != NULL;
}

static bool build(Client *client, const Options *options, const char *name, Error *err) {
    OWNED(json_t) request = json_pack(
        "{so so* so* sb}", "name", option_json(name), "parent", option_json(options->parent),
        "provider", option_json(options->provider), "force", options->force != NULL);
    ImageArchive archive = {0};
    if (!options->from && !options->script) {
        return fail(err, ERR_USAGE, "a build needs --from, --script or both");
    }
    if (!add_script(request, "script", options->script, err) ||
        !add_script(request, "smoke_test", options->smoke_test, err)) {
        return false;
    }
    SCOPED(PulledImage) pulled = {.archive = options->from};
    if (slice_starts_with(slice_of(options->from), S(REGISTRY_PREFIX))) {
        show_line(FAINT, "Pulling %s", options->from);
        if (!registry_pull(options->from, &client->arena, &pulled, err)) {
            return false;
        }
    }
    if (pulled.archive && !(archive_inspect(pulled.archive, &client->arena, &archive, err) &&
                            add_archive(request, &archive, err))) {
        return false;
    }
    OWNED(json_t) answer = submit(client, request, &archive, err);
    bool begun = *json_text_at(answer, "run_id");
    if (!answer || (begun && !follow_build(client, answer, err))) {
        return false;
    }
    show_line(GOOD, "%s@%s %s", name, json_text_at(answer, "version"),
              begun ? "passed its smoke test" : "has these inputs already");
    return show_images(client_json(client, "/v1/images", NULL, err), name);
}

static bool use(Client *client, const char *name, const char *version, Error *err) {
    json_t *request = json_pack("{so so*}", "name", option_json(name), "version",
                                text_equal(version, NEWEST) ? NULL : option_json(version));
    return show_images(client_json(client, "/v1/images/override", request, err), name);
}

static bool roll_back(Client *client, const char *name, Error *err) {
    OWNED(json_t) page = client_json(client, "/v1/images", NULL, err);
    const char *current = NULL;
    JSON_EACH (image, json_at(page, "images")) {
        const char *version = json_text_at(image, "version");
        if (!text_equal(json_text_at(image, "name"), name)) {
            continue;
        }
        if (current && !text_equal(version, current)) {
            return use(client, name, version, err);
        }
        current = json_is_true(json_at(image, "in_use")) ? version : current;
    }
    if (page) {
        return fail(err, ERR_NOT_FOUND, "%s has no version before the one in use", name);
    }
    return false;
}

bool command_base(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    Strings words = options->words;
    const char *action = words.count ? words.items[0] : "";
    const char *name = options->name ? options->name : DEFAULT_IMAGE;
    bool known = words.count == 1 ? text_equal(action, "build") || text_equal(action, "list") ||
                                        text_equal(action, "rollback")
                                  : words.count == 2 && text_equal(action, "use");
    if (!known) {
        return fail(err, ERR_USAGE, "say build, list, rollback, or use and a version");
    }
    SCOPED(Client) client = {.data_dir = invocation->options.data_dir};
    if (!invocation_connect(invocation, &client, err)) {
        return false;
    }
    if (text_equal(action, "list")) {
        return show_images(client_json(&client, "/v1/images", NULL, err), options->name);
    }
    if (text_equal(action, "build")) {
        return build(&client, options, name, err);
    }
    return words.count == 2 ? use(&client, name, words.items[1], err)
                            : roll_back(&client, name, err);
}

bool command_prebuild(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    SCOPED(Client) client = {.data_dir = invocation->options.data_dir};
    const char *repo = options->words.items[0];
    if (!client_open_for_repo(&client, invocation, &repo, err)) {
        return false;
    }
    OWNED(json_t) accepted = client_json(&client, "/v1/prebuilds",
                                         json_pack("{so so*}", "repo", option_json(repo),
                                                   "provider", option_json(options->provider)),
                                         err);
    if (!accepted || !follow_build(&client, accepted, err)) {
        return false;
    }
    show_line(GOOD, "New sessions on %s start from this prebuild.", repo);
    return true;
}
