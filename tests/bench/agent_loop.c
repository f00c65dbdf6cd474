/* What Outboard adds to a model that takes no time, between one reply and the next request. */
#include "common/io/file.h"
#include "tests/bench/footprint.h"
#include "tests/bench/instant_model.h"

#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#define TRIALS 5
#define CALLS 50
#define USUAL_FILES 2000
#define SCREENSHOT_BYTES (200 * KIB)
#define TRUE_CALL "bash", "{\"command\": \"true\"}"

/* The benchmark's own thread plays the model, and this is the request that it has to answer. */
static struct {
    sem_t arrived;
    double at_ms;
    int fd;
    size_t bytes;
} asked;

static void hand_over(int fd, Slice request) {
    asked.at_ms = now_ms();
    asked.fd = fd;
    asked.bytes = request.len;
    sem_post(&asked.arrived);
}

static InstantModel model = {.reply = hand_over};

static void await_request(void) {
    struct timespec until = {time(NULL) + PATIENCE_MS / SECOND_MS};
    cr_assert(sem_timedwait(&asked.arrived, &until) == 0, "the model was not asked");
}

static double play_round(const char *tool, const char *arguments) {
    double began_ms = now_ms();
    instant_call(asked.fd, tool, arguments);
    await_request();
    return asked.at_ms - began_ms;
}

static const char *begin_turn(const char *session) {
    const char *run = message_send(session, "Go");
    await_request();
    return run;
}

static void end_turn(const char *run) {
    instant_reply(asked.fd, DONE);
    run_result(run);
}

/* The files under notes/ are those that peers/agents.ts reads and edits too. */
static void make_repo(int files) {
    sh(fmt("git init -q repo; cd repo; mkdir -p notes; echo 'Be brief.' >AGENTS.md;"
           "for n in $(seq 0 %d); do { seq -f 'line %%g' 200; echo 'count = 0;'; } >notes/$n; done;"
           "for d in $(seq %d); do mkdir -p $d; head -c 50000 /dev/urandom | base64 |"
           "split -a3 -n r/100 - $d/; done; git add .; git -c gc.auto=0 commit -qm .",
           CALLS - 1, files / 100));
}

static void start_stack(int files) {
    sem_init(&asked.arrived, 0, 0);
    stack_up(instant_model_start(&model), NOTHING);
    make_repo(files);
}

static const char *new_session(void) {
    return session_new(fmt("{\"repo\": \"%s/repo\", \"publish\": \"none\", "
                           "\"budget\": {\"repeats\": 1000}}",
                           scratch()));
}

typedef struct {
    const char *name;
    const char *tool;
    const char *arguments; /* A %d stands for the number of the call. */
    /* It begins a turn in the session, and returns its run. */
    const char *(*begin)(const char *session);
    Samples gaps_ms;
    Samples cpu_ms;
    Samples sending_ms;
} Round;

static double thread_cpu_ms(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

/* The CPU that it takes merely to write a request of that size to the model. */
static double sending_ms(size_t bytes) {
    SCOPED(Buf) request = {0};
    buf_printf(&request, "POST / HTTP/1.1\r\nContent-Length: %zu\r\n\r\n%*s", bytes, (int)bytes,
               "");
    SCOPED(Fd) fd = instant_model_dial(&model);
    Samples samples = {0};
    for (int i = 0; i < TRIALS; i++) {
        char reply[KIB];
        double began_ms = thread_cpu_ms();
        cr_assert(write(fd, request.data, request.len) == (ssize_t)request.len);
        sample_add(&samples, thread_cpu_ms() - began_ms);
        cr_assert(read(fd, reply, sizeof reply) > 0);
    }
    return percentile(samples, 0.5);
}

/* The sandbox is left out, since its shell would hide what the services spend. */
static double own_cpu_ms(void) {
    return footprint_of(SERVICES).cpu_ms + footprint_of(STRINGS("postgres", "redis")).cpu_ms;
}

static void try_round(Round *round) {
    const char *session = new_session();
    const char *run = round->begin(session);
    play_round(TRUE_CALL);
    double cpu_ms = own_cpu_ms();
    for (int call = 0; call < CALLS; call++) {
        sample_add(&round->gaps_ms, play_round(round->tool, fmt(round->arguments, call)));
    }
    sample_add(&round->cpu_ms, (own_cpu_ms() - cpu_ms) / CALLS);
    sample_add(&round->sending_ms, sending_ms(asked.bytes));
    JSON_EACH (event, events_of(session, "tool.finished")) {
        cr_assert(json_is_false(json_at(json_at(event, "data"), "is_error")), "%s", dump(event));
    }
    JSON_EACH (event, events_of(session, "run.queued")) {
        const char *queued = json_text_at(event, "run_id");
        if (!text_equal(queued, run)) {
            api("POST", fmt("/v1/runs/%s/cancel", queued), NULL);
        }
    }
    end_turn(run);
}

/* Each is compared with the first. */
static void print_rounds(const Round *rounds, size_t count) {
    printf("%-18s %9s %9s %9s %12s %9s\n", "ms", "median", "p99", "CPU", "for sending", "ratio");
    double plain_ms = percentile(rounds->cpu_ms, 0.5) - percentile(rounds->sending_ms, 0.5);
    for (const Round *round = rounds; round < rounds + count; round++) {
        double cpu_ms = percentile(round->cpu_ms, 0.5);
        double sent_ms = percentile(round->sending_ms, 0.5);
        printf("%-18s %9.2f %9.2f %9.2f %12.2f %9.2f\n", round->name,
               percentile(round->gaps_ms, 0.5), percentile(round->gaps_ms, 0.99), cpu_ms, sent_ms,
               (cpu_ms - sent_ms) / plain_ms);
    }
    printf("floor %.3f ms; load average %.2f\n", floor_ms(500), load_average());
}

/* They take turns, since a shared machine's speed drifts. */
static void compare(Round *rounds, size_t count) {
    for (int trial = 0; trial < TRIALS; trial++) {
        for (Round *round = rounds; round < rounds + count; round++) {
            try_round(round);
        }
    }
    print_rounds(rounds, count);
}

/* From asking for a session until its model is asked. The repository has had one session. */
static double first_request_ms(void) {
    Samples samples = {0};
    for (int trial = 0; trial <= TRIALS; trial++) {
        double began_ms = now_ms();
        const char *run = begin_turn(new_session());
        if (trial > 0) {
            sample_add(&samples, asked.at_ms - began_ms);
        }
        end_turn(run);
    }
    return percentile(samples, 0.5);
}

static const char *const MEASURES[] = {"first", "true", "read", "edit"};

/* Its first trial only fills its caches. It lowers each of `best_ms` that it beats. */
static void race(const char *agent, double *best_ms) {
    Samples samples[COUNT_OF(MEASURES)] = {0};
    for (int trial = 0; trial <= TRIALS; trial++) {
        const char *out = sh(fmt("git -C repo checkout -q .; cd '%s'; PATH=$PWD/node/bin:$PATH;"
                                 "node agents.ts %s %s/repo %d 2>/dev/null",
                                 getenv("PEERS_FOLDER"), agent, scratch(), CALLS / 2));
        json_t *figures = keep(json_parse(slice_of(strrchr(out, '\n')), IGNORE_ERROR));
        for (size_t i = 0; trial > 0 && i < COUNT_OF(MEASURES); i++) {
            sample_add(&samples[i], json_number_value(json_at(figures, MEASURES[i])));
        }
    }
    printf("%-10s", agent);
    for (size_t i = 0; i < COUNT_OF(MEASURES); i++) {
        double median_ms = percentile(samples[i], 0.5);
        best_ms[i] = best_ms[i] && best_ms[i] < median_ms ? best_ms[i] : median_ms;
        printf(" %s %7.2f", MEASURES[i], median_ms);
    }
    printf("\n");
}

SYSTEM_TEST(agent_loop, beside_other_agents) {
    start_stack(USUAL_FILES);
    Round rounds[] = {
        {"true", TRUE_CALL, begin_turn},
        {"read", "read", "{\"path\": \"notes/%d\"}", begin_turn},
        {"edit", "edit",
         "{\"path\": \"notes/%d\", \"old_string\": \"count = 0;\", \"new_string\": \"count = 1;\"}",
         begin_turn},
    };
    double first_ms = first_request_ms();
    printf("from the prompt to the first request: %.1f ms\n", first_ms);
    compare(rounds, COUNT_OF(rounds));
    if (!getenv("PEERS_FOLDER")) {
        return;
    }
    double best_ms[COUNT_OF(MEASURES)] = {0};
    EACH (agent, STRINGS("claude", "codex", "opencode")) {
        race(*agent, best_ms);
    }
    for (size_t i = 0; i < COUNT_OF(MEASURES); i++) {
        double ours_ms = i ? percentile(rounds[i - 1].gaps_ms, 0.5) : first_ms;
        printf("%-5s against the fastest: %.3f\n", MEASURES[i], ours_ms / best_ms[i]);
    }
}

SYSTEM_TEST(first_request, slow_in_100000_files) {
    start_stack(100000);
    printf("from the prompt to the first request: %.1f ms\n", first_request_ms());
}

/* Only a picture's header is read, and this is that of a PNG of 1,280 by 720 pixels. */
static const char *begin_after_screenshots(const char *session) {
    exec_ok(session, fmt("for n in $(seq 100); do { printf '\\x89PNG\\r\\n\\x1a\\n\\0\\0\\0\\rIHDR"
                         "\\0\\0\\5\\0\\0\\0\\2\\xd0'; head -c %ld /dev/urandom; echo IEND; }"
                         ">/tmp/$n.png; done",
                         SCREENSHOT_BYTES));
    for (int turn = 0; turn < 5; turn++) {
        const char *run = begin_turn(session);
        for (int shot = 1; shot <= 20; shot++) {
            play_round("read", fmt("{\"path\": \"/tmp/%d.png\"}", 20 * turn + shot));
        }
        end_turn(run);
    }
    return begin_turn(session);
}

static const char *begin_before_a_queue(const char *session) {
    const char *run = begin_turn(session);
    const char *text = sh("head -c 300K /dev/urandom | base64 -w0");
    for (int i = 0; i < 20; i++) {
        message_send(session, text);
    }
    return run;
}

/* A scope takes 200 secrets, of 128 KiB together. Half of them reach commands as they are. */
static void fill_scope(const char *scope, int first) {
    for (int half = 0; half < 2; half++) {
        const char *file =
            sh(fmt("for n in $(seq %d %d); do echo SECRET_$n=$(openssl rand -hex 325);"
                   "done",
                   first + 100 * half, first + 100 * half + 99));
        json_t *body = keep(json_pack("{ss ss}", "scope", scope, "dotenv", file));
        json_object_set_new(body, half ? "delivery" : "hosts",
                            half ? json_string("env") : json_pack("[s]", "api.example.test"));
        Response response = api("POST", "/v1/secrets", dump(body));
        cr_assert(response.status == 200, "%s", response.body.data);
    }
}

static const char *begin_with_secrets(const char *session) {
    fill_scope(fmt("session:%s", session), 400);
    return begin_turn(session);
}

SYSTEM_TEST(heavy_rounds, with_screenshots_and_queued_messages) {
    start_stack(USUAL_FILES);
    Round rounds[] = {
        {"plain", TRUE_CALL, begin_turn},
        {"100 screenshots", TRUE_CALL, begin_after_screenshots},
        {"20 queued messages", TRUE_CALL, begin_before_a_queue},
    };
    compare(rounds, COUNT_OF(rounds));
}

SYSTEM_TEST(heavy_rounds, with_secrets) {
    start_stack(USUAL_FILES);
    Round plain = {"plain", TRUE_CALL, begin_turn};
    Round laden = {"600 secrets", TRUE_CALL, begin_with_secrets};
    for (int trial = 0; trial < TRIALS; trial++) {
        try_round(&plain);
    }
    fill_scope("global", 0);
    fill_scope(fmt("repo:%s/repo", scratch()), 200);
    for (int trial = 0; trial < TRIALS; trial++) {
        try_round(&laden);
    }
    print_rounds((Round[]){plain, laden}, 2);
}
