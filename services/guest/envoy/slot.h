/* A command's files, through which envoys agree that it runs at most once. */
#pragma once

#include "common/base/arena.h"
#include "proto/messages/guest.h"

#define SLOT_CANCEL "cancel"

const char *slot_path(Arena *arena, const char *slot, const char *part);

/* Waits until no other envoy runs the slot's command, and keeps the others waiting until exit. */
bool slot_lock(const char *slot);
/* Claims it as ENVOY_BEGUN or ENVOY_WITHDRAWN. Fails with EEXIST if it has been claimed. */
bool slot_claim(const char *slot, const char *as);
bool slot_is_withdrawn(const char *slot);
/* Removes all but the claim, which stays to turn a late `run` away. */
void slot_release(const char *slot);

/* These store a result, and report it. The second takes its cause from errno. */
void slot_finish(const char *slot, const CommandExit *exit);
void slot_fail(const char *slot, const char *what);
/* Reports the stored one. False if there is none. */
bool slot_report(const char *slot);

bool write_all(int fd, Slice bytes);

/* These use glibc's base64, so that the envoy needs no OpenSSL. Malformed text adds nothing. */
void add_base64(Buf *out, Slice bytes);
void add_from_base64(Buf *out, Slice text);
