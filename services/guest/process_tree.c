#include "services/guest/process_tree.h"

#include <dirent.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/resource.h>

#define FIRST_FAMILY (INT64_C(1) << 40)
#define END_MS (5 * SECOND_MS)
#define END_PAUSE_MS 2

/* Sandboxes begin at different cores, so that together they use them all. */
static void pick_cpus(int64_t wanted, cpu_set_t *picked) {
    cpu_set_t allowed;
    unsigned skip = 0;
    if (!wanted || sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        CPU_COUNT(&allowed) <= wanted || getrandom(&skip, sizeof skip, GRND_NONBLOCK) < 0) {
        return;
    }
    int64_t count = CPU_COUNT(&allowed);
    int64_t place = skip;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && place++ % count < wanted) {
            CPU_SET(cpu, picked);
        }
    }
}

static int64_t mark_of(pid_t pid) {
    struct rlimit mark;
    if (prlimit(pid, RLIMIT_RSS, NULL, &mark) != 0) {
        return INT64_MAX;
    }
    return mark.rlim_max > INT64_MAX ? INT64_MAX : (int64_t)mark.rlim_max;
}

CommandLimits command_limits_first(const Limits *limits) {
    CommandLimits command_limits = {min_int(mark_of(0) - 1, FIRST_FAMILY)};
    if (limits->processes && kernel_counts_processes_apart()) {
        command_limits.fork_ceiling = limits_fork_ceiling(limits);
    }
    pick_cpus(limits->cpus, &command_limits.cpus);
    return command_limits;
}

void trees_visit(ProcessVisitor *visit, void *arg) {
    int64_t own_mark = mark_of(0);
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        int64_t mark = pid > 1 ? mark_of(pid) : own_mark;
        if (mark < own_mark) {
            /* The process may have lowered its mark to nothing. */
            visit(arg, pid, max_int(mark, NO_TREE + 1));
        }
    }
    if (processes) {
        closedir(processes);
    }
}

typedef struct {
    int64_t tree;
    int signal_number;
    size_t reached;
} TreeSignal;

static void signal_member(void *arg, pid_t pid, int64_t tree) {
    TreeSignal *request = arg;
    if (tree == request->tree) {
        kill(pid, request->signal_number);
        request->reached++;
    }
}

static size_t signal_tree(int64_t tree, int signal_number) {
    TreeSignal request = {tree, signal_number};
    trees_visit(signal_member, &request);
    return request.reached;
}

/* All are stopped first, or each death would make room for another fork. */
void tree_kill(int64_t tree) {
    SCOPED(Shield) shield = fiber_shield();
    Deadline deadline = deadline_in(END_MS);
    while (deadline_left_ms(deadline) && signal_tree(tree, SIGSTOP)) {
        signal_tree(tree, SIGSTOP);
        signal_tree(tree, SIGKILL);
        fiber_sleep(END_PAUSE_MS, IGNORE_ERROR);
    }
}
