#include "proto/messages/sandbox_limits.h"

#include <sys/utsname.h>

#define SPARE_PROCESSES 64

void limits_add_args(const Limits *limits, Arena *arena, Strings *argv) {
    int64_t values[] = {limits->memory_bytes, limits->processes, limits->cpus, limits->disk_bytes};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        strings_add(arena, argv, arena_text(arena, SLICE_INT(values[i])));
    }
}

bool limits_from_args(Strings args, Limits *out) {
    int64_t *values[] = {&out->memory_bytes, &out->processes, &out->cpus, &out->disk_bytes};
    bool valid = args.count == COUNT_OF(values);
    for (size_t i = 0; valid && i < COUNT_OF(values); i++) {
        valid = slice_to_int(slice_of(args.items[i]), values[i]);
    }
    return valid;
}

int64_t limits_fork_ceiling(const Limits *limits) {
    return limits->processes + SPARE_PROCESSES;
}

/* Since Linux 5.14, each user namespace has a count of its own. */
bool kernel_counts_processes_apart(void) {
    struct utsname kernel;
    return uname(&kernel) == 0 && strverscmp(kernel.release, "5.14") >= 0;
}

bool limit_name_valid(Slice name) {
    return slice_is(name, LIMIT_MEMORY) || slice_is(name, LIMIT_PROCESSES) ||
           slice_is(name, LIMIT_DISK);
}
