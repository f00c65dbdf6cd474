/*
 * A steady stream of work for SOAK_MINUTES, in which sessions come and go. As many are deleted as
 * are made, so whatever keeps growing, but for the records that outlast a session, is a leak.
 */
#include "tests/bench/footprint.h"
#include "tests/bench/talker.h"
#include "tests/system/support/visitor.h"

#include <unistd.h>

#define SESSIONS 24
#define AT_ONCE 4
#define TURNS_OF_A_SESSION 12
#define ROUND_MS 1000
#define LASTING "('model_calls', 'admin_events', 'tombstones')"

static void take_turns(const char **sessions, int round) {
    EventStream *streams[AT_ONCE];
    const char *runs[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++) {
        streams[i] = stream_open(sessions[i], 0);
        runs[i] = message_send(sessions[i], "Go on");
    }
    bool cancels = round % 7 == 0;
    if (cancels) {
        run_cancel(runs[0]);
    }
    for (int i = 0; i < AT_ONCE; i++) {
        (cancels && i == 0 ? run_wait : run_result)(runs[i]);
        stream_close(streams[i]);
    }
}

static void look_around(const char *session, int round) {
    api_get("/v1/inbox?limit=10");
    api_get(fmt("/v1/sessions/%s/files", session));
    cr_assert(api("PUT", fmt("/v1/sessions/%s/presence", session), "{}").status == 200);
    cr_assert(api("GET", fmt("/v1/sessions/%s/diff", session), NULL).status == 200);
    if (round % 5 == 0) {
        run_result(session_do(session, "hibernate", "{}"));
    }
}

static void print_state(int minute, int turns) {
    printf("%3d %6d |", minute, turns);
    EACH (service, SERVICES) {
        Footprint now = footprint_of(STRINGS(*service));
        printf(" %5.1f %3d |", now.own_mib, now.descriptors);
    }
    const char *redis_bytes = redis_cli("INFO memory | sed -n 's/^used_memory://p'");
    printf(" %5.2f %4s | %s | %s\n", strtod(redis_bytes, NULL) / MIB, redis_cli("DBSIZE"),
           sql("SELECT format('%5s %6s %5s',"
               "  round(sum(size) FILTER (WHERE relname NOT IN " LASTING "), 1), sum(n_dead_tup),"
               "  round(sum(size) FILTER (WHERE relname IN " LASTING "), 1)) FROM"
               " pg_stat_user_tables, LATERAL (SELECT pg_total_relation_size(relid) / 1048576.0) s"
               " (size)"),
           sh("du -smc data/blobs data/driver data/github 2>/dev/null | cut -f1 | xargs || true"));
    fflush(stdout);
}

static const char *session_begin(void) {
    return session_new(fmt("{\"repo\": \"%s/repo\", \"publish\": \"commit\"}", scratch()));
}

SYSTEM_TEST(soak, slow_levels_off) {
    int64_t minutes = 20;
    slice_to_int(slice_of(getenv("SOAK_MINUTES")), &minutes);
    sh("git init -q repo; cp " SOURCE_DIR "/services/cli/sample/* repo; cd repo;"
       "git add .; git commit -qm first");
    talker.works = true;
    talker.tokens = 20;
    stack.variables = STRINGS("OUTBOARD_BLOB_GRACE_S=120");
    stack_up(talker_start(), NOTHING);
    const char *sessions[SESSIONS];
    for (int i = 0; i < SESSIONS; i++) {
        sessions[i] = session_begin();
    }
    puts("minute, turns | anonymous MiB and descriptors: gateway | scheduler | driver | github |\n"
         "Redis's MiB, keys | tables' MiB, dead rows, lasting records' MiB | MiB of blobs, "
         "sandboxes, mirrors, in all");
    double began_ms = now_ms();
    for (int round = 1, minute = 0, replaced = 0; minute < minutes; round++) {
        const char **group = &sessions[round * AT_ONCE % SESSIONS];
        take_turns(group, round);
        look_around(group[1], round);
        if (round % (TURNS_OF_A_SESSION / AT_ONCE) == 0) {
            const char **oldest = &sessions[replaced++ % SESSIONS];
            cr_assert(api("DELETE", fmt("/v1/sessions/%s", *oldest), NULL).status == 200);
            *oldest = session_begin();
        }
        if ((int64_t)(now_ms() - began_ms) >= (minute + 1) * MINUTE_MS) {
            print_state(++minute, round * AT_ONCE);
        }
        usleep((useconds_t)max_int(0, (int64_t)(began_ms + round * ROUND_MS - now_ms())) * 1000);
    }
    puts(sql("SELECT format('%-20s %6s KiB, %5s live and %5s dead rows, %s vacuums', relname,"
             "  pg_total_relation_size(relid) / 1024, n_live_tup, n_dead_tup, autovacuum_count)"
             " FROM pg_stat_user_tables ORDER BY pg_total_relation_size(relid) DESC LIMIT 14"));
    puts(redis_cli("--scan | cut -d: -f2 | sort | uniq -c | xargs"));
}
