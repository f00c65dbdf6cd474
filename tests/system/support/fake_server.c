#include "tests/system/support/fake_server.h"

#include <string.h>

const char *fake_start(const char *name, Strings args) {
    Strings argv = STRINGS("node", fmt(SOURCE_DIR "/tests/fakes/dist/%s.js", name));
    strings_extend(&test_arena, &argv, args);
    return background_first_line(background_start(argv, NOTHING));
}

json_t *fake_control(const char *url, const char *route, const char *body) {
    Response response =
        request(body ? "POST" : "GET", fmt("%s/control/%s", url, route), NOTHING, body);
    cr_assert(response.status == 200 && response.json, "the stand-in did not take %s: %s", route,
              body ? body : "");
    return response.json;
}

const char *requote(const char *text) {
    char *json = (char *)fmt("%s", text);
    for (char *quote = json; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    return json;
}
