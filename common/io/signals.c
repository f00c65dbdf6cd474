#include "common/io/signals.h"

#include "common/io/fiber.h"

#include <uv.h>

struct SignalWatch {
    uv_signal_t handle;
    SignalHandler *handler;
    void *arg;
};

static const int STOP_SIGNALS[] = {SIGTERM, SIGINT, SIGHUP};

struct StopSignals {
    SignalWatch *watches[COUNT_OF(STOP_SIGNALS)];
    Fiber *fiber;
    int first;
};

static void on_signal(uv_signal_t *handle, int signal_number) {
    SignalWatch *watch = handle->data;
    watch->handler(signal_number, watch->arg);
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

SignalWatch *signal_watch(int signal_number, SignalHandler *handler, void *arg) {
    SignalWatch *watch = NEW(SignalWatch);
    *watch = (SignalWatch){.handle.data = watch, .handler = handler, .arg = arg};
    uv_signal_init(uv_default_loop(), &watch->handle);
    uv_signal_start(&watch->handle, on_signal, signal_number);
    return watch;
}

void signal_unwatch(SignalWatch *watch) {
    if (watch) {
        uv_close((uv_handle_t *)&watch->handle, on_closed);
    }
}

static void on_stop(int signal_number, void *arg) {
    StopSignals *stop = arg;
    if (!stop->first) {
        stop->first = signal_number;
        fiber_cancel(stop->fiber);
    }
}

StopSignals *stop_signals_watch(void) {
    StopSignals *stop = NEW(StopSignals);
    stop->fiber = fiber_current();
    for (size_t i = 0; i < COUNT_OF(STOP_SIGNALS); i++) {
        struct sigaction action;
        sigaction(STOP_SIGNALS[i], NULL, &action);
        bool under_nohup = STOP_SIGNALS[i] == SIGHUP && action.sa_handler == SIG_IGN;
        stop->watches[i] = under_nohup ? NULL : signal_watch(STOP_SIGNALS[i], on_stop, stop);
    }
    return stop;
}

void stop_signals_free(StopSignals *stop) {
    for (size_t i = 0; i < COUNT_OF(STOP_SIGNALS); i++) {
        signal_unwatch(stop->watches[i]);
    }
    free(stop);
}

int stop_signals_wait(StopSignals *stop) {
    Cond never = {0};
    cond_wait(&never, NO_DEADLINE, IGNORE_ERROR);
    return stop->first;
}
