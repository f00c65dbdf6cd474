#include "services/driver/providers/local/seccomp.h"

#include "common/io/file.h"

#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/*
 * What no build or test needs, and where most kernel exploits have begun. ptrace is allowed, for
 * debuggers and sanitizers: there is nothing in a sandbox to trace but its own commands.
 */
static const char FORBIDDEN[] =
    "unshare setns mount umount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig "
    "fsmount fspick mount_setattr open_by_handle_at bpf perf_event_open userfaultfd keyctl add_key "
    "request_key kexec_load kexec_file_load init_module finit_module delete_module reboot swapon "
    "swapoff acct quotactl syslog iopl ioperm modify_ldt vm86 vm86old uselib lookup_dcookie";

/* Reported as absent, so that programs fall back. clone3's flags are beyond a filter's sight. */
static const char ABSENT[] = "clone3 io_uring_setup io_uring_enter io_uring_register";

/*
 * A sandbox has one account, so these could only fail. Package managers insist on them, and are
 * content to be told that they worked.
 */
static const char PRETENDED[] =
    "chown fchown lchown fchownat setuid setgid setreuid setregid setresuid setresgid setfsuid "
    "setfsgid setgroups capset";

static int refuse_all(scmp_filter_ctx filter, const char *names, uint16_t error) {
    SCOPED(Arena) arena = {0};
    int status = 0;
    for (Slice rest = slice_of(names); rest.len && status == 0;) {
        int call = seccomp_syscall_resolve_name(arena_text(&arena, slice_split(&rest, ' ')));
        status =
            call == __NR_SCMP_ERROR ? 0 : seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call, 0);
    }
    return status;
}

/* Other families, vsock above all, are not confined by a network namespace. */
static int refuse_socket_families(scmp_filter_ctx filter) {
    uint32_t refuse = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    int status =
        seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    for (scmp_datum_t family = AF_INET + 1; family < AF_NETLINK && status == 0; family++) {
        if (family != AF_INET6) {
            status =
                seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, family));
        }
    }
    return status;
}

static bool add_rules(scmp_filter_ctx filter) {
    uint32_t refuse = SCMP_ACT_ERRNO(EPERM);
    return refuse_all(filter, FORBIDDEN, EPERM) == 0 && refuse_all(filter, ABSENT, ENOSYS) == 0 &&
           refuse_socket_families(filter) == 0 &&
           seccomp_rule_add(filter, refuse, SCMP_SYS(clone), 1,
                            SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER)) == 0 &&
           seccomp_rule_add(filter, refuse, SCMP_SYS(ioctl), 1,
                            SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI)) == 0;
}

int seccomp_filter_open(bool plays_root, Error *err) {
    SCOPED(Fd) fd = memfd_create("seccomp", MFD_CLOEXEC);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool made = fd >= 0 && filter && add_rules(filter) &&
                (!plays_root || refuse_all(filter, PRETENDED, 0) == 0) &&
                seccomp_export_bpf(filter, fd) == 0 && lseek(fd, 0, SEEK_SET) == 0;
    seccomp_release(filter);
    if (!made) {
        fail(err, ERR_SYSTEM, "cannot build the seccomp filter");
        return -1;
    }
    return fd_steal(&fd);
}
