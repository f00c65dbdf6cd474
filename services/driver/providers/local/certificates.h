/* Having a local sandbox's programs trust the broker, with nothing for the user to set. */
#pragma once

#include "services/driver/broker/trust.h"

/* Where a sandbox finds the folder that is written below: with the host's system, and an image's.
 */
#define HOST_CERTIFICATES "/etc/ssl/certs"
#define IMAGE_CERTIFICATES "/run/outboard/certs"

/* Running sandboxes see the new files too. */
bool certificates_write(const Trust *trust, const char *folder, Error *err);
/* Adds the arguments to bubblewrap that point programs to the folder `inside`. */
void certificates_add_args(const char *inside, Arena *arena, Strings *args);
