/*
 * Holds the sandbox to its limits, by ending the tree that takes it past one.
 *
 * It lives in the guest, which no command can signal or trace, and which outlasts its driver. While
 * nothing else runs, it does not wake at all.
 */
#pragma once

#include "common/io/fiber.h"
#include "services/guest/process_tree.h"

typedef struct Watchdog Watchdog;

/* Tells a tree's command which limit it hit. False if the command has ended already. */
typedef bool LimitHandler(void *arg, int64_t tree, const char *limit);

/* `oom_fd` is GUEST_OOM_FD, or -1. */
Watchdog *watchdog_start(const Limits *limits, int oom_fd, LimitHandler *on_limit, void *arg);
void watchdog_stop(Watchdog *watchdog);
DEFINE_OWNED(Watchdog, watchdog_stop)

/* For a command that is about to start. */
CommandLimits watchdog_admit(Watchdog *watchdog);
/* For one that has just ended: reports any limit that it has hit. It may wait. */
void watchdog_settle(Watchdog *watchdog, int64_t tree, int64_t exit_code);

/* These append whole lines. The second hands over what no command has been told, once. */
void watchdog_explain(const Watchdog *watchdog, const char *limit, int64_t exit_code, Buf *out);
void watchdog_take_notices(Watchdog *watchdog, Buf *out);
