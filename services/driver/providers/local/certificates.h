/* The authorities that a local sandbox trusts, in each form that its programs read. */
#pragma once

#include "common/base/arena.h"
#include "services/driver/broker/trust.h"

/* A sandbox finds them here: with the host's system, and with an image. */
#define HOST_CERTIFICATES "/etc/ssl/certs"
#define IMAGE_CERTIFICATES "/run/outboard/certs"
/* This lies in that folder, and is where Debian's Java looks. */
#define JAVA_STORE "java/cacerts"

/* Running sandboxes see the new files too. */
bool certificates_write(const Trust *trust, const char *folder, Error *err);
/* Adds the arguments to bubblewrap that point programs to the folder `inside`. */
void certificates_add_args(const char *inside, Arena *arena, Strings *args);
