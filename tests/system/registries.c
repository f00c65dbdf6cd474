/* Images that are pulled by name, from Debian's docker-registry behind a login and TLS. */
#include "tests/system/support/people.h"
#include "tests/system/support/servers.h"
#include "tests/system/support/sites.h"

#include <string.h>

/* This is the bcrypt hash of SITE_TOKEN. */
#define HASH "$2y$04$bv6wWSsfP62fxDYqkTbX4.cb23z/eAOavL/DqdrJyDwzGHil6ypxC"

static int port;

/* It has the image `whole`, and `lean`, which lacks rg, and `bare`, which lacks git too. */
static void start_stack_and_registry(const char *variable) {
    Strings env = sites_start(STRINGS(variable));
    port = free_port();
    sh(fmt(
        "echo 'ci:%s' >users; echo '{version: 0.1, storage: {filesystem: {rootdirectory: blobs}},"
        " auth: {htpasswd: {realm: r, path: users}}, http: {addr: \"127.0.0.1:%d\","
        " tls: {certificate: sites/cert.pem, key: sites/key.pem}}}' >registry.yml",
        HASH, port));
    background_start(STRINGS("docker-registry", "serve", "registry.yml"), NOTHING);
    sh("bash " SOURCE_DIR
       "/tests/system/support/rootfs.sh rootfs tee; echo one >rootfs/etc/flavour;"
       "mkdir rg git; mkdir -p {rg,git}/usr/bin; mv rootfs/usr/bin/rg rg/usr/bin;"
       "mv rootfs/usr/bin/git git/usr/bin; for l in rootfs git rg; do tar -C $l -cf $l.tar .; "
       "done");
    WAIT_UNTIL(sh_try(fmt("exec 3<>/dev/tcp/127.0.0.1/%d", port)).status == 0);
    sh(fmt(
        "skopeo login --tls-verify=false --authfile auth.json -u ci -p " SITE_TOKEN " 127.0.0.1:%d;"
        "push() { name=$1; shift; ids=$(sha256sum \"$@\" | sed -E 's/ .*/\"/; s/^/\"sha256:/' | "
        "paste -sd,);"
        " echo '{\"architecture\":\"'$(dpkg --print-architecture)'\",\"os\":\"linux\",\"config\":"
        "{\"Env\":[\"WORD=a  $b\"]},\"rootfs\":{\"type\":\"layers\",\"diff_ids\":['$ids']}}' "
        ">c.json;"
        " echo '[{\"Config\":\"c.json\",\"Layers\":['$(printf '\"%%s\"\\n' \"$@\" | paste "
        "-sd,)']}]' >manifest.json;"
        " tar cf saved.tar manifest.json c.json \"$@\"; skopeo copy -q --authfile auth.json"
        " --dest-tls-verify=false docker-archive:saved.tar docker://127.0.0.1:%d/$name; };"
        "push bare rootfs.tar; push lean rootfs.tar git.tar; push whole rootfs.tar git.tar rg.tar",
        port, port));
    Strings all = STRINGS(fmt("OUTBOARD_PRIVATE_DESTINATIONS=images.site.test:%d", port));
    EACH (entry, env) {
        if (!strstr(*entry, "PRIVATE_DESTINATIONS")) {
            strings_add(&test_arena, &all, *entry);
        }
    }
    stack_up(all, NOTHING);
}

SYSTEM_TEST(slow_registries, a_base_image_is_pulled_with_this_machines_login) {
    start_stack_and_registry("UNUSED=1");
    sh(fmt("mkdir -p temporary .config/containers;"
           "printf '[[registry]]\\nlocation = \"127.0.0.1:%d\"\\ninsecure = true\\n'"
           " >.config/containers/registries.conf",
           port));
    const char *build = fmt("base build --from docker://127.0.0.1:%d/whole", port);
    const char *temporary = fmt("TMPDIR=%s/temporary", scratch());
    EXPECT_HAS(outboard_try(build, STRINGS(temporary, "REGISTRY_AUTH_FILE=absent.json")).out,
               "authentication required");
    Strings login = STRINGS(temporary, "REGISTRY_AUTH_FILE=auth.json");
    EXPECT_HAS(outboard_try(build, login).out, "passed its smoke test");
    EXPECT_HAS(outboard_try(build, login).out, "has these inputs already");
    EXPECT_TEXT(exec_ok(session_new("{}"), "cat /etc/flavour; echo \"$WORD\""), "one\na  $b");
    EXPECT_TEXT(sh("ls -A temporary"), "");
}

static const char *session_on_image(const char *host, const char *name) {
    sh(fmt("git init -q -b main app; cd app; echo '{\"image\": \"%s:%d/%s\"}' >.devcontainer.json;"
           "git add .; git commit -qm Image --allow-empty",
           host, port, name));
    return session_new(fmt("{\"repo\": \"%s/app\"}", scratch()));
}

static void expect_usual_system(const char *host, const char *name, const char *reason) {
    const char *session = session_on_image(host, name);
    EXPECT_TEXT(exec_ok(session, "test -e /etc/flavour || git log -1 --format=%s"), "Image");
    EXPECT_HAS(dump(events_of(session, "script.finished")), reason);
}

SYSTEM_TEST(slow_registries, a_dev_containers_image_is_pulled_or_else_the_reason_is_given) {
    start_stack_and_registry("OUTBOARD_DEVCONTAINER_IMAGES=a.test/*, *.site.test:*");
    expect_usual_system("images.site.test", "lean", "authentication required");
    EXPECT_STATUS(api("PUT", "/v1/secrets/REGISTRY_USERNAME",
                      "{\"value\":\"ci\",\"delivery\":\"env\",\"sensitive\":false}"),
                  200);
    EXPECT_STATUS(
        api("PUT", "/v1/secrets/REGISTRY_PASSWORD",
            fmt("{\"value\":\"" SITE_TOKEN "\",\"hosts\":[\"images.site.test:%d\"]}", port)),
        200);
    expect_usual_system("images.site.test", "bare", "lacks these");
    expect_usual_system("private.site.test", "lean", "403");
    expect_usual_system("b.test", "lean", "does not allow it");

    const char *look = "rg one /etc/flavour; echo \"$WORD\"; git status --short";
    const char *first = session_on_image("images.site.test", "lean");
    EXPECT_TEXT(exec_ok(first, look), "one\na  $b");
    cr_expect(!strstr(exec_ok(first, "env"), SITE_TOKEN));

    /* A prebuild saves later sessions the pull, unless they name another image. */
    Ran built = outboard_try("prebuild ./app", NOTHING);
    cr_assert(built.status == 0, "%s", built.out);
    const char *second = session_new(fmt("{\"repo\": \"%s/app\"}", scratch()));
    EXPECT_TEXT(exec_ok(second, look), "one\na  $b");
    cr_expect(json_array_size(events_of(second, "script.finished")) == 0);
    expect_usual_system("b.test", "lean", "does not allow it");
}
