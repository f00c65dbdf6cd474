/* `outboard usage`. */
#include "common/crypto/encoding.h"
#include "services/cli/people.h"

#include <inttypes.h>

static const char *cost_text(const json_t *sum, Arena *arena) {
    const json_t *cost = json_at(sum, "cost_usd");
    if (!json_is_number(cost)) {
        return "unknown";
    }
    return arena_printf(arena, "%s%.4f", json_int_at(sum, "unpriced_calls") ? "over " : "",
                        json_number_value(cost));
}

static void show_sum(const json_t *sum) {
    SCOPED(Arena) arena = {0};
    const char *key = json_text_at(sum, "key");
    show_line(PLAIN,
              "%-32s %7" PRId64 " %7" PRId64 " %12" PRId64 " %12" PRId64 " %4.0f%% %12" PRId64
              " %12s",
              *key ? key : "(deleted)", json_int_at(sum, "calls"), json_int_at(sum, "failed_calls"),
              json_int_at(sum, "input_tokens") + json_int_at(sum, "cache_write_tokens"),
              json_int_at(sum, "cache_read_tokens"),
              100 * json_number_value(json_at(sum, "cache_hit_rate")),
              json_int_at(sum, "output_tokens"), cost_text(sum, &arena));
}

static void add_parameter(Buf *path, const char *name, const char *value) {
    if (value) {
        buf_printf(path, "&%s=", name);
        percent_encode(path, slice_of(value));
    }
}

bool command_usage(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    SCOPED(Client) client = {0};
    SCOPED(Buf) path = {0};
    buf_add_text(&path, "/v1/usage?by=");
    percent_encode(&path, slice_of(options->by ? options->by : "day"));
    add_parameter(&path, "days", options->days);
    add_parameter(&path, "user", options->user);
    add_parameter(&path, "session", options->session);
    if (!invocation_load(invocation, err) ||
        !client_open(&client, &invocation->settings, NULL, err)) {
        return false;
    }
    show_line(FAINT, "%-32s %7s %7s %12s %12s %5s %12s %12s", "", "calls", "failed", "input",
              "cached", "hits", "output", "dollars");
    return client_each(&client, buf_text(&path), "usage", show_sum, err);
}
