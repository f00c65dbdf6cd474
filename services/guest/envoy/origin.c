#include "services/guest/envoy/origin.h"

#include "proto/messages/envoy.h"
#include "proto/messages/sandbox_jobs.h"
#include "services/guest/envoy/slot.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define CHUNK_BYTES (64 * KIB)

static int listen_anywhere(int *port) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t len = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0) {
        return -1;
    }
    if (bind(listener, (struct sockaddr *)&address, len) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &len) != 0) {
        close(listener);
        return -1;
    }
    *port = ntohs(address.sin_port);
    return listener;
}

int origin_listen(void) {
    int port = 0;
    int listener = listen_anywhere(&port);
    if (listener >= 0) {
        SCOPED(Buf) setting = {0};
        buf_printf(&setting, "'http.http://" ORIGIN_HOST ".proxy=http://127.0.0.1:%d'", port);
        setenv("GIT_CONFIG_PARAMETERS", buf_text(&setting), true);
    }
    return listener;
}

/* Git and the driver take turns to speak, so waiting to write to one never holds up the other. */
static void pass_bytes(int git, int driver) {
    static char chunk[CHUNK_BYTES];
    struct pollfd ends[] = {{git, POLLIN}, {driver, POLLIN}};
    while (poll(ends, COUNT_OF(ends), -1) > 0) {
        size_t from = ends[0].revents ? 0 : 1;
        ssize_t count = read(ends[from].fd, chunk, sizeof chunk);
        if (count <= 0 || !write_all(ends[1 - from].fd, (Slice){chunk, (size_t)count})) {
            return;
        }
    }
}

/* It keeps nothing of the envoy's open, so that the provider sees the envoy's output end. */
_Noreturn static void await_driver(int git, int meeting) {
    dup2(git, STDIN_FILENO);
    dup2(meeting, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    if (poll(&(struct pollfd){STDOUT_FILENO, POLLIN}, 1, ENVOY_SILENCE_MS) == 1) {
        int driver = accept(STDOUT_FILENO, NULL, NULL);
        close(STDOUT_FILENO);
        pass_bytes(STDIN_FILENO, driver);
    }
    _exit(0);
}

void origin_accept(int listener) {
    int port = 0;
    int git = accept(listener, NULL, NULL);
    if (git < 0) {
        return;
    }
    int meeting = listen_anywhere(&port);
    if (meeting >= 0) {
        if (fork() == 0) {
            await_driver(git, meeting);
        }
        dprintf(STDOUT_FILENO, ENVOY_ORIGIN " %d\n", port);
        close(meeting);
    }
    close(git);
}
