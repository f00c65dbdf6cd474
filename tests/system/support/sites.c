#include "tests/system/support/sites.h"

#include <string.h>

#define NEW_KEY "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "

Sites sites;

Strings sites_start(Strings env) {
    sh("mkdir -p sites/private; cd sites; echo public >page; echo private >private/page;" NEW_KEY
       "-subj /CN=authority -keyout ca.key -out ca.pem;" NEW_KEY
       "-subj /CN=sites -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
       "-addext 'subjectAltName=DNS:*.site.test' -addext basicConstraints=CA:FALSE;"
       "cat ca.key ca.pem >with-key.pem");
    Background *server =
        background_start(STRINGS("node", SOURCE_DIR "/tests/clients/dist/sites.cjs",
                                 fmt("%s/sites", scratch()), SITE_TOKEN),
                         NOTHING);
    char *ports = (char *)background_first_line(server);
    int *const slots[] = {&sites.secure, &sites.plain, &sites.greeter, &sites.proxy};
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        *slots[i] = (int)strtol(ports, &ports, 10);
    }
    cr_assert(sites.proxy, "%s", slurp(server->log));
    sites.log = server->log;
    sites.pid = server->pid;
    Strings all = {0};
    strings_extend(&test_arena, &all, env);
    strings_extend(
        &test_arena, &all,
        STRINGS("OUTBOARD_NETWORK=", fmt("SSL_CERT_FILE=%s/sites/with-key.pem", scratch()),
                fmt("OUTBOARD_PRIVATE_DESTINATIONS=127.0.0.1:%d, 127.0.0.0/8:%d "
                    "*.site.test:%d proxied.site.test",
                    sites.secure, sites.plain, sites.greeter)));
    return all;
}

const char *sites_exec(const char *session, const char *command) {
    return exec_ok(session,
                   fmt("export SECURE=https://api.site.test:%d PLAIN=http://api.site.test:%d; %s",
                       sites.secure, sites.plain, command));
}

int64_t decisions_counted(const char *session, const char *type, const char *part) {
    json_t *events = events_of(session, type);
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *data = json_at(json_array_get(events, i), "data");
        count += strstr(dump(data), part) ? json_int_at(data, "count") : 0;
    }
    return count;
}
