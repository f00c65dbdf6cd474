#include "services/cli/commands/commands.h"
#include "services/cli/stack/stack.h"

#define REPLICAS_MAX 32

static bool read_count(const char *option, const char *text, int64_t *out, Error *err) {
    return !text || (slice_to_int(slice_of(text), out) && *out >= 1 && *out <= REPLICAS_MAX) ||
           fail(err, ERR_USAGE, "%s must be a number from 1 to %d", option, REPLICAS_MAX);
}

bool command_up(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    StackOptions wanted = {.schedulers = 1, .drivers = 1};
    if (!read_count("--schedulers", options->schedulers, &wanted.schedulers, err) ||
        !read_count("--drivers", options->drivers, &wanted.drivers, err) ||
        !invocation_load(invocation, err)) {
        return false;
    }
    wanted.listen = options->listen ? options->listen : invocation->settings.listen;
    OWNED(Stack) stack = stack_start(&invocation->settings, &wanted, err);
    if (!stack) {
        return fiber_cancelled();
    }
    show_line(GOOD, "Outboard is up at %s", stack->url);
    show_line(PLAIN, "Its admin key is in %s/client.env. Ctrl-C stops it.", stack->folder);
    cond_wait(&(Cond){0}, NO_DEADLINE, IGNORE_ERROR);
    return true;
}
