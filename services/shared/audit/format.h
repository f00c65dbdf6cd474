/*
 * An export of the audit log: one JSON object a line. docs/operate/team.md describes them.
 *
 *   {"format":"outboard-audit","version":1,"at":TIME}
 *   for each log:
 *     {"log":ID,"seq":N,"type":TYPE,"key_id":ID,"mac":HEX,"event":THE STORED BYTES}
 *     {"log":ID,"patch":SHA256,"text" or "base64":PIECE} ...   after an event that names a new one
 *     {"log":ID,"head":{"seq":N,"mac":HEX}}
 *   {"seal":HEX,"key_id":ID}
 *
 * The seal is the chain's link for the log "export", at seq 0, over the SHA-256 of the first line
 * and the head lines. So no log can be cut short in a file, or left out of it.
 */
#pragma once

#include "common/base/json.h"
#include "proto/session/chain.h"

#define AUDIT_FORMAT "outboard-audit"
#define AUDIT_VERSION 1
#define AUDIT_EVENT_MARK ",\"event\":"
#define AUDIT_LINE_MAX_BYTES (128 * MIB)

/* For a WHERE clause. It is the predicate of the index events_with_patches. */
#define NAMES_A_PATCH "type IN ('changes.captured', 'changes.seen', 'question.asked')"

/* The id of the blob that an event names as its `patch`, or "". */
const char *audit_patch_of(const char *type, Slice payload, Arena *arena);
/* Finishes `sealed`, and returns the seal in hex. */
const char *audit_seal(const ChainKey *key, Hasher *sealed, Arena *arena);

/* Takes a line without its end. */
typedef bool AuditLine(void *arg, Slice line, Error *err);

/* Cuts an export into its lines, however it has been saved since. Blank ones are dropped. */
typedef struct {
    AuditLine *take;
    void *arg;
    int64_t number; /* This numbers the latest line. */
    Buf partial;
} AuditReader;

void audit_reader_free(AuditReader *reader);
DEFINE_SCOPED(AuditReader, audit_reader_free)
/* Its first argument is the AuditReader. End with a newline, in case the file does not. */
bool audit_read(void *arg, Slice bytes, Error *err);
