/* From a model's token to a watcher: alone, among 10,000 idle ones, and beside stalled ones. */
#include "tests/bench/crowd.h"
#include "tests/bench/footprint.h"
#include "tests/system/support/history.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define ROUNDS 4
#define IDLE_WATCHERS 10000
#define STALLED_WATCHERS 100
#define FLOOD_COMMANDS 200

static void listen_directly(Samples *ages) {
    FILE *reply = talker_ask();
    char line[KIB];
    while (fgets(line, sizeof line, reply) && !text_equal(line, "0\r\n")) {
        double age_ms = token_age_ms(line);
        if (age_ms >= 0) {
            sample_add(ages, age_ms);
        }
    }
    fclose(reply);
}

static void compare(const char *title, const char *session) {
    talker.tokens = 1000;
    Samples direct = {0};
    Samples watched = {0};
    for (int round = 0; round < ROUNDS; round++) {
        listen_directly(&direct);
        tokens_watch(session, &watched);
    }
    printf("%s: a token takes %.3f ms (median), %.3f ms (p99), %.1f ms (worst)\n"
           "  directly %.3f, %.3f and %.1f ms; the p99 is %.1f times that; load average %.2f\n",
           title, percentile(watched, 0.5), percentile(watched, 0.99), percentile(watched, 0.99999),
           percentile(direct, 0.5), percentile(direct, 0.99), percentile(direct, 0.99999),
           percentile(watched, 0.99) / percentile(direct, 0.99), load_average());
    fflush(stdout);
}

static int64_t last_seq_of(const char *session) {
    return json_int_at(api_get(fmt("/v1/sessions/%s", session)), "last_seq");
}

SYSTEM_TEST(watchers, alone_and_among_ten_thousand) {
    stack_up(talker_start(), NOTHING);
    const char *session = sleeper_new(1);
    compare("alone", session);
    const char *sleeper = sleeper_new(0);
    Owners owners = owners_new();
    history_copy(sleeper, &owners, 1, IDLE_WATCHERS);
    watchers_connect(IDLE_WATCHERS, last_seq_of(sleeper));
    footprints_print("with a session each", 30);
    compare("among them", session);
    WAIT_UNTIL(watchers_counted() == IDLE_WATCHERS);
}

/* Reads to the end of the stream, or to `last`. Returns the last event that came whole. */
static int64_t read_in_order(int fd, int64_t seq, int64_t last) {
    FILE *input = fdopen(fd, "r");
    OWNED(char) line = NULL;
    size_t capacity = 0;
    for (int64_t begun = seq; seq < last && getline(&line, &capacity, input) > 0;) {
        if (slice_starts_with(slice_of(line), S("id: ")) && strchr(line, '\n')) {
            begun = strtol(line + strlen("id: "), NULL, 10);
            cr_assert(begun == seq + 1, "%" PRId64 " came after %" PRId64, begun, seq);
        } else if (text_equal(line, "\n")) {
            seq = begun;
        }
    }
    fclose(input);
    return seq;
}

static double kernel_tcp_mib(void) {
    const char *pages = strstr(slurp("/proc/net/sockstat"), " mem ");
    return strtod(pages + strlen(" mem "), NULL) * (double)sysconf(_SC_PAGESIZE) / MIB;
}

SYSTEM_TEST(watchers, that_stall_are_dropped_and_resume) {
    stack_up(talker_start(), NOTHING);
    const char *session = session_new("{}");
    double own_mib = footprint_of(STRINGS("gateway-1")).own_mib;
    double kernel_mib = kernel_tcp_mib();
    int stalled[STALLED_WATCHERS];
    for (int i = 0; i < STALLED_WATCHERS; i++) {
        stalled[i] = watcher_connect(session, 0);
    }
    double began_ms = now_ms();
    for (int i = 0; i < FLOOD_COMMANDS; i++) {
        exec_ok(session, "seq 10000");
    }
    printf("%d stalled readers are owed %s MiB each, and hold %.0f MiB of the gateway's memory and "
           "%.0f of the kernel's\n",
           STALLED_WATCHERS, sql("SELECT sum(length(payload)) >> 20 FROM events"),
           footprint_of(STRINGS("gateway-1")).own_mib - own_mib, kernel_tcp_mib() - kernel_mib);
    compare("beside them, in the same session", session);
    printf("%d were still connected\n", watchers_counted());
    WAIT_UNTIL(watchers_counted() == 0);
    printf("all were dropped %.0f s after they connected\n", (now_ms() - began_ms) / 1000);
    int64_t last = last_seq_of(session);
    int64_t seen = read_in_order(stalled[0], 0, last);
    cr_assert(seen < last && read_in_order(watcher_connect(session, seen), seen, last) == last);
    printf("one had %" PRId64 " of %" PRId64 " events, and resumed with the rest\n", seen, last);
}
