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
    /* It is open on a regular file, but most small ones never need reading and are left closed. */
    Fd fd;
    struct stat status;
    uint64_t name_hash;    /* This hashes its own name and its folder's. */
    int folder;            /* It is borrowed, and lasts only for the visitor's call. */
    int64_t folder_number; /* No two of a walk's folders have the same. */
} Found;

/* The visitor may steal `found->fd`. The entry's slices last only for the call. */
typedef bool WalkVisitor(void *arg, Found *found, Error *err);

bool walk_tree(int top, int64_t max_entries, WalkVisitor *visit, void *arg, Error *err);
/*
 * Opens a file that was left closed, and describes it as it is now. Its kind is 0 if it is gone, or
 * is a regular file no longer.
 */
bool found_open(Found *file, Error *err);
