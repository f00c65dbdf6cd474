/* Signals, delivered on the loop. */
#pragma once

#include "common/base/mem.h"

typedef struct SignalWatch SignalWatch;
typedef void SignalHandler(int signal_number, void *arg);

SignalWatch *signal_watch(int signal_number, SignalHandler *handler, void *arg);
void signal_unwatch(SignalWatch *watch);
DEFINE_OWNED(SignalWatch, signal_unwatch)

/* While this exists, SIGTERM, SIGINT and SIGHUP cancel the fiber that made it. */
typedef struct StopSignals StopSignals;

StopSignals *stop_signals_watch(void);
void stop_signals_free(StopSignals *stop);
DEFINE_OWNED(StopSignals, stop_signals_free)

/* Waits for one of them, unless it has come already, and returns its number. */
int stop_signals_wait(StopSignals *stop);
