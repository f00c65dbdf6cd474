/*
 * The text that the tool apply_patch takes, in the format that GPT models are trained on:
 *
 *   *** Begin Patch
 *   *** Add File: new.c            Each line of it follows, after a +.
 *   *** Delete File: old.c
 *   *** Update File: a.c
 *   *** Move to: b.c               This line is optional.
 *   @@ int main(void) {            This begins a hunk, and may quote a line above it.
 *    kept
 *   -removed
 *   +added
 *   *** End of File                This says that the hunk before it ends the file.
 *   *** End Patch
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

#define PATCH_TOOL "apply_patch"
#define PATCH_ARGUMENT "input" /* The tool's one argument holds the patch. */
#define PATCH_REPLACES "edit"  /* A model is offered either this tool or the other. */
#define PATCH_FILES_MAX 200
#define PATCH_HUNKS_MAX 1000

typedef struct {
    Slices anchors; /* These lines come above the hunk, in this order. */
    Slice old_text; /* In both texts, every line ends in an LF. */
    Slice new_text;
    bool ends_file;
} PatchHunk;
typedef ARRAY(PatchHunk) PatchHunks;

typedef enum {
    PATCH_ADD,
    PATCH_DELETE,
    PATCH_UPDATE,
} PatchAction;

typedef struct {
    PatchAction action;
    const char *path;
    const char *moved_to; /* It is NULL unless an update also moves the file. */
    Slice content;        /* An added file gets this. */
    PatchHunks hunks;
} PatchFile;
typedef ARRAY(PatchFile) PatchFiles;

/* The same format, in the notation of Lark, for providers that hold a model to a grammar. */
extern const char PATCH_GRAMMAR[];

/* The error is meant for the model. */
bool patch_parse(Slice text, Arena *arena, PatchFiles *out, Error *err);
/* The paths that a patch names, separated by spaces. It is empty if the patch is malformed. */
Slice patch_paths(Slice text, Arena *arena);
