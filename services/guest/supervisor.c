#include "services/guest/supervisor.h"

#include "proto/messages/sandbox_jobs.h"
#include "services/guest/read_only.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANNOT_RUN_CODE 127
#define SIGNAL_CODE_BASE 128
/* So that the guest gets its turn among thousands of busy processes. */
#define COMMAND_NICENESS 15

int exit_code_of(int wait_status) {
    return WIFSIGNALED(wait_status) ? SIGNAL_CODE_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

/* Returns 0 if the process is gone. */
static pid_t parent_of(const char *pid) {
    char path[NAME_MAX + 16];
    char stat[256] = "";
    snprintf(path, sizeof path, "/proc/%s/stat", pid);
    int fd = open(path, O_RDONLY);
    ssize_t len = read(fd, stat, sizeof stat - 1);
    close(fd);
    /* The file reads "PID (NAME) STATE PARENT ...", where NAME may hold anything. */
    const char *name_end = len > 0 ? strrchr(stat, ')') : NULL;
    return name_end ? (pid_t)strtol(name_end + sizeof ") S", NULL, 10) : 0;
}

/* As each child dies its own children become ours, so the tree is killed from the top down. */
static void kill_descendants(void) {
    do {
        DIR *processes = opendir("/proc");
        for (const struct dirent *entry; processes && (entry = readdir(processes));) {
            pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
            if (pid > 0 && parent_of(entry->d_name) == getpid()) {
                kill(-pid, SIGKILL); /* This kills its whole group at once, if it leads one. */
                kill(pid, SIGKILL);
            }
        }
        if (processes) {
            closedir(processes);
        }
        while (waitpid(-1, NULL, WNOHANG) > 0) {
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    } while (waitpid(-1, NULL, WNOHANG) >= 0);
}

/* Each of these fails only where the host's own limit is tighter. */
static void apply_limits(const CommandLimits *command_limits) {
    rlim_t tree = (rlim_t)command_limits->tree;
    setrlimit(RLIMIT_RSS, &(struct rlimit){tree, tree});
    rlim_t ceiling = (rlim_t)command_limits->fork_ceiling;
    if (ceiling) {
        setrlimit(RLIMIT_NPROC, &(struct rlimit){ceiling, ceiling});
    }
    if (CPU_COUNT(&command_limits->cpus)) {
        sched_setaffinity(0, sizeof command_limits->cpus, &command_limits->cpus);
    }
    setpriority(PRIO_PROCESS, 0, COMMAND_NICENESS);
}

_Noreturn static void become_command(Strings argv, const CommandLimits *command_limits) {
    if (command_limits) {
        apply_limits(command_limits);
    }
    setsid();
    if (isatty(STDIN_FILENO)) {
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* When memory runs out, the kernel should pick the command before the guest. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(score, "500");

    Arena arena = {0};
    strings_add(&arena, &argv, NULL);
    if (argv.count > 2 && text_equal(argv.items[0], READ_ONLY_PROGRAM)) {
        argv = (Strings){argv.items + 1, argv.count - 1};
        if (!become_read_only()) {
            dprintf(STDERR_FILENO,
                    "no command can run read-only here, since that takes Landlock (%s); use the "
                    "other tools\n",
                    strerrordesc_np(errno));
            _exit(CANNOT_RUN_CODE);
        }
    }
    if (argv.count > 2 && text_equal(argv.items[0], ENV_PROGRAM) && argv.items[1][0] != '-') {
        for (argv.items++; argv.items[1] && strchr(argv.items[0], '='); argv.items++) {
            putenv((char *)argv.items[0]);
        }
    }
    /* A command may have locked the workspace, and the one that would mend that must run. */
    if (chdir(WORKSPACE_PATH) == 0 ||
        (chmod(WORKSPACE_PATH, 0700) == 0 && chdir(WORKSPACE_PATH) == 0)) {
        execvp(argv.items[0], (char *const *)argv.items);
    }
    dprintf(STDERR_FILENO, "cannot run %s in %s: %s\n", argv.items[0], WORKSPACE_PATH,
            strerrordesc_np(errno));
    _exit(CANNOT_RUN_CODE);
}

/*
 * vfork spares a copy of the address space. What the child does to the heap and the environment
 * is then done to the supervisor's, which has one thread and no further use for those parts.
 */
static pid_t start_command(Strings argv, const CommandLimits *command_limits) {
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t command = vfork();
    if (command == 0) {
        become_command(argv, command_limits);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    return command;
}

_Noreturn static void supervise(Strings argv, const int stdio[3],
                                const CommandLimits *command_limits, const sigset_t *awaited) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        dup2(stdio[fd], fd);
    }
    closefrom(STDERR_FILENO + 1);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t command = start_command(argv, command_limits);
    while (command > 0) {
        siginfo_t signal;
        /* Only the guest's word counts, not that of a stray `pkill` in the command. */
        if (sigwaitinfo(awaited, &signal) == SIGTERM && signal.si_pid == getppid()) {
            kill_descendants();
            _exit(SIGNAL_CODE_BASE + SIGKILL);
        }
        int status = 0;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == command) {
                _exit(exit_code_of(status));
            }
        }
    }
    dprintf(STDERR_FILENO, "cannot start a process: %s\n", strerrordesc_np(errno));
    _exit(CANNOT_RUN_CODE);
}

pid_t supervisor_start(Strings argv, const int stdio[3], const CommandLimits *command_limits) {
    sigset_t awaited;
    sigset_t before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    pid_t pid = fork();
    if (pid == 0) {
        supervise(argv, stdio, command_limits, &awaited);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}
