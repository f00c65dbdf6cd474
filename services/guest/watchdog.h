/*
 * Holds the sandbox to its limits, by ending the family that takes it past one.
 *
 * It lives in the guest, which no command can signal or trace, and which outlasts its driver. While
 * nothing else runs, it does not wake at all.
 */
#pragma once

#include "common/io/fiber.h"
#include "services/guest/family.h"

typedef struct Watchdog Watchdog;

/* Tells a family's command which limit it hit. False if the command has ended already. */
typedef bool Accusation(void *arg, int64_t family, const char *limit);

/* `oom_fd` is GUEST_OOM_FD, or -1. */
Watchdog *watchdog_start(const Limits *limits, int oom_fd, Accusation *accuse, void *arg);
void watchdog_stop(Watchdog *dog);
DEFINE_OWNED(Watchdog, watchdog_stop)

/* For a command that is about to start. */
Restraints watchdog_admit(Watchdog *dog);
/* For one that has just ended: makes any accusation that is due. It may wait. */
void watchdog_settle(Watchdog *dog, int64_t family, int64_t exit_code);

/* These append whole lines. The second hands over what no command has been told, once. */
void watchdog_explain(const Watchdog *dog, const char *limit, int64_t exit_code, Buf *out);
void watchdog_take_notices(Watchdog *dog, Buf *out);
