/* The driver's end of the channel to one guest. Whatever the guest sends is capped and checked. */
#pragma once

#include "services/driver/providers/provider.h"

typedef struct Link Link;

/* Takes ownership of `socket`, and exchanges greetings. */
Link *link_open(Socket *socket, int64_t epoch, Error *err);
void link_free(Link *link);
bool link_alive(const Link *link);
/* Until this is called, the streams that the guest opens are refused, and it tries again. */
void link_route(Link *link, MuxServe *serve, void *arg);

/* As in Provider. A guest that misbehaves or falls silent breaks the link: ERR_CLOSED. */
bool link_knows(Link *link, const char *command_id, bool *known, Error *err);
bool link_run(Link *link, const Command *command, Arena *arena, CommandExit *out, Error *err);
void link_release(Link *link, const char *command_id);
/* The stream may outlive the link, and then reads as closed. */
Socket *link_stream(Link *link, const StreamRequest *request, Error *err);
