#include "services/driver/providers/vercel/lines.h"

#include "common/crypto/encoding.h"
#include "proto/messages/envoy.h"
#include "proto/messages/sandbox_jobs.h"

static bool take_int(Slice *line, int64_t min, int64_t max, int64_t *out) {
    return slice_to_int(slice_split(line, ' '), out) && *out >= min && *out <= max;
}

static bool take_bytes(Slice *line, Arena *arena, Slice *out) {
    SCOPED(Buf) bytes = {0};
    bool sound = base64_decode(&bytes, slice_split(line, ' '));
    *out = arena_copy(arena, buf_slice(&bytes));
    return sound;
}

static bool take_kept(Slice *line, const CommandSpec *spec, Arena *arena, Kept *kept) {
    return take_int(line, 0, INT64_MAX, &kept->total_bytes) &&
           take_bytes(line, arena, &kept->head) && take_bytes(line, arena, &kept->tail) &&
           (int64_t)(kept->head.len + kept->tail.len) <=
               min_int(spec->keep_bytes, kept->total_bytes);
}

bool line_take_output(Slice line, int64_t *last, int64_t *stream, Buf *bytes) {
    int64_t number = 0;
    bool fresh = slice_take_prefix(&line, S(ENVOY_OUTPUT " ")) &&
                 take_int(&line, *last + 1, INT64_MAX - 1, &number) &&
                 take_int(&line, 1, 2, stream) && base64_decode(bytes, line);
    *last = fresh ? number : *last;
    return fresh;
}

bool line_is_result(Slice line) {
    return slice_starts_with(line, S(ENVOY_EXIT " ")) ||
           slice_starts_with(line, S(ENVOY_FAILED " "));
}

bool line_read_result(Slice line, const CommandSpec *spec, Arena *arena, CommandExit *out,
                      Error *err) {
    Slice kind = slice_split(&line, ' ');
    Slice why;
    if (slice_is(kind, ENVOY_FAILED) && take_bytes(&line, arena, &why)) {
        return fail(err, ERR_SYSTEM, "in the sandbox: %s", why.data);
    }
    CommandExit exit = {.ending = arena_text(arena, slice_split(&line, ' '))};
    bool ended = text_equal(exit.ending, ENDING_EXITED) ||
                 text_equal(exit.ending, ENDING_TIMED_OUT) ||
                 text_equal(exit.ending, ENDING_CANCELLED);
    if (!slice_is(kind, ENVOY_EXIT) || !ended || !take_int(&line, 0, UINT8_MAX, &exit.code) ||
        !take_kept(&line, spec, arena, &exit.out) || !take_kept(&line, spec, arena, &exit.err)) {
        return fail(err, ERR_CLOSED, "the sandbox was lost: it reported nonsense");
    }
    *out = exit;
    return true;
}
