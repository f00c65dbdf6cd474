#include "services/cli/checkout.h"

#include "common/base/clock.h"
#include "common/http/client.h"
#include "common/io/process.h"

#define GIT_MS (10 * MINUTE_MS)

static bool git(const char *folder, Strings args, Slice input, ProcessOutput *output, Error *err) {
    SCOPED(Arena) arena = {0};
    ProcessSpec spec = {.cwd = folder};
    strings_add(&arena, &spec.argv, "git");
    strings_extend(&arena, &spec.argv, args);
    env_inherit(&arena, &spec.env, STRINGS("PATH", "HOME", "XDG_CONFIG_HOME"));
    return process_run(&spec, input, deadline_in(GIT_MS), output, err) &&
           (output->status == 0 ||
            fail(err, ERR_INVALID, "%.*s", SLICE_ARG(slice_trim(buf_slice(&output->err)))));
}

/* NULL if git fails or says nothing. */
static const char *ask(Strings args, Arena *arena) {
    SCOPED(ProcessOutput) output = {0};
    bool answered = git(NULL, args, S(""), &output, IGNORE_ERROR);
    Slice line = buf_slice(&output.out);
    line = slice_split(&line, '\n');
    return answered && line.len ? arena_text(arena, line) : NULL;
}

OwnCheckout own_checkout(Arena *arena) {
    OwnCheckout here = {ask(STRINGS("rev-parse", "--show-toplevel", "HEAD", "--"), arena)};
    if (!here.top) {
        return here;
    }
    const char *origin = ask(STRINGS("remote", "get-url", "origin"), arena);
    Slice upstream = slice_of(ask(STRINGS("rev-parse", "--abbrev-ref", "@{upstream}"), arena));
    bool has_scheme = slice_starts_with(slice_of(origin), S("http"));
    here.origin = has_scheme ? url_without_login(origin, arena) : origin;
    here.upstream = slice_take_prefix(&upstream, S("origin/")) ? upstream.data : NULL;
    here.dirty = ask(STRINGS("--no-optional-locks", "status", "--porcelain"), arena) != NULL;
    return here;
}

bool own_checkout_apply(const OwnCheckout *checkout, Slice patch, Error *err) {
    SCOPED(ProcessOutput) plain = {0};
    SCOPED(ProcessOutput) merged = {0};
    return git(checkout->top, STRINGS("apply", "--whitespace=nowarn"), patch, &plain, err) ||
           git(checkout->top, STRINGS("apply", "--whitespace=nowarn", "--3way"), patch, &merged,
               err) ||
           error_wrap(err, "the patch did not apply cleanly");
}
