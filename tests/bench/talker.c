#include "tests/bench/talker.h"

#include "tests/bench/instant_model.h"

#include <string.h>
#include <unistd.h>

#define TOKEN_MARK "sent@"
#define ROLE "\"role\":\""

Talker talker = {.token_every_us = 2000};

static void send_chunk(int fd, const char *before, const char *chunk, const char *after) {
    dprintf(fd, "%s%zx\r\n%s\r\n%s", before, strlen(chunk), chunk, after);
}

static bool ends_with_prompt(Slice request) {
    for (size_t at; (at = slice_find(request, S(ROLE))) != NOT_FOUND;) {
        request = slice_skip(request, at + strlen(ROLE));
    }
    return slice_starts_with(request, S("user"));
}

static void reply(int fd, Slice request) {
    SCOPED(Buf) event = {0};
    if (talker.works && ends_with_prompt(request)) {
        instant_call(fd, "bash", "{\"command\":\"date +%N >>log; seq 100\"}");
        return;
    }
    send_chunk(fd, HEAD, DELTA("\"content\":\"Done\""), "");
    talker.talking++;
    for (int i = 0; i < talker.tokens; i++) {
        usleep((useconds_t)talker.token_every_us);
        buf_clear(&event);
        buf_printf(&event, DELTA("\"content\":\" " TOKEN_MARK "%f\""), now_ms());
        send_chunk(fd, "", buf_text(&event), "");
    }
    talker.talking--;
    send_chunk(fd, "", ENDING("stop"), "0\r\n\r\n");
}

static InstantModel model = {.reply = reply};

Strings talker_start(void) {
    return instant_model_start(&model);
}

FILE *talker_ask(void) {
    int fd = instant_model_dial(&model);
    dprintf(fd, "POST / HTTP/1.1\r\nContent-Length: 7\r\n\r\n\"tools\"");
    return fdopen(fd, "r");
}

double token_age_ms(const char *line) {
    const char *mark = strstr(line, TOKEN_MARK);
    return mark ? now_ms() - strtod(mark + strlen(TOKEN_MARK), NULL) : -1;
}
