/* `outboard mcp`. Credentials come from a file, never from an argument, which others could read. */
#include "common/base/utf8.h"
#include "common/crypto/encoding.h"
#include "services/cli/input.h"
#include "services/cli/people.h"

#define SERVERS "/v1/mcp-servers"
#define HEADERS_MAX_BYTES (128 * KIB)

static bool read_headers(const char *path, json_t *headers, Error *err) {
    SCOPED(Buf) file = {.limit = HEADERS_MAX_BYTES};
    SCOPED(Buf) text = {0};
    if (!input_read(path, &file, err) || !(utf8_from_file(&text, buf_slice(&file)) ||
                                           fail(err, ERR_INVALID, "%s is not text", path))) {
        return false;
    }
    Slice rest = buf_slice(&text);
    for (int number = 1; rest.len; number++) {
        Slice value = slice_trim(slice_split(&rest, '\n'));
        if (!value.len || slice_starts_with(value, S("#"))) {
            continue;
        }
        Slice name = slice_trim(slice_split(&value, ':'));
        if (!value.len) {
            return fail(err, ERR_INVALID,
                        "line %d of %s must be a header, as in "
                        "`Authorization: Bearer TOKEN`",
                        number, path);
        }
        json_object_setn_new(headers, name.data, name.len, json_text(value));
    }
    return true;
}

static void show_server(const json_t *server) {
    SCOPED(Buf) terms = {0};
    EACH (field, STRINGS("headers", "tools")) {
        const json_t *list = json_at(server, *field);
        for (size_t i = 0; i < json_array_size(list); i++) {
            buf_printf(&terms, i ? "," : "  %s: ", *field);
            buf_add(&terms, json_slice_at(json_array_get(list, i), ""));
        }
    }
    show_line(PLAIN, "%-24s  %s%s%s", json_text_at(server, "name"), json_text_at(server, "origin"),
              json_text_at(server, "fault"), buf_text(&terms));
}

static bool show_tools(Client *client, const Options *options, const char *const *words,
                       Error *err) {
    SCOPED(Buf) path = {0};
    buf_add_text(&path, SERVERS "/");
    percent_encode(&path, slice_of(words[0]));
    buf_add_text(&path, "/tools");
    OWNED(json_t) listing = client_json(client, buf_text(&path), NULL, err);
    for (size_t i = 0; i < json_array_size(json_at(listing, "tools")); i++) {
        const json_t *tool = json_array_get(json_at(listing, "tools"), i);
        const char *skipped = json_text_at(tool, "skipped");
        show_line(*skipped ? FAINT : PLAIN, "%s%s%s%s", json_text_at(tool, "name"),
                  json_is_true(json_at(tool, "read_only")) ? "  read-only" : "",
                  *skipped ? "  skipped: " : "", skipped);
    }
    return listing != NULL;
}

static bool set(Client *client, const Options *options, const char *const *words, Error *err) {
    OWNED(json_t) request = json_pack("{so s{} so*}", "url", json_text(slice_of(words[1])),
                                      "headers", "tools", options->tools ? json_array() : NULL);
    for (Slice rest = slice_of(options->tools); rest.len;) {
        json_array_append_new(json_at(request, "tools"), json_text(slice_split(&rest, ',')));
    }
    if (options->headers && !read_headers(options->headers, json_at(request, "headers"), err)) {
        return false;
    }
    OWNED(json_t) server = client_at(client, "PUT", SERVERS "/", words[0], STEAL(request), err);
    if (!server) {
        return false;
    }
    show_server(server);
    return show_tools(client, options, words, err) || error_wrap(err, "it is saved, but");
}

static bool list(Client *client, const Options *options, const char *const *words, Error *err) {
    return client_each(client, SERVERS, "mcp_servers", show_server, err);
}

static bool delete_one(Client *client, const Options *options, const char *const *words,
                       Error *err) {
    OWNED(json_t) done = client_at(client, "DELETE", SERVERS "/", words[0], NULL, err);
    return done != NULL;
}

bool command_mcp(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {
        {"set", 2, set}, {"list", 0, list}, {"tools", 1, show_tools}, {"delete", 1, delete_one}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS),
                          "set NAME URL, list, tools NAME or delete NAME", err);
}
