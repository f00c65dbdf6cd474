/* The host's programs and its version managers' toolchains, as commands find them. */
#include "tests/system/support/sites.h"

#include <string.h>

SYSTEM_TEST(slow_host_programs, java_and_chromium_trust_the_broker_and_the_operator) {
    stack_up(sites_start(NOTHING), NOTHING);
    const char *fetch =
        "echo 'class Get { public static void main(String[] urls) throws Exception {"
        "  var reply = (java.net.HttpURLConnection) new java.net.URL(urls[0]).openConnection();"
        "  System.out.println(reply.getResponseCode()); } }' >Get.java;"
        "java Get.java $SECURE/page 2>&1 | grep -v deprecat;"
        "chromium --headless --dump-dom $SECURE/page 2>/dev/null | head -c 500";
    const char *allowed = sites_exec(session_new("{}"), fetch);
    cr_expect(!strncmp(allowed, "200\n", 4), "%s", allowed);
    EXPECT_HAS(allowed, "public");
    /* A refusal is signed by the broker's own authority. */
    const char *refused = sites_exec(session_new("{\"network\": \"none\"}"), fetch);
    cr_expect(!strncmp(refused, "403\n", 4), "%s", refused);
    EXPECT_HAS(refused, "network policy");
}

SYSTEM_TEST(slow_host_programs, package_managers_install_programs_onto_path) {
    sh("mkdir bin; printf '#!/bin/sh\\necho ours' >bin/micromamba; chmod 755 bin/micromamba");
    stack_up(STRINGS(fmt("PATH=%s/bin:%s", scratch(), getenv("PATH"))), NOTHING);
    const char *session = session_new("{}");
    EXPECT_TEXT(exec_ok(session, "micromamba"), "ours");
    exec_ok(session, "mkdir js; cd js; printf '#!/bin/sh\\necho npm' >run;"
                     "echo '{\"name\": \"by-npm\", \"version\": \"1.0.0\", \"bin\": \"run\"}'"
                     " >package.json; npm install --global --offline .");
    exec_ok(session,
            "mkdir -p a-1.data/scripts a-1.dist-info; cd a-1.dist-info; touch RECORD;"
            "printf 'Metadata-Version: 2.1\\nName: a\\nVersion: 1\\n' >METADATA;"
            "printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' >WHEEL; cd ..;"
            "printf '#!/bin/sh\\necho pip' | install /dev/stdin a-1.data/scripts/by-pip;"
            "python3 -m zipfile -c a-1-py3-none-any.whl a-1.*; pip install --no-index ./*.whl");
    EXPECT_TEXT(exec_ok(session, "by-npm; by-pip"), "npm\npip");
}

static void make_home(void) {
    sh("program() { mkdir -p \"${1%/*}\"; printf '#!/bin/sh\\necho %s\\n' $2 >\"$1\";"
       "  chmod 755 \"$1\"; }; umask 022;"
       "for v in 3.8.1 3.13.2; do program .pyenv/versions/$v/bin/python3 $v; done;"
       "echo 3.8.1 >.pyenv/version;"
       "for v in 8.1.0 10.2.0 10.11.0 12.0.0; do program .nvm/versions/node/v$v/bin/node $v;"
       "  program .nvm/versions/node/v$v/bin/npm 6; done;"
       "mkdir .nvm/alias; echo 10 >.nvm/alias/default;"
       "program 'ru[s]t/toolchains/beta-x86/bin/cargo' 1.2.0;"
       "program 'ru[s]t/toolchains/stable-x86/bin/cargo' 1.1.0;"
       "echo 'default_toolchain = \"beta\"' >'ru[s]t/settings.toml';"
       "program .sdkman/candidates/maven/3.1.0/bin/mvn 3.1.0;"
       "program .sdkman/candidates/maven/3.2.0/bin/mvn 3.2.0;"
       "ln -s 3.1.0 .sdkman/candidates/maven/current;"
       "program .asdf/installs/golang/1.5.0/go/bin/go 1.5.0; echo 'golang 1.5.0' >.tool-versions;"
       "program .local/share/mise/installs/bun/1.0.0/bin/bun 1.0.0; program listed/bin/listed yes");
}

SYSTEM_TEST(host_programs, version_managers_give_their_toolchains_and_no_credential) {
    make_home();
    sh("git init -q -b main app; cd app; echo 12 >.nvmrc; echo '{}' >package.json; git add .;"
       "git commit -qm First");
    stack_up(STRINGS(fmt("RUSTUP_HOME=%s/ru[s]t", scratch()),
                     fmt("OUTBOARD_SANDBOX_TOOLCHAINS=%s/listed", scratch())),
             NOTHING);
    sh("umask 022; for file in .npmrc .nvm/.npmrc .nvm/versions/node/v8.1.0/etc/npmrc"
       "  .pyenv/versions/3.8.1/pip.conf .pyenv/versions/3.8.1/envs/work/bin/postactivate"
       "  .sdkman/candidates/maven/3.1.0/conf/settings.xml .asdf/installs/postgres/1/data/table"
       "  listed/credentials.toml 'ru[s]t/toolchains/beta-x86/credentials'; do"
       "  mkdir -p \"$(dirname \"$file\")\"; echo planted >\"$file\"; done");
    const char *session = session_new("{}");
    EXPECT_TEXT(exec_ok(session, "{ python3; node; cargo; mvn; go; bun; listed; } | xargs"),
                "3.8.1 10.11.0 1.2.0 3.1.0 1.5.0 1.0.0 yes");
    EXPECT_TEXT(exec_ok(session, fmt("grep -rl planted %s; echo $?", scratch())), "1");
    EXPECT_TEXT(exec_ok(session, "findmnt -no options -T $(command -v node) | cut -d, -f1"), "ro");
    EXPECT_TEXT(exec_ok(session_new(fmt("{\"repo\": \"%s/app\"}", scratch())), "node"), "12.0.0");
}

SYSTEM_TEST(host_programs, version_managers_can_be_kept_out) {
    make_home();
    stack_up(STRINGS("OUTBOARD_SANDBOX_TOOLCHAINS=none"), NOTHING);
    EXPECT_TEXT(exec_ok(session_new("{}"), fmt("test -e %s/.pyenv; echo $?", scratch())), "1");
}
