#include "tests/system/support/fleet.h"

#include "common/crypto/encoding.h"

#include <inttypes.h>

const char *berths_insert(const char *session, const char *owner, const char *driver,
                          const Reservation *reservation, const char *rest) {
    SCOPED(Buf) body = {0};
    hex_encode(&body, wire_encode_in(&test_arena, &WIRE_RESERVATION, reservation));
    return fmt("INSERT INTO berths (session_id, owner, driver, version, asked_at, body, due_ms,"
               "  idle_from_ms, visited_ms)"
               " SELECT %s, %s, %s, 1, to_timestamp(%" PRId64 " / 1000.0), '\\x%s',"
               "  nullif(%" PRId64 ", %" PRId64 "), CASE WHEN %d = 0 THEN %" PRId64 " END,"
               "  %" PRId64 " %s;",
               session, owner, driver, reservation->asked_ms, buf_text(&body),
               reservation_due_ms(reservation), INT64_MAX, reservation->busy, reservation->used_ms,
               reservation->direct_use_ms, rest);
}

/* Takes the number of sandboxes, and the most that one driver has. */
static const char ENROL[] =
    "for n = 0, 99 do"
    "  local name, held = \"simulated-\" .. n, math.min(ARGV[1] - n * ARGV[2], ARGV[2])"
    "  redis.call(\"DEL\", \"outboard:worker:\" .. name)"
    "  if held > 0 then"
    "    redis.call(\"SET\", \"outboard:worker:\" .. name, 1)"
    "    redis.call(\"HSET\", \"outboard:workers\", name, redis.call(\"TIME\")[1] .. \" \" .."
    "      cjson.encode({role = \"driver\", provider = \"local\", capacity = held}))"
    "  end "
    "end";

void fleet_set(int sandboxes) {
    EXPECT_TEXT(redis_cli(fmt("EVAL '%s' 0 %d %d", ENROL, sandboxes, FLEET_PER_DRIVER)), "");
    const char *script = "BEGIN; DELETE FROM berths WHERE driver LIKE 'simulated-%';";
    for (int busy = 0; busy < 2; busy++) {
        int64_t used_ms = clock_now_ms() - SECOND_MS;
        Reservation live = {true, .asked_ms = used_ms, .busy = busy, .used_ms = used_ms};
        script = fmt("%s%s", script,
                     berths_insert("'ses_simulated' || n",
                                   "'usr_' || CASE n % 3 WHEN 0 THEN 0 ELSE n % 500 END",
                                   fmt("'simulated-' || n / %d", FLEET_PER_DRIVER), &live,
                                   fmt("FROM generate_series(%d, %d, 2) n", busy, sandboxes - 1)));
    }
    sql(fmt("%s COMMIT", script));
    WAIT_UNTIL(text_equal(sql("SELECT count(*) FROM berth_counts WHERE NOT folded"), "0"));
    sql("VACUUM berths, berth_counts");
}
