/*
 * A machine that has no guest cannot connect to its driver. So git is given the envoy as its proxy
 * for `origin`, and the envoy has the driver connect inward for each of git's connections.
 */
#pragma once

/* Listens on loopback, and tells the git of later commands. Returns the listener, or -1. */
int origin_listen(void);
/* Takes a connection from that listener, and asks the driver for its other end. */
void origin_accept(int listener);
