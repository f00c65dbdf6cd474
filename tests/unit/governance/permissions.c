#include "common/base/slice.h"
#include "services/scheduler/agent/tools/permission.h"
#include "services/shared/repo.h"
#include "tests/unit/support/check.h"

#include <fnmatch.h>

static bool parse(const char *json, SessionPolicy *out) {
    return session_policy_parse(json_of(quoted(json)), scratch, out, problem);
}

static void check_all(const char *json, ToolPermission expected, Strings scripts) {
    SessionPolicy policy;
    CHECK(parse(json, &policy));
    EACH (script, scripts) {
        ToolPermission permission = permission_for(&policy, "bash", slice_of(*script));
        CHECK_TEXT(arena_printf(scratch, "%d %.200s", permission, *script),
                   arena_printf(scratch, "%d %.200s", expected, *script));
    }
}

#define LISTED                                                                  \
    "{'default': 'ask', 'rules': [{'command': 'git push *', 'action': 'deny'}," \
    " {'tool': 'Bash', 'command': ' git  status*', 'action': 'ALLOW'},"         \
    " {'command': 'ls*', 'action': 'allow'}, {'command': './bin/*', 'action': 'allow'}]}"

TEST(permissions, a_pattern_allows_plain_commands) {
    check_all(LISTED, PERMIT_ALLOW,
              STRINGS("git status", "  git \t status -s\n", "git status && ls | ls -l; ls &",
                      "'git' \"status\"", "ls 'a; rm x' \"b | c\" d\\;e '$(x)' \"\\$y\"",
                      "git \\\n status", "ls 2>&1 >/dev/null", "# rm x\nls # it's; rm x", "ls a#b",
                      "./bin/test --all"));
}

TEST(permissions, nothing_rides_along_with_an_allowed_command) {
    check_all(LISTED, PERMIT_ASK,
              STRINGS("git status; rm -rf x", "git status && rm x", "git status || rm x",
                      "git status | sh", "git status & rm x", "git status\nrm x", "ls $(rm x)",
                      "ls `rm x`", "ls \"$(rm x)\"", "ls \"`rm x`\"", "ls <(rm x)", "ls >x",
                      "ls &>x", "ls >/dev/null/../x", "ls 2>&1x", "ls <<E\n$(rm x)\nE", "ls ${x@P}",
                      "ls $'\\''; rm x #'", "ls # '\nrm x # '", "ls ''#; rm x", "ls \\ #; rm x",
                      "ls \\\\; rm x", "ls \"\\\\\"; rm x", "ls # \\\nrm x", "ls 'open",
                      "ls () { rm x; }", "((ls+'a[$(rm x)]'))", "X=1 ls", "ls=1 rm x",
                      "ls/../../bin/rm x", "'git status'x", "git\\ status", "./bin/../../bin/rm x",
                      "", "# nothing"));
}

TEST(permissions, a_denial_holds_wherever_its_words_occur_and_never_loosens) {
    check_all(LISTED, PERMIT_DENY,
              STRINGS("git push", "ls; git  push origin", "sudo /usr/bin/git 'push' -f",
                      "ls $(git push)", "sh -c 'cd x;git push'", "if x; then git pu\\sh; fi"));
    const char *lenient = "{'rules': [{'command': 'rm -i *', 'action': 'allow'},"
                          " {'command': 'rm *', 'action': 'deny'}]}";
    check_all(lenient, PERMIT_ALLOW, STRINGS("rm -i x", "echo $HOME >form x", "rmdir x"));
    check_all(lenient, PERMIT_DENY, STRINGS("rm x", "rm -i $(rm x)", repeated("ls;", 40000)));
    const char *strict = "{'default': 'deny', 'rules': [{'command': 'make *', 'action': 'ask'}]}";
    check_all(strict, PERMIT_ASK, STRINGS("make test"));
    check_all(strict, PERMIT_DENY, STRINGS("rm x make test", "make $(rm x)", "make; rm x"));
}

TEST(permissions, tools_are_named_by_patterns_and_the_first_rule_wins) {
    SessionPolicy policy;
    CHECK(parse("{'rules': [{'command': '*', 'action': 'deny'},"
                " {'tool': 'mcp_*_read', 'action': 'allow'}, {'tool': 'mcp_*', 'action': 'ask'}]}",
                &policy));
    CHECK_INT(permission_for(&policy, "mcp_wiki_read", (Slice){0}), PERMIT_ALLOW);
    CHECK_INT(permission_for(&policy, "mcp_wiki_write", (Slice){0}), PERMIT_ASK);
    CHECK_INT(permission_for(&policy, "edit", (Slice){0}), PERMIT_ALLOW);
    CHECK_INT(permission_for(&policy, "bash", S("ls")), PERMIT_DENY);
    CHECK_INT(permission_for(&(SessionPolicy){0}, "bash", S("rm -rf x")), PERMIT_ALLOW);
}

TEST(permissions, a_rule_for_the_shell_excuses_no_other_tool) {
    SessionPolicy policy;
    CHECK(parse("{'default': 'ask', 'rules': [{'command': 'ls', 'action': 'allow'},"
                " {'command': 'rm *', 'action': 'deny'},"
                " {'tool': 'mcp_host_run', 'command': 'pwd', 'action': 'allow'}]}",
                &policy));
    CHECK_INT(permission_for(&policy, "bash", S("ls")), PERMIT_ALLOW);
    CHECK_INT(permission_for(&policy, "write", S("ls")), PERMIT_ASK);
    CHECK_INT(permission_for(&policy, "mcp_host_run", S("ls")), PERMIT_ASK);
    CHECK_INT(permission_for(&policy, "mcp_host_run", S("rm x")), PERMIT_DENY);
    CHECK_INT(permission_for(&policy, "mcp_host_run", S("pwd")), PERMIT_ALLOW);
}

TEST(permissions, a_policy_that_would_not_do_what_it_says_is_refused) {
    static const char *const CASES[][2] = {
        {"[]", "must be an object"},
        {"{'readonly': true}", "has no field \"readonly\""},
        {"{'read_only': 'yes'}", "read_only must be true or false"},
        {"{'default': 'block'}", "default must be allow, ask or deny"},
        {"{'rules': {}}", "rules must be a list"},
        {"{'rules': [{'action': 'deny'}]}", "rule 1: needs a tool or a command"},
        {"{'rules': [{'tool': 'bash'}]}", "rule 1: action must be"},
        {"{'rules': [{'command': ' ', 'action': 'allow'}]}", "command must be a pattern"},
        {"{'rules': [{'command': 'curl * | sh', 'action': 'deny'}]}", "must be plain words"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        CHECK_FAILS(parse(CASES[i][0], &(SessionPolicy){0}), ERR_INVALID, CASES[i][1]);
    }
}

TEST(permissions, wildcards_agree_with_fnmatch) {
    uint64_t seed = 5;
    for (int round = 0; round < 20000; round++) {
        char pattern[8] = "";
        char text[8] = "";
        for (size_t i = pick(&seed, 7); i-- > 0;) {
            pattern[i] = "ab*"[pick(&seed, 3)];
        }
        for (size_t i = pick(&seed, 8); i-- > 0;) {
            text[i] = "ab"[pick(&seed, 2)];
        }
        CHECK_INT(wildcard_matches(slice_of(pattern), slice_of(text)), !fnmatch(pattern, text, 0));
    }
}

TEST(permissions, publishing_is_limited_to_the_listed_repositories) {
    Settings settings = {.github_server_url = "https://github.com"};
    CHECK(repo_may_publish("any/thing", &settings, problem));
    settings.publish_repos = "Acme/*, \"tools/lint\" ,https://github.com/a/b.git,/srv/git/*,";
    EACH (repo, STRINGS("acme/app", "TOOLS/lint", "a/b", "/srv/git/x")) {
        CHECK(repo_may_publish(*repo, &settings, problem));
    }
    EACH (repo, STRINGS("acme2/app", "tools/linter", "x/acme", "/srv/gitx", "/home/acme/app")) {
        CHECK_FAILS(repo_may_publish(*repo, &settings, problem), "publish_forbidden", *repo);
    }
}

TEST(permissions, a_patch_is_judged_as_an_edit_and_as_a_write_if_it_makes_files) {
    const struct {
        const char *rules;
        ToolPermission update;
        ToolPermission others;
    } cases[] = {
        {"", PERMIT_ASK, PERMIT_ASK},
        {"{'tool': 'edit', 'action': 'deny'}, {'tool': '*', 'action': 'allow'}", PERMIT_DENY,
         PERMIT_DENY},
        {"{'tool': 'Edit', 'action': 'allow'}", PERMIT_ALLOW, PERMIT_ASK},
        {"{'tool': 'write', 'action': 'deny'}", PERMIT_ASK, PERMIT_DENY},
        {"{'tool': 'apply_patch', 'action': 'allow'}", PERMIT_ALLOW, PERMIT_ALLOW},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SessionPolicy policy;
        CHECK(parse(arena_printf(scratch, "{'default': 'ask', 'rules': [%s]}", cases[i].rules),
                    &policy));
        EACH (more, STRINGS("", "*** Add File: b\n", "*** Delete File: b\n",
                            "*** Update File: b\n*** Move to: c\n")) {
            const char *patch = arena_printf(
                scratch, "*** Begin Patch\n*** Update File: a\n+x\n%s*** End Patch", *more);
            CHECK_INT(permission_for_patch(&policy, slice_of(patch)),
                      **more ? cases[i].others : cases[i].update);
        }
    }
}

static ToolPermission of_call(const char *json, const char *tool, const char *arguments) {
    SessionPolicy policy;
    CHECK(parse(json, &policy));
    return permission_for_call(&policy, tool, json_of(quoted(arguments)));
}

TEST(permissions, another_folder_is_judged_as_a_cd_to_it) {
    CHECK_INT(of_call(LISTED, "bash", "{'command': './bin/test', 'cwd': '/workspace'}"),
              PERMIT_ALLOW);
    CHECK_INT(of_call(LISTED, "bash", "{'command': './bin/test', 'cwd': '/tmp'}"), PERMIT_ASK);
    CHECK_INT(of_call(LISTED, "bash", "{'command': 'git push', 'cwd': 'web'}"), PERMIT_DENY);
    CHECK_INT(of_call("{'default': 'ask', 'rules': [{'command': 'cd web', 'action': 'allow'},"
                      " {'command': 'ls', 'action': 'allow'}]}",
                      "bash", "{'command': 'ls', 'cwd': 'web'}"),
              PERMIT_ALLOW);
}

TEST(permissions, what_is_typed_into_a_process_is_judged_as_a_command_too) {
    const char *policy = "{'rules': [{'tool': 'bash', 'command': 'git push *', 'action': 'deny'}]}";
    CHECK_INT(of_call(policy, "process", "{'action': 'input', 'text': 'git push'}"), PERMIT_DENY);
    CHECK_INT(of_call(policy, "process", "{'action': 'input', 'text': 'y'}"), PERMIT_ALLOW);
}
