/*
 * The keys of the stat cache (proto/messages/snapshot.h).
 *
 * A pack's key is the sum of key_of_entry for all its entries and key_of_content for its small
 * files, so the terms may be added in any order. The pieces of a large file have key_of_content
 * alone. A sandbox that contrives a collision spoils only its own snapshot.
 */
#pragma once

#include "services/snapshot/pack.h"

#include <sys/stat.h>

/* The `place` of content that is not among a pack's entries. */
#define PLACE_APART SIZE_MAX

/* `place` is the entry's index in its pack. */
uint64_t key_of_entry(const Entry *entry, size_t place);
uint64_t key_of_content(const struct stat *status, size_t place);

/* Whether any change from now on must alter this ctime. Within one tick of the clock, it need not.
 */
bool ctime_is_past(struct timespec changed);

uint64_t hash_join(uint64_t hash, uint64_t more);
