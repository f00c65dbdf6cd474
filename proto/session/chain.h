/*
 * The chain that makes a session's log tamper-evident. Each event's MAC is
 *
 *   HMAC-SHA256(key, session id, 0x00, seq as 8 big-endian bytes, previous MAC, SHA-256(payload))
 *
 * where the first event has no previous MAC, and key = HMAC-SHA256(ENCRYPTION_KEY, "audit log").
 * The key's id is the first 8 hex digits of its SHA-256.
 */
#pragma once

#include "common/crypto/hash.h"

/* This stands for a session's id in the log of what admins and operators did. */
#define ADMIN_LOG "admin"

typedef struct {
    Digest secret;
    char id[9];
} ChainKey;

ChainKey chain_key(const Digest *encryption_key);
Digest chain_link(const ChainKey *key, const char *session, int64_t seq, Slice previous_mac,
                  Slice payload);
