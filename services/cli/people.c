#include "services/cli/people.h"

#include "common/crypto/encoding.h"
#include "common/io/file.h"
#include "services/cli/render.h"

bool subcommand_run(Invocation *invocation, const Subcommand *table, size_t count,
                    const char *usage, Error *err) {
    Strings words = invocation->options.words;
    for (const Subcommand *form = table; form < table + count; form++) {
        if (words.count == form->word_count + 1 && text_equal(words.items[0], form->name)) {
            SCOPED(Client) client = {.prints_json = invocation->options.json != NULL};
            return invocation_load(invocation, err) &&
                   client_open(&client, &invocation->settings, NULL, err) &&
                   form->run(&client, &invocation->options, words.items + 1, err);
        }
    }
    return fail(err, ERR_USAGE, "say %s", usage);
}

json_t *client_at(Client *client, const char *method, const char *path, const char *id,
                  json_t *body, Error *err) {
    OWNED(json_t) sent = body;
    SCOPED(Buf) target = {0};
    buf_add_text(&target, path);
    percent_encode(&target, slice_of(id));
    HttpCall call = {method, .headers = STRINGS("Content-Type: application/json"),
                     sent ? json_dump_in(&client->arena, sent) : S("")};
    SCOPED(HttpReply) reply = {0};
    return client_send(client, target.data, call, &reply, err)
               ? json_parse(buf_slice(&reply.body), err)
               : NULL;
}

bool client_each(Client *client, const char *path, const char *name,
                 void (*visit)(const json_t *item), Error *err) {
    const char *cursor = "";
    const char *joint = slice_contains(slice_of(path), S("?")) ? "&cursor=" : "?cursor=";
    do {
        const char *query = arena_printf(&client->arena, "%s%s", path, *cursor ? joint : "");
        OWNED(json_t) page = client_at(client, NULL, query, cursor, NULL, err);
        if (!page) {
            return false;
        }
        for (size_t i = 0; i < json_array_size(json_at(page, name)); i++) {
            (client->prints_json ? render_json : visit)(json_array_get(json_at(page, name), i));
        }
        cursor = arena_text(&client->arena, json_slice_at(page, "next_cursor"));
    } while (*cursor);
    return true;
}

bool add_expiry(json_t *request, const Options *options, Error *err) {
    static const struct {
        const char *suffix;
        int64_t ms;
    } UNITS[] = {{"s", SECOND_MS}, {"m", MINUTE_MS}, {"h", HOUR_MS}, {"d", DAY_MS}};
    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        Slice text = slice_of(options->expires);
        int64_t count = 0;
        if (slice_take_suffix(&text, slice_of(UNITS[i].suffix)) && slice_to_int(text, &count) &&
            count > 0 && count <= INT32_MAX) {
            json_object_set_new(request, "expires_in_s",
                                json_integer(count * (UNITS[i].ms / SECOND_MS)));
            return true;
        }
    }
    return !options->expires ||
           fail(err, ERR_USAGE, "--expires takes a time such as 90d, 12h, 30m or 60s");
}

const char *repo_as_sent(Slice typed, Arena *arena) {
    Slice text = slice_trim(typed);
    bool is_relative = slice_is(text, ".") || slice_starts_with(text, S("./")) ||
                       slice_starts_with(text, S("../"));
    const char *here = is_relative ? path_resolve(".", arena, IGNORE_ERROR) : NULL;
    return here ? path_join(arena, here, arena_text(arena, text)) : arena_text(arena, text);
}
