/* `outboard share`. */
#include "services/cli/people.h"

static bool make_link(Client *client, const Options *options, const char *const *words,
                      Error *err) {
    OWNED(json_t) request = json_object();
    OWNED(json_t) share = add_expiry(request, options, err)
                              ? client_json(client, client_session_path(client, words[0], "shares"),
                                            STEAL(request), err)
                              : NULL;
    if (share) {
        show_line(PLAIN, "%s", json_text_at(share, "url"));
    }
    return share != NULL;
}

static void show_member(const json_t *member) {
    show_line(PLAIN, "%-24s  %-6s  %s", json_text_at(member, "user"),
              json_text_at(member, "access"), json_text_at(member, "name"));
}

static void show_link(const json_t *share) {
    const char *expiry = json_text_at(share, "expires_at");
    show_line(PLAIN, "%-24s  link    %s%s", json_text_at(share, "id"), *expiry ? "until " : "",
              expiry);
}

static bool add(Client *client, const Options *options, const char *const *words, Error *err) {
    json_t *request = json_pack("{so so}", "user", json_text(slice_of(words[1])), "access",
                                json_text_or_null(options->access));
    OWNED(json_t) member =
        client_json(client, client_session_path(client, words[0], "members"), request, err);
    if (member) {
        show_member(member);
    }
    return member != NULL;
}

static bool list(Client *client, const Options *options, const char *const *words, Error *err) {
    return client_each(client, client_session_path(client, words[0], "members"), "members",
                       show_member, err) &&
           (client_each(client, client_session_path(client, words[0], "shares"), "shares",
                        show_link, err) ||
            error_is(err, "forbidden"));
}

static bool remove_one(Client *client, const Options *options, const char *const *words,
                       Error *err) {
    bool is_link = slice_starts_with(slice_of(words[1]), S("shr_"));
    const char *path = client_session_path(client, words[0], is_link ? "shares/" : "members/");
    OWNED(json_t) done = client_at(client, "DELETE", path, words[1], NULL, err);
    return done != NULL;
}

bool command_share(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {
        {"link", 1, make_link}, {"add", 2, add}, {"list", 1, list}, {"remove", 2, remove_one}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS),
                          "link SESSION, add SESSION USER, list SESSION or remove SESSION ID", err);
}
