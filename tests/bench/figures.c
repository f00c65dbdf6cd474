#include "tests/bench/figures.h"

#include "common/queue/redis.h"

#include <libpq-fe.h>
#include <stdlib.h>
#include <time.h>

double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void sample_add(Samples *samples, double value) {
    *ARRAY_PUSH(&test_arena, samples) = value;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double percentile(Samples samples, double part) {
    REQUIRE(samples.count);
    qsort(samples.items, samples.count, sizeof(double), by_value);
    return samples.items[(size_t)((double)samples.count * part)];
}

static void expect_done(PGresult *result) {
    REQUIRE(PQresultStatus(result) == PGRES_COMMAND_OK);
    PQclear(result);
}

static void expect_reply(redisReply *reply) {
    REQUIRE(reply && reply->type != REDIS_REPLY_ERROR);
    freeReplyObject(reply);
}

double floor_ms(int64_t for_ms) {
    sql("CREATE TABLE IF NOT EXISTS floor (id bigserial PRIMARY KEY, body text)");
    RedisUrl url;
    cr_assert(redis_url_parse(stack.redis_url, &test_arena, &url, IGNORE_ERROR));
    redisContext *redis = redisConnect(url.address.host, (int)url.address.port);
    expect_reply(redisCommand(redis, "AUTH %s", url.password));
    PGconn *postgres = PQconnectdb(stack.postgres_url);
    expect_done(PQprepare(postgres, "one", "INSERT INTO floor (body) VALUES ('step')", 0, NULL));
    Samples samples = {0};
    for (Deadline end = deadline_in(for_ms); deadline_left_ms(end) > 0;) {
        double began = now_ms();
        expect_done(PQexecPrepared(postgres, "one", 0, NULL, NULL, NULL, 0));
        expect_reply(redisCommand(redis, "PING"));
        sample_add(&samples, now_ms() - began);
    }
    PQfinish(postgres);
    redisFree(redis);
    return percentile(samples, 0.5);
}

double load_average(void) {
    return strtod(slurp("/proc/loadavg"), NULL);
}
