/*
 * What a driver and its snapshot helper tell each other, on one socket.
 *
 *   save      driver: KEYS             helper: (PACK | REUSE)... DONE
 *   restore   driver: PACK... DONE     helper: KEYS DONE
 *   clear                              helper: DONE
 *
 * The helper may send FAILED in place of any note. In a pod, it may be of an earlier release.
 *
 * A *key* is a hash of what `stat` says of the files behind a pack, or behind a run of packs that
 * continue it. While the key stays the same, so does their content. 0 is no key.
 */
#pragma once

#include "common/wire/wire.h"

#define ERR_SNAPSHOT_DAMAGED "snapshot_damaged"

#define SNAPSHOT_FOLDERS STRINGS("root", "home", "workspace")
/* Where the helper finds the folders to save, or the one to fill or clear. */
#define HELPER_FILES_PATH "/files"
#define HELPER_PROGRAM "outboard-snapshot"
#define HELPER_CHANNEL_FD 3

#define PACK_MAX_BYTES (4 * MIB) /* This holds whether or not it is compressed. */
#define SNAPSHOT_MAX_PACKS 200000
#define NOTE_MAX_BYTES (PACK_MAX_BYTES + 64 * KIB)

/* Stored in manifests. */
typedef struct {
    int64_t bytes; /* This is the size before compression. */
    int64_t entries;
    int64_t files;
    bool continues; /* It begins in the middle of the last file of the pack before. */
    /* Its entries' times are kept apart, so that the same files make the same pack at any time. */
    Slice times;
} PackContent;
extern const WireType WIRE_PACK_CONTENT;

typedef enum {
    NOTE_KEYS = 1, /* `bytes` are the int64_t keys that may be reused, or one for each pack. */
    NOTE_PACK,
    NOTE_REUSE,
    NOTE_DONE,
    NOTE_FAILED,
} NoteKind;

typedef struct {
    int64_t kind;
    int64_t key;
    Slice bytes;
    PackContent content; /* With the driver's KEYS, this is the most that the snapshot may hold. */
    const char *code;
    const char *message;
    bool transient;
} Note;
extern const WireType WIRE_NOTE;

/* Each note follows its length. */
typedef uint32_t NoteLength;
void note_encode(Buf *out, const Note *note);
