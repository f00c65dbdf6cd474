#include "common/base/trap.h"

#include <setjmp.h>
#include <signal.h>

/* Linux maps nothing below this, so a fault there has overwritten nothing. */
#define NULL_PAGE_BYTES 4096

static _Thread_local sigjmp_buf *armed;
static _Thread_local const char *sprung_by;
static struct sigaction usual;

static void spring(const char *cause) {
    if (armed) {
        sprung_by = cause;
        siglongjmp(*armed, 1);
    }
}

static void on_requirement(void) {
    spring("a condition that must hold did not");
}

/* Otherwise the instruction faults again on return, and meets the usual end. */
static void on_fault(int number, siginfo_t *fault, void *context) {
    if (fault->si_code == SEGV_MAPERR && (uintptr_t)fault->si_addr < NULL_PAGE_BYTES) {
        spring("a null pointer was followed");
    }
    sigaction(SIGSEGV, &usual, NULL);
    if (fault->si_code <= 0) { /* It was sent, so there is no such instruction. */
        raise(SIGSEGV);
    }
}

bool trap(PureWork *work, void *arg, Error *err) {
    if (!before_abort) {
        before_abort = on_requirement;
        struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
        sigaction(SIGSEGV, &action, &usual);
    }
    sigjmp_buf here;
    if (sigsetjmp(here, 0)) {
        armed = NULL;
        return fail(err, ERR_INTERNAL, "a bug in Outboard: %s", sprung_by);
    }
    armed = &here;
    work(arg);
    armed = NULL;
    return true;
}
