#include "tests/system/support/fake_gitlab.h"

#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/servers.h"

#include <string.h>

static const char *origin;
static const char *listen_at;

const char *gitlab_git_url(const char *project) {
    return fmt("http://any:glpat-writer@%s/gitlab/%s.git", origin + strlen("http://"), project);
}

const char *gitlab_start(void) {
    sh("git init -q --bare -b trunk gitlab/" PROJECT ".git");
    origin = fake_start("gitlab", STRINGS("--root", fmt("%s/gitlab", scratch())));
    listen_at = fmt("127.0.0.1:%d", free_port());
    gitlab_control("settings", "{'page_max': 2}");
    gitlab_control("people", "{'owner': {'id': 1, 'roles': {'acme': 50}, 'admin': true},"
                             " 'writer': {'id': 7, 'roles': {'acme/team': 40}},"
                             " 'reader': {'id': 8, 'roles': {'" PROJECT "': 20}},"
                             " 'outboard': {'id': 9, 'roles': {'acme': 30}}}");
    sh(fmt("git init -q -b trunk clone; cd clone; git remote add origin %s; seq 20 >lines\n"
           "git add .; git commit -qm First; git push -qu origin trunk",
           gitlab_git_url(PROJECT)));
    return fmt("%s/gitlab", origin);
}

const char *gitlab_setup(const char *who, const char *variables, const char *arguments) {
    return sh(fmt("echo glpat-%s | env GITLAB_URL=%s/gitlab OUTBOARD_PUBLIC_URL=http://%s %s "
                  "%s gitlab setup %s 2>&1 || echo FAILED",
                  who, origin, listen_at, variables, program("outboard"), arguments));
}

void gitlab_stack_up(bool signs_in, Strings more) {
    const char *said = gitlab_setup("owner", "", "acme");
    cr_assert(!strstr(said, "FAILED"), "%s", said);
    const char *saved = sh(signs_in ? "cat gitlab.env" : "grep -v CLIENT gitlab.env");
    Strings env = strings_split(&test_arena, slice_of(saved), '\n');
    strings_extend(&test_arena, &env, more);
    stack_up(model_start(env), STRINGS("--listen", listen_at));
}

Person gitlab_connect_writer(void) {
    Person person = person_new("Ann", "member");
    sql(fmt("INSERT INTO identities (issuer, subject, provider, user_id)"
            " VALUES ('%s/gitlab', '7', 'gitlab', '%s')",
            origin, person.id));
    return person;
}

json_t *gitlab(const char *who, const char *method, const char *path, const char *body) {
    Response answer =
        request(method, fmt("%s/gitlab/api/v4%s", origin, path),
                STRINGS(fmt("PRIVATE-TOKEN: glpat-%s", who), "Content-Type: application/json"),
                body ? requote(body) : NULL);
    cr_assert(answer.status / 100 == 2, "%s %s: %d %s", method, path, answer.status,
              answer.body.data);
    return answer.json;
}

json_t *gitlab_control(const char *route, const char *body) {
    return fake_control(origin, route, requote(body));
}

json_t *gitlab_state(const char *name) {
    return json_at(fake_control(origin, "state", NULL), name);
}
