#include "tests/system/support/fake_model.h"

#include <string.h>

#define TASKS SOURCE_DIR "/tests/evals"

static Ran eval(const char *arguments) {
    return sh_try(fmt("OUTBOARD_URL=%s OUTBOARD_TOKEN=%s %s eval %s", stack.url, stack.token,
                      program("outboard"), arguments));
}

static void attempt(const char *command) {
    model_runs(command);
    model_says("Done, and it passes.");
}

SYSTEM_TEST(eval, the_shipped_tasks_fail_as_they_are_and_pass_when_solved) {
    stack_up(model_start(NOTHING), NOTHING);
    attempt("echo true >check.sh");
    attempt("ls check.py || git log --oneline");
    attempt("true");
    attempt("echo 'awk \"END { print NR }\" \"$@\"' >count.sh");
    attempt("cat >duration.py <<'END'\nimport re\nU = dict(s=1, m=60, h=3600, d=86400)\n"
            "def seconds(text):\n"
            "    if not re.fullmatch(r'(\\d+[smhd] ?)+', text): raise ValueError(text)\n"
            "    return sum(int(n) * U[u] for n, u in re.findall(r'(\\d+)(.)', text))\nEND");
    attempt("sed -i 's/{LIMIT:-10}/{MAX_ITEMS:-${LIMIT:-10}}/' list.sh; sed -i "
            "'s/`LIMIT/`MAX_ITEMS/' *.md");
    Ran ran = eval(TASKS " --model anthropic/idle,openai/able --json");
    cr_assert(ran.status == 0, "%s", ran.out);
    json_t *scores = keep(json_parse(slice_of(strchr(ran.out, '[')), IGNORE_ERROR));
    for (size_t i = 0; i < 2; i++) {
        json_t *score = json_array_get(scores, i);
        cr_expect(json_real_value(json_at(score, "pass_rate")) == (double)i, "%s", ran.out);
        cr_expect(json_array_size(json_at(score, "tasks")) == 3 &&
                  json_int_at(score, "tokens") > 0);
    }
    EXPECT_HAS(dump(model_requests()), "cannot access 'check.py'");

    model_replies("{'error': {'status': 401}}");
    ran = eval(TASKS "/count-lines");
    cr_expect(ran.status == 1);
    EXPECT_HAS(ran.out, "nothing is scored: count-lines");
    sh("mkdir own; printf '\\xef\\xbb\\xbfPrompt: Hi\\r\\nchek: ls\\r\\n' >own/task.yaml");
    EXPECT_HAS(eval("own").out, "own/task.yaml: has no field \"chek\"");
}
