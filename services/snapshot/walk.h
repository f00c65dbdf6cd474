/*
 * Goes through a tree that may be changing: each folder before its content, and names in the order
 * of their bytes. It follows no link, and passes over sockets, devices and what vanishes.
 */
#pragma once

#include "common/io/file.h"
#include "services/snapshot/pack.h"

/* A longer file is a large one. */
#define SMALL_FILE_MAX_BYTES MIB

typedef struct {
    PackEntry entry; /* It lacks a file's content. */
    Fd fd;           /* It is open on a regular file, and otherwise -1. */
    struct stat status;
    uint64_t name_hash; /* This hashes its own name and its folder's. */
} Found;

/* The visitor may steal `found->fd`. The entry's slices last only for the call. */
typedef bool WalkVisitor(void *arg, Found *found, Error *err);

bool walk_tree(int top, int64_t max_entries, WalkVisitor *visit, void *arg, Error *err);
