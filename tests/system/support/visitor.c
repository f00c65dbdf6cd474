#include "tests/system/support/visitor.h"

#include <string.h>

#define CLIENTS SOURCE_DIR "/tests/clients/dist"

const char *key_header(void) {
    return fmt("Authorization: Bearer %s", stack.token);
}

const char *preview_host(const char *session, int port) {
    return fmt("Host: %d-ses-%s.localhost%s", port, session + strlen("ses_"),
               strrchr(stack.url, ':'));
}

Response preview_get(const char *session, int port, const char *path) {
    return request("GET", fmt("%s%s", stack.url, path),
                   STRINGS(preview_host(session, port), key_header()), NULL);
}

const char *preview_cookie(const char *session, int port) {
    Response made =
        api("POST", fmt("/v1/sessions/%s/previews", session), fmt("{\"port\": %d}", port));
    cr_assert(made.status == 201, "%s", made.body.data);
    const char *path = json_text_at(made.json, "link") + strlen(json_text_at(made.json, "url"));
    Response entered =
        request("GET", fmt("%s%s", stack.url, path), STRINGS(preview_host(session, port)), NULL);
    cr_assert(entered.status == 303, "%s", entered.body.data);
    const char *cookie = strstr(entered.headers, "Cookie: ");
    return fmt("%.*s", (int)strcspn(cookie, ";"), cookie);
}

const char *curl_to(const char *path) {
    return fmt("curl -sS --noproxy '*' -H '%s' '%s%s'", key_header(), stack.url, path);
}

void upload(const char *session, const char *local_path, const char *path) {
    sh(fmt("%s --fail-with-body -T '%s'",
           curl_to(fmt("/v1/sessions/%s/files/content?path=%s", session, path)), local_path));
}

const char *process_begin(const char *session, const char *command) {
    const char *body = dump(keep(json_pack("{ss}", "command", command)));
    return json_text_at(run_result(session_do(session, "processes", body)), "process.id");
}

void app_start(const char *session, int port, const char *host) {
    upload(session, CLIENTS "/app.cjs", "app.cjs");
    process_begin(session, fmt("node app.cjs %d %s", port, host));
    WAIT_UNTIL(preview_get(session, port, "/").status == 200);
}

Background *visitor_start(const char *scene, const char *url, Strings headers) {
    Strings argv = {0};
    strings_extend(&test_arena, &argv, STRINGS("node", CLIENTS "/visitor.cjs", scene, url));
    strings_extend(&test_arena, &argv, headers);
    return background_start(argv, NOTHING);
}

void visitor_finish(Background *visitor) {
    int status = background_stop(visitor, 0);
    cr_assert(status == 0 && strstr(slurp(visitor->log), "done"), "%s", slurp(visitor->log));
}
