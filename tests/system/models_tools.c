/* Each tool, as a model calls it and as the model sees its result. */
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/servers.h"
#include "tests/system/support/sites.h"

#include <string.h>

/* Has the model make one call, and returns what it was told. */
static const char *use(const char *session, const char *tool, const char *arguments) {
    model_calls(tool, arguments);
    model_says("Done.");
    run_result(message_send(session, "Go on"));
    Strings results = model_tool_results();
    cr_assert(results.count);
    return results.items[results.count - 1];
}

CONFORMANCE_TEST(files_are_written_found_read_and_edited) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *id = session_new("{}");
    EXPECT_HAS(use(id, "write", "{'path': 'src/a b.c', 'content': 'one\\ntwo\\ntwo\\n-four\\n'}"),
               "Wrote 18 bytes");
    EXPECT_TEXT(use(id, "glob", "{'pattern': '**/*.c'}"), "src/a b.c\n");
    EXPECT_TEXT(use(id, "grep", "{'pattern': '-f.ur'}"), "src/a b.c:4:-four\n");
    EXPECT_TEXT(use(id, "grep", "{'pattern': 'five', 'path': 'src'}"), "No matches.");
    EXPECT_HAS(use(id, "grep", "{'pattern': '('}"), "Error: ");
    EXPECT_TEXT(use(id, "read", "{'path': 'src/a b.c', 'offset': 2, 'limit': 1}"),
                "     2\ttwo\n[the file goes on; read it with offset 3]");
    EXPECT_HAS(use(id, "read", "{'path': 'absent'}"), "does not exist");

    const char *edit = "'path': 'src/a b.c', 'old_string': 'two', 'new_string': '$&'";
    EXPECT_HAS(use(id, "edit", fmt("{%s}", edit)), "replace_all");
    EXPECT_HAS(use(id, "edit", fmt("{%s, 'replace_all': true}", edit)), "Edited");
    EXPECT_TEXT(exec_ok(id, "cat src/*"), "one\n$&\n$&\n-four");

    exec_ok(id, "printf '\\357\\273\\277a\\r\\nb\\r\\nc\\r\\n\\351' >dos; chmod 751 dos");
    EXPECT_HAS(use(id, "edit", "{'path': 'dos', 'old_string': 'b\\nc', 'new_string': 'x\\ny'}"),
               "Edited");
    EXPECT_TEXT(exec_ok(id, "od -An -tx1 dos; stat -c %a dos"),
                "ef bb bf 61 0d 0a 78 0d 0a 79 0d 0a e9\n751");
    EXPECT_HAS(use(id, "read", "{'path': 'dos'}"), "not UTF-8");
    EXPECT_HAS(use(id, "write", "{'path': 'dos', 'content': 'a\\n\\ufffd'}"), "not UTF-8");
    EXPECT_HAS(use(id, "write", "{'path': 'dos', 'content': 'a\\nz\\n'}"), "CRLF");
    EXPECT_TEXT(exec_ok(id, "od -An -tx1 dos"), "ef bb bf 61 0d 0a 7a 0d 0a");

    /* A guest handles small files in the workspace by itself, and leaves the rest to scripts. */
    exec_ok(id, "seq 100000 >long; echo far >/tmp/far; ln -s /tmp/far out; echo abcdef >a; ln a b");
    EXPECT_HAS(use(id, "read", "{'path': 'long', 'offset': 99999}"), "\t99999\n100000\t100000\n");
    EXPECT_HAS(use(id, "edit", "{'path': 'out', 'old_string': 'far', 'new_string': 'x'}"),
               "Edited");
    EXPECT_HAS(use(id, "edit", "{'path': 'a', 'old_string': 'cde', 'new_string': ''}"), "Edited");
    EXPECT_TEXT(exec_ok(id, "cat /tmp/far b"), "x\nabf");
    EACH (bytes, STRINGS("262143", "262144", "262145")) {
        exec_ok(id, fmt("{ head -c $((%s - 4)) /dev/zero | tr '\\0' x; printf '\\nend'; } >edge",
                        *bytes));
        EXPECT_HAS(use(id, "read", "{'path': 'edge'}"), "the line goes on]\n     2\tend\n");
        use(id, "edit", "{'path': 'edge', 'old_string': 'end', 'new_string': 'fin'}");
        EXPECT_TEXT(exec_ok(id, "echo $(wc -c <edge) $(tail -n 1 edge)"), fmt("%s fin", *bytes));
    }
    exec_ok(id, "mkfifo pipe; chmod 444 a; chmod 0 edge");
    EXPECT_HAS(use(id, "read", "{'path': 'pipe'}"), "not a regular file");
    EXPECT_HAS(use(id, "read", "{'path': 'edge'}"), "may not be read");
    EXPECT_HAS(use(id, "write", "{'path': 'a', 'content': 'x'}"), "cannot be written");
    exec_ok(id, "ln -s /proc/self/cmdline own");
    cr_expect(!strstr(use(id, "edit", "{'path': 'own', 'old_string': 'guest', 'new_string': ''}"),
                      "written"));

    /* A limit on the size of files stands in for a full disk. */
    const char *store = "(trap '' XFSZ; ulimit -f 1; head -c 5000 /dev/zero |"
                        " bash " SOURCE_DIR "/services/driver/scripts/store.sh store file 5000)";
    EXPECT_HAS(sh_try(store).out, "file is now incomplete");
    EXPECT_HAS(sh_try(fmt("echo old >file; %s", store)).out, "file is unchanged");
    EXPECT_TEXT(sh("cat -v file"), "old");
}

/* Makes the call as a person can, with no model. */
static const char *ask(const char *session, const char *tool, const char *arguments) {
    const char *body = requote(fmt("{'tool': '%s', 'arguments': %s}", tool, arguments));
    return json_text_at(run_result(session_do(session, "tools", body)), "output");
}

CONFORMANCE_TEST(arguments_narrow_a_search_and_output_is_spent_well) {
    stack_up(NOTHING, NOTHING);
    const char *id = session_new("{}");
    exec_ok(id, "git init -q; mkdir src gen; printf 'a\\nWord\\nb\\nc\\n' >src/main.c;"
                "echo word | tee src/x.h gen/kept.c gen/built.c hid.c; echo gen >.gitignore;"
                "echo hid.c >.ignore; ln -s src/x.h link.h; git add -f gen/kept.c hid.c link.h");
    const char *searches[][3] = {
        {"grep", "{'pattern': 'word'}", "src/x.h:1:word\ngen/kept.c:1:word\nhid.c:1:word\n"},
        {"grep", "{'pattern': 'word', 'glob': '*.c', 'ignore_case': true, 'names_only': true}",
         "gen/kept.c\nhid.c\nsrc/main.c\n"},
        {"grep", "{'pattern': '(?i)word', 'path': 'src', 'glob': '!*.h', 'context': 1}",
         "src/main.c-1-a\nsrc/main.c:2:Word\nsrc/main.c-3-b\n"},
        {"grep", "{'pattern': 'word', 'path': 'gen'}", "gen/built.c:1:word\ngen/kept.c:1:word\n"},
        {"grep", "{'pattern': 'a', 'glob': '*.py'}",
         "Error: no file in the workspace matches the glob"},
        {"glob", "{'pattern': '*.h'}", "link.h\nsrc/x.h\n"},
        {"read", "{'path': 'main.c'}", "Error: main.c does not exist; did you mean src/main.c?"},
        {"bash", "{'command': 'pwd', 'cwd': 'src'}", "/workspace/src\n[exit code 0]"},
        {"bash", "{'command': 'pwd', 'cwd': 'srcs'}",
         "Error: srcs does not exist; did you mean src?"},
        {"bash", "{'command': 'seq 50000 | xargs printf \\'\\\\r\\\\033[1m%s\\''}",
         "50000\n[exit code 0]"},
    };
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        EXPECT_TEXT(ask(id, searches[i][0], searches[i][1]), searches[i][2]);
    }
    exec_ok(id, "seq -f %075g 1500 >long");
    const char *whole = ask(id, "read", "{'path': 'long'}");
    cr_expect(slice_ends_with(slice_of(whole), S("01500\n")) && strlen(whole) == 1500UL * 83);
}

static const char *launched(const char *session, const char *arguments) {
    const char *said = ask(session, "bash", fmt("{'background': true, %s}", arguments));
    cr_assert(strstr(said, "Started as process proc_"), "%s", said);
    return fmt("'id': '%.25s'", strstr(said, "proc_"));
}

static const char *act(const char *session, const char *process, const char *arguments) {
    return ask(session, "process", fmt("{%s, %s}", process, arguments));
}

CONFORMANCE_TEST(a_process_is_waited_for_and_typed_into) {
    stack_up(NOTHING, NOTHING);
    const char *id = session_new("{}");
    EXPECT_TEXT(ask(id, "bash", "{'command': 'echo bad flag; exit 2', 'background': true}"),
                "It is not running: it ended at once, with exit code 2.\nbad flag\n");

    int port = free_port();
    const char *server = launched(id, fmt("'command': 'echo ready; read x; echo got $x; "
                                          "exec python3 -m http.server -b 127.0.0.1 %d'",
                                          port));
    const char *for_port = fmt("'action': 'wait', 'port': %d", port);
    EXPECT_HAS(act(id, server, "'action': 'wait', 'pattern': '^rea'"), "A line matches");
    EXPECT_HAS(act(id, server, fmt("%s, 'pattern': '^rea', 'timeout_s': 1", for_port)), "Gave up");
    const char *answer = act(id, server, "'action': 'input', 'text': 'y', 'pattern': 'got'");
    cr_expect(strstr(answer, "\ngot y\n") && !strstr(answer, "\nready"), "%s", answer);
    EXPECT_HAS(ask(id, "process", fmt("{%s}", for_port)), "is listening");
    EXPECT_HAS(act(id, server, "'action': 'wait', 'pattern': '('"), "Error: regex parse error");

    const char *repl = launched(id, "'command': 'python3', 'tty': true");
    EXPECT_HAS(act(id, repl, "'action': 'input', 'text': '6 * 7', 'pattern': '^42$'"),
               "A line matches");
    EXPECT_HAS(act(id, repl, "'action': 'input', 'text': '\\u0003', 'pattern': 'Interrupt'"),
               "A line matches");
    EXPECT_HAS(act(id, repl, "'action': 'input', 'text': 'exit(3)', 'pattern': 'never'"),
               "It ended before");
    EXPECT_HAS(act(id, repl, "'action': 'wait'"), "exited with code 3");
    EXPECT_HAS(act(id, repl, "'action': 'input', 'text': 'x'"), "has ended");
}

CONFORMANCE_TEST(an_explorers_commands_read_and_cannot_change_anything) {
    static const char LOOK[] = "find . ~ -printf '%p %m %s %T@\\n' | sort | cksum; pgrep -c sleep";
    stack_up(model_start(NOTHING), NOTHING);
    const char *id = session_new("{}");
    exec_ok(id, "git init -q; echo a >a; git add a; git commit -qm First; sleep 600 &");
    const char *before = exec_ok(id, LOOK);
    model_calls("task", "{'agent': 'explorer', 'prompt': 'Look'}");
    model_runs("git log --format=%s >$TMPDIR/log; git status -s 2>/dev/null; cat $TMPDIR/log");
    EACH (change, STRINGS("echo b >a", "touch ~/b", "rm a", "mv a $TMPDIR", "ln a $TMPDIR/link",
                          "chmod 600 a", "touch -c a", "git tag v1", "kill $(pgrep sleep)",
                          "python3 -c \"import os; os.open('a', os.O_TRUNC)\"",
                          "python3 -c 'import socket; socket.socket()'")) {
        model_runs(*change);
    }
    model_says("Seen.");
    model_runs(LOOK);
    model_says("Done.");
    run_result(message_send(id, "Go on"));
    const json_t *ends = events_of(id, "tool.finished");
    cr_assert(json_array_size(ends) == 14, "%s", dump(ends));
    EXPECT_TEXT(json_text_at(json_array_get(ends, 0), "data.output"), "First\n[exit code 0]");
    for (size_t i = 1; i < 12; i++) {
        const char *said = json_text_at(json_array_get(ends, i), "data.output");
        cr_expect(strstr(said, "Permission denied") || strstr(said, "not permitted") ||
                      strstr(said, "cross-device"),
                  "%s", said);
    }
    EXPECT_TEXT(json_text_at(json_array_get(ends, 13), "data.output"),
                fmt("%s\n[exit code 0]", before));
}

static const char *patched(const char *session, const char *body) {
    return use(session, "apply_patch",
               fmt("{'input': '*** Begin Patch\\n%s\\n*** End Patch'}", body));
}

CONFORMANCE_TEST(a_patch_applies_whole_or_not_at_all_and_outlasts_its_model) {
    static const char LOOK[] = "grep -r . | sort; stat -c %a $(find -name '*.sh')";
    stack_up(model_start(NOTHING), NOTHING);
    const char *id = session_new("{\"model\": \"openai/gpt-6.2-sol\"}");
    exec_ok(id, "seq 3 >a.sh; chmod 751 a.sh; echo b >b; echo c >c");
    const char *before = exec_ok(id, LOOK);
    const char *sound = "*** Update File: a.sh\\n*** Move to: bin/a.sh\\n 1\\n-2\\n+second\\n"
                        "*** Add File: new\\n+n\\n*** Delete File: b";
    EXPECT_HAS(patched(id, fmt("%s\\n*** Update File: c\\n-x\\n+y", sound)), "c: hunk 1 was not");
    EXPECT_HAS(patched(id, fmt("%s\\n*** Add File: /etc/x\\n+x", sound)), "cannot be written");
    EXPECT_TEXT(exec_ok(id, LOOK), before);
    EXPECT_TEXT(patched(id, sound),
                "Moved a.sh to bin/a.sh.\nEdited bin/a.sh.\n     1\t1\n"
                "     2\tsecond\n     3\t3\nWrote 2 bytes to new.\nDeleted b.\n");
    EXPECT_TEXT(exec_ok(id, LOOK), "bin/a.sh:1\nbin/a.sh:3\nbin/a.sh:second\nc:c\nnew:n\n751");
    EXPECT_HAS(dump(model_requests()), "\"custom_tool_call_output\"");

    const char *route = fmt("/v1/sessions/%s", id);
    api("PATCH", route, "{\"model\": \"anthropic/stand-in\"}");
    EXPECT_HAS(use(id, "edit", "{'path': 'bin/a.sh', 'old_string': 'seconds', 'new_string': ''}"),
               "the nearest:\n     2\tsecond\n");
    api("PATCH", route, "{\"model\": \"openai/gpt-6.2-sol\"}");
    EXPECT_TEXT(patched(id, "*** Delete File: c"), "Deleted c.\n");
    EXPECT_TEXT(model_refusals(), "");
}

SYSTEM_TEST(slow_models_tools, a_redaction_mark_never_takes_the_place_of_a_value) {
    stack_up(model_start(NOTHING), NOTHING);
    api("PUT", "/v1/secrets/DB", requote("{'value': 'postgres', 'delivery': 'env'}"));
    const char *id = session_new("{}");
    exec_ok(id, "echo image: $DB >real; echo 'see [redacted:DB]' >doc");
    EXPECT_HAS(use(id, "read", "{'path': 'real'}"), "image: [redacted:DB]");
    const char *refused[][2] = {
        {"write", "{'path': 'real', 'content': 'from: [redacted:DB]'}"},
        {"apply_patch", "{'input': '*** Begin Patch\\n*** Add File: real\\n+[redacted:DB]\\n"
                        "*** End Patch'}"},
        {"edit", "{'path': 'real', 'old_string': 'image', 'new_string': '[redacted:DB]'}"},
        {"edit", "{'path': 'real', 'old_string': 'image: [redacted:DB]', 'new_string': ''}"},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        EXPECT_HAS(use(id, refused[i][0], refused[i][1]), "the value of the secret DB");
    }
    EXPECT_HAS(use(id, "write", "{'path': 'new', 'content': 'from: postgres'}"),
               "not run, because it holds the value of a secret");
    EXPECT_TEXT(exec_ok(id, "ls; grep -cx \"image: $DB\" real"), "doc\nreal\n1");

    EXPECT_HAS(use(id, "write", "{'path': 'doc', 'content': 'a [redacted:DB] [redacted:OTHER]'}"),
               "Wrote");
    EXPECT_HAS(use(id, "edit",
                   "{'path': 'doc', 'old_string': 'a [redacted:DB]',"
                   " 'new_string': 'the [redacted:DB]'}"),
               "Edited");
}

SYSTEM_TEST(models_tools, no_path_leads_a_write_to_the_host) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *id = session_new("{}");
    const char *name = basename(scratch());
    exec_ok(id, "ln -s / root");
    EACH (folder, STRINGS("../../etc", "root/etc")) {
        EXPECT_HAS(use(id, "write", fmt("{'path': '%s/%s', 'content': 'x'}", *folder, name)),
                   "cannot be written");
    }
    /* The sandbox has a /tmp of its own. */
    sh("chmod 777 .; echo host >canary; chmod 666 canary");
    EXPECT_HAS(use(id, "write", fmt("{'path': 'root%s/canary', 'content': 'x'}", scratch())),
               "Wrote");
    EXPECT_TEXT(sh(fmt("test ! -e /etc/%s; cat canary", name)), "host");
}

CONFORMANCE_TEST(bash_times_out_runs_in_the_background_and_is_bounded) {
    stack_up(model_start(NOTHING), NOTHING);
    const char *id = session_new("{}");
    EXPECT_TEXT(use(id, "bash", "{'command': 'echo so far; sleep 600', 'timeout_s': 1}"),
                "so far\n[timed out after 1 s, and was killed]");
    EXPECT_HAS(dump(events_of(id, "tool.finished")), "\"is_error\":true");

    exec_ok(id, "mkfifo ask answer");
    /* In one turn, as the checkpoint after it may end all processes. */
    model_calls("bash", "{'command': 'tr a-z A-Z <ask >answer', 'background': true}");
    EXPECT_TEXT(use(id, "bash", "{'command': 'echo alive >ask; cat answer'}"),
                "ALIVE\n[exit code 0]");
    EXPECT_HAS(model_tool_results().items[1], "Started as process");

    const char *flood = use(id, "bash", "{'command': 'seq 1000000'}");
    cr_expect(strlen(flood) <= 7 * KIB);
    EXPECT_HAS(flood, "1\n2\n3\n");
    EXPECT_HAS(flood, "\n1000000\n[exit code 0]");
}

static const char *fetched(const char *session, const char *host, const char *path) {
    const char *body = fmt("{\"tool\": \"web_fetch\", \"arguments\": {\"url\": \"%s:%d/%s\"}}",
                           host, sites.secure, path);
    return json_text_at(run_result(session_do(session, "tools", body)), "output");
}

SYSTEM_TEST(models_tools, pages_are_fetched_under_the_policy_and_long_output_is_kept) {
    stack_up(model_start(sites_start(NOTHING)), NOTHING);
    sh("cd sites; seq 20000 >long; printf 'a\\0b' >binary;"
       "printf '<html><meta charset=latin1><script>x</script><h1>Caf\\351</h1>' >html");
    const char *id =
        session_new("{\"network\": {\"policy\": \"allowlist\", \"hosts\": [\"api.site.test\"]}}");
    const char *site = "https://api.site.test";
    EXPECT_TEXT(use(id, "web_fetch", fmt("{'url': '%s:%d/moved/html'}", site, sites.secure)),
                fmt("[HTTP 200 from %s:%d/html]\n# Café", site, sites.secure));
    EXPECT_TEXT(fetched(id, "api.site.test", "absent"), "[HTTP 404]\n");
    EXPECT_HAS(fetched(id, "other.site.test", "html"), "[HTTP 403]\noutboard:");
    EXPECT_HAS(fetched(id, "ftp://api.site.test", "html"), "must be an http or https URL");
    EXPECT_HAS(fetched(id, site, "binary"), "not text");
    sh("echo R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7 | base64 -d >sites/dot");
    EXPECT_TEXT(fetched(id, site, "dot"), "[image/gif, 1 by 1 pixels]");
    sites_exec(id, "curl -so /tmp/dot $SECURE/dot");
    use(id, "read", "{'path': '/tmp/dot'}");
    EXPECT_HAS(dump(events_of(id, "tool.finished")), sh("sha256sum <sites/dot | cut -c-64"));
    EXPECT_HAS(fetched(id, site, "big"), "only the first 5 MiB");
    const char *path = strstr(fetched(id, site, "long"), "/tmp/");
    cr_assert(path);
    EXPECT_TEXT(exec_ok(id, fmt("tail -n 1 %.*s", (int)strcspn(path, ";"), path)), "20000");

    /* The script as it runs on an image that lacks curl. */
    const char *script = slurp(SOURCE_DIR "/services/driver/scripts/fetch.sh");
    EACH (client, STRINGS("python3", "wget", "true")) {
        const char *said = sites_exec(
            id, fmt("cd $(mktemp -d); cat >fetch <<'END'\n%sEND\n[ -x /usr/bin/%s ] || exit 0;"
                    "ln -s /usr/bin/{mktemp,rm,head,tail,wc,cat,%s} .;"
                    "PATH=$PWD /bin/bash fetch $SECURE/moved/page 100 30 2>&1 || true",
                    script, *client, *client));
        if (*said) {
            EXPECT_HAS(said, text_equal(*client, "true")
                                 ? "none of curl, python3 and wget"
                                 : fmt("200\n\n%s:%d/page\npublic", site, sites.secure));
        }
    }

    cr_assert(
        api("PUT", "/v1/secrets/KEY", "{\"value\": \"hush-hush\", \"delivery\": \"env\"}").status ==
        200);
    path = strstr(use(id, "bash", "{'command': 'seq 20000; echo $KEY; seq 20000'}"), "/tmp/");
    cr_assert(path);
    EXPECT_TEXT(exec_ok(id, fmt("sed -n 20001p %.*s | rev; ls -A", (int)strcspn(path, ","), path)),
                "]YEK:detcader[");

    const char *started =
        use(id, "bash", "{'command': 'echo $KEY; sleep 600', 'background': true}");
    cr_assert(strstr(started, "proc_"));
    const char *process = fmt("%.25s", strstr(started, "proc_"));
    const char *output = fmt("{'action': 'output', 'id': '%s'}", process);
    EXPECT_HAS(use(id, "process", "{'action': 'list'}"), ") running: echo $KEY; sleep 600");
    WAIT_UNTIL(strstr(use(id, "process", output), "[redacted:KEY]"));
    EXPECT_HAS(use(id, "process", fmt("{'action': 'stop', 'id': '%s'}", process)), ") stopped:");
    EXPECT_TEXT(exec_ok(id, "pgrep -c sleep || true"), "0");
    EXPECT_HAS(use(id, "process", "{'action': 'stop', 'id': 'proc_x'}"), "there is no process");
}
