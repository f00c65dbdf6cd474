/* Each feature, through the API and the CLI, on a session of one size and on one of ten times it.
 */
#include "tests/bench/instant_model.h"
#include "tests/system/support/fake_server.h"

#include <stdatomic.h>
#include <string.h>

#define FILES 2000
#define CHANGED_FILES 100
#define COMMITS 10
#define CALLS 50

static atomic_int calls_left;

static void reply(int fd, Slice request) {
    SCOPED(Buf) arguments = {0};
    buf_printf(&arguments, "{\"command\": \"seq %d\"}", calls_left % 30);
    if (calls_left > 0) {
        calls_left--;
        instant_call(fd, "bash", buf_text(&arguments));
    } else {
        instant_reply(fd, DONE);
    }
}

static InstantModel model = {.reply = reply};

/* They are done in this order. A %s stands for the session, and a run is waited for. */
static const char *const FEATURES[] = {
    "POST /v1/sessions/%s/messages {'text': 'Publish that'}",
    "POST /v1/sessions/%s/messages {'text': 'Change nothing'}",
    "GET /v1/sessions/%s",
    "GET /v1/sessions/%s/events",
    "GET /v1/sessions/%s/runs",
    "GET /v1/sessions/%s/diff",
    "GET /v1/sessions/%s/commits",
    "GET /v1/sessions/%s/skills",
    "GET /v1/sessions/%s/files?path=/workspace",
    "GET /v1/sessions/%s/files/content?path=/workspace/1/aaa",
    "GET /v1/sessions/%s/paths",
    "GET /v1/sessions/%s/processes",
    "GET /v1/sessions/%s/previews",
    "GET /v1/sessions/%s/snapshots",
    "GET /v1/sessions?q=nothing",
    "GET /v1/inbox",
    "GET /v1/usage",
    "POST /v1/sessions/%s/exec {'command': 'true'}",
    "POST /v1/sessions/%s/tools {'tool': 'grep', 'arguments': {'pattern': 'changed'}}",
    "POST /v1/sessions/%s/tools {'tool': 'glob', 'arguments': {'pattern': '**/aaa'}}",
    "POST /v1/sessions/%s/tools {'tool': 'read', 'arguments': {'path': '1/aaaa'}}",
    "POST /v1/sessions/%s/snapshots {}",
    "POST /v1/sessions/%s/hibernate {}",
    "POST /v1/sessions/%s/wake {}",
    "POST /v1/sessions/%s/fork {}",
    "outboard ls",
    "outboard status",
    "outboard diff %s",
    "outboard attach %s",
    "outboard send %s 'Change nothing'",
    "outboard apply %s",
    "outboard checkout %s",
    "outboard audit export",
    "outboard audit verify",
    "outboard replay %s",
    "POST /v1/sessions/%s/rewind {'turn': 1}",
    "POST /v1/sessions/%s/exec {'command': ': after the rewind'}",
    "POST /v1/sessions/%s/archive {}",
    "DELETE /v1/sessions/%s",
};

static double time_request(Slice words) {
    const char *method = arena_text(&test_arena, slice_split(&words, ' '));
    const char *path = arena_text(&test_arena, slice_split(&words, ' '));
    double began_ms = now_ms();
    Response response = api(method, path, words.len ? requote(words.data) : NULL);
    cr_assert(response.status < 300, "%s: %s", path, response.body.data);
    if (json_at(response.json, "run_id")) {
        run_result(json_text_at(response.json, "run_id"));
    }
    return now_ms() - began_ms;
}

/* It runs in a clean checkout of the repository. */
static double time_command(Slice arguments) {
    sh("git -C clone reset -q --hard");
    double began_ms = now_ms();
    sh(fmt("cd clone; OUTBOARD_URL=%s OUTBOARD_TOKEN=%s %s %s >../output", stack.url, stack.token,
           program("outboard"), arguments.data));
    return now_ms() - began_ms;
}

static const char *make_session(int scale) {
    sh(fmt("rm -rf clone; git init -q repo%1$d; cd repo%1$d; for d in $(seq %2$d); do mkdir $d;"
           "head -c 300000 /dev/urandom | base64 | split -a3 -n r/100 - $d/; done;"
           "git add .; git -c gc.auto=0 commit -qm .; git clone -q . ../clone",
           scale, scale * FILES / 100));
    const char *session = session_new(
        requote(fmt("{'repo': '%s/repo%d', 'publish': 'push', 'budget': {'repeats': 1000}}",
                    scratch(), scale)));
    calls_left = scale * CALLS;
    run_result(message_send(session, "Look around"));
    exec_ok(session, fmt("ls -d */* | head -n %d | xargs -n %d sh -c"
                         " 'for f; do echo changed >>$f; done; git commit -qam Change' -",
                         scale * CHANGED_FILES, CHANGED_FILES / COMMITS));
    return session;
}

SYSTEM_TEST(features, slow_at_ten_times_the_size) {
    stack_up(instant_model_start(&model), NOTHING);
    double took_ms[2][COUNT_OF(FEATURES)];
    for (int large = 0; large < 2; large++) {
        const char *session = make_session(large ? 10 : 1);
        for (size_t i = 0; i < COUNT_OF(FEATURES); i++) {
            Slice words = slice_of(fmt(FEATURES[i], session));
            took_ms[large][i] = slice_take_prefix(&words, S("outboard ")) ? time_command(words)
                                                                          : time_request(words);
        }
    }
    printf("%9s %9s %6s\n", "ms", "at 10x", "ratio");
    for (size_t i = 0; i < COUNT_OF(FEATURES); i++) {
        printf("%9.1f %9.1f %6.1f  %s\n", took_ms[0][i], took_ms[1][i],
               took_ms[1][i] / took_ms[0][i], fmt(FEATURES[i], "ID"));
    }
    printf("load average %.2f\n", load_average());
}
