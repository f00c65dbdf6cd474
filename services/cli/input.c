#include "services/cli/input.h"

#include "common/io/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#define CHUNK_BYTES (64 * KIB)

Socket *input_watch(void) {
    struct stat about = {0};
    fstat(STDIN_FILENO, &about);
    if (!isatty(STDIN_FILENO) && !S_ISFIFO(about.st_mode) && !S_ISSOCK(about.st_mode)) {
        return NULL;
    }
    /* The user's own shell shares these flags, and must not be left non-blocking. */
    int flags = fcntl(STDIN_FILENO, F_GETFL);
    Socket *watched = socket_adopt(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    fcntl(STDIN_FILENO, F_SETFL, flags);
    return watched;
}

/* A terminal gives a line at a time. Nothing is appended at the end. */
static bool read_some(Buf *into, Error *err) {
    OWNED(Socket) watched = input_watch();
    SCOPED(Buf) chunk = {0};
    if ((watched && !socket_wait_readable(watched, NO_DEADLINE, err)) ||
        !fd_read(STDIN_FILENO, &chunk, CHUNK_BYTES, err)) {
        return false;
    }
    buf_add(into, buf_slice(&chunk));
    return !into->overflowed ||
           fail(err, ERR_TOO_LARGE, "standard input is over %zu bytes", into->limit);
}

bool input_read(const char *path, Buf *into, Error *err) {
    if (!text_equal(path, "-")) {
        return file_read(path, into, err);
    }
    for (size_t before = SIZE_MAX; into->len != before;) {
        before = into->len;
        if (!read_some(into, err)) {
            return false;
        }
    }
    return true;
}

bool input_ask_secret(const char *prompt, Buf *into, Error *err) {
    struct termios usual;
    if (tcgetattr(STDIN_FILENO, &usual) != 0) {
        return fail_errno(err, "cannot ask at the terminal");
    }
    struct termios silent = usual;
    silent.c_lflag &= ~(tcflag_t)ECHO;
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
    fputs(prompt, stderr);
    bool answered = read_some(into, err);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual);
    fputs("\n", stderr);
    return answered;
}
