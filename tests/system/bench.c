#include "proto/messages/bench.h"
#include "tests/system/support/api.h"
#include "tests/system/support/command.h"

SYSTEM_TEST(bench, every_step_is_committed_and_logged) {
    stack_up(NOTHING, NOTHING);
    EXPECT_HAS(command_says(2, "bench steps --concurrency 0"), "--concurrency must be from 1 to");
    EXPECT_HAS(command_says(2, "bench tokens"), "the only benchmark is `steps`");

    const char *out = sh(fmt("env -i $(cat %s/client.env) %s bench steps --concurrency 3 "
                             "--seconds 1 --json",
                             stack.data_dir, program("outboard")));
    const json_t *figures = keep(json_parse(slice_of(out), IGNORE_ERROR));
    cr_assert(json_object_size(figures) == 3, "%s", out);
    double median_ms = json_number_value(json_at(figures, "step_p50_ms"));
    cr_expect(median_ms > 0 && median_ms <= json_number_value(json_at(figures, "step_p99_ms")));

    int64_t runs = 0;
    cr_assert(
        slice_to_int(slice_of(sql("SELECT count(*) FROM runs WHERE workflow = 'bench'")), &runs));
    double rate = json_number_value(json_at(figures, "steps_per_s"));
    cr_expect(runs >= 3 && rate > 0 && rate <= (double)(runs * BENCH_STEPS) * 1.01);
    const char *steps = fmt("%d", (int)runs * BENCH_STEPS);
    EXPECT_TEXT(sql("SELECT count(*) FROM steps WHERE worker LIKE 'bench%' AND error_code IS NULL"),
                steps);
    EXPECT_TEXT(sql("SELECT count(*) FROM events WHERE type = 'bench.stepped'"), steps);
    EXPECT_TEXT(sql("SELECT count(archived_at), count(*) FROM sessions"), "3|3");
    EXPECT_TEXT(redis_cli("KEYS " BENCH_STREAM "'*'"), "");
    command_says(0, "audit verify");
}
