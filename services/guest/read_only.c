#include "services/guest/read_only.h"

#include "common/base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SCRATCH_PATH "/tmp/outboard-scratch"

#define WRITING                                                                                    \
    (LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |                               \
     LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR | \
     LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |   \
     LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM)

/* These are newer than the oldest kernel headers that we build with. */
#define SCOPES_VERSION 6
#define SCOPE_SIGNALS 2
typedef struct {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
} Ruleset;
/* From fchmodat2 on, calls are reported as absent, since some of them change files too. */
#define FIRST_UNKNOWN_CALL 452

#ifdef __x86_64__
#define ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define ARCHITECTURE 0 /* No call passes the filter. */
#endif

/* Landlock does not govern these. A socket could lead to a server that writes on request. */
static const uint32_t CHANGING[] = {
    SYS_fchmod,       SYS_fchmodat,  SYS_fchown,   SYS_fchownat, SYS_utimensat,   SYS_setxattr,
    SYS_lsetxattr,    SYS_fsetxattr, SYS_truncate, SYS_socket,   SYS_removexattr, SYS_lremovexattr,
    SYS_fremovexattr,
#ifdef SYS_open
    SYS_chmod,        SYS_chown,     SYS_lchown,   SYS_utime,    SYS_utimes,      SYS_futimesat,
#endif
};
/* A filter cannot see what these are asked to do. */
static const uint32_t OPAQUE[] = {SYS_openat2, SYS_io_uring_setup};
static const uint32_t SIGNALLING[] = {
    SYS_kill,
    SYS_tkill,
    SYS_tgkill,
    SYS_rt_sigqueueinfo,
    SYS_rt_tgsigqueueinfo,
    SYS_pidfd_send_signal,
};

typedef struct {
    struct sock_filter steps[128];
    unsigned short count;
} Filter;

static void add_step(Filter *filter, uint16_t code, uint32_t value, uint8_t if_so, uint8_t if_not) {
    filter->steps[filter->count++] = (struct sock_filter){code, if_so, if_not, value};
}

static void load(Filter *filter, size_t offset) {
    add_step(filter, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset, 0, 0);
}

static void conclude(Filter *filter, uint32_t verdict) {
    add_step(filter, BPF_RET | BPF_K, verdict, 0, 0);
}

static void refuse_calls(Filter *filter, const uint32_t *calls, size_t count, uint32_t error) {
    for (size_t i = 0; i < count; i++) {
        add_step(filter, BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        conclude(filter, SECCOMP_RET_ERRNO | error);
    }
}

/* O_TRUNC empties a file even if it is not opened for writing, which Landlock lets pass. */
static void refuse_truncating(Filter *filter, uint32_t call, size_t argument) {
    add_step(filter, BPF_JMP | BPF_JEQ | BPF_K, call, 0, 6);
    load(filter, offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t));
    add_step(filter, BPF_ALU | BPF_AND | BPF_K, O_ACCMODE | O_TRUNC, 0, 0);
    add_step(filter, BPF_JMP | BPF_JEQ | BPF_K, O_RDONLY | O_TRUNC, 1, 0);
    add_step(filter, BPF_JMP | BPF_JEQ | BPF_K, O_ACCMODE | O_TRUNC, 0, 1);
    conclude(filter, SECCOMP_RET_ERRNO | EACCES);
    conclude(filter, SECCOMP_RET_ALLOW);
}

static bool filter_calls(bool allows_signals) {
    Filter filter = {0};
    load(&filter, offsetof(struct seccomp_data, arch));
    add_step(&filter, BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0);
    conclude(&filter, SECCOMP_RET_KILL_PROCESS);
    load(&filter, offsetof(struct seccomp_data, nr));
    add_step(&filter, BPF_JMP | BPF_JGE | BPF_K, FIRST_UNKNOWN_CALL, 0, 1);
    conclude(&filter, SECCOMP_RET_ERRNO | ENOSYS);
    refuse_calls(&filter, OPAQUE, COUNT_OF(OPAQUE), ENOSYS);
    refuse_calls(&filter, CHANGING, COUNT_OF(CHANGING), EACCES);
    refuse_calls(&filter, SIGNALLING, allows_signals ? 0 : COUNT_OF(SIGNALLING), EPERM);
    refuse_truncating(&filter, SYS_openat, 2);
#ifdef SYS_open
    refuse_truncating(&filter, SYS_open, 1);
#endif
    conclude(&filter, SECCOMP_RET_ALLOW);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){filter.count, filter.steps}) == 0;
}

/* If this fails, the command only has less that it can write to. A link is not followed. */
static void allow_writing(long ruleset, const char *path, int flags, uint64_t access) {
    int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC | flags);
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH,
            &(struct landlock_path_beneath_attr){access, fd}, 0);
    close(fd);
}

bool become_read_only(void) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    bool scopes_signals = version >= SCOPES_VERSION;
    Ruleset rules = {WRITING, .scopes = scopes_signals ? SCOPE_SIGNALS : 0};
    long ruleset = syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0);
    if (ruleset < 0) {
        return false;
    }
    mkdir(SCRATCH_PATH, 0700);
    putenv((char *)"TMPDIR=" SCRATCH_PATH);
    /* git-lfs writes even for `git status`. */
    putenv((char *)"GIT_CONFIG_COUNT=1");
    putenv((char *)"GIT_CONFIG_KEY_0=lfs.storage");
    putenv((char *)"GIT_CONFIG_VALUE_0=" SCRATCH_PATH "/lfs");
    allow_writing(ruleset, SCRATCH_PATH, O_DIRECTORY, WRITING);
    allow_writing(ruleset, "/dev/null", 0, LANDLOCK_ACCESS_FS_WRITE_FILE);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 && filter_calls(scopes_signals);
}
