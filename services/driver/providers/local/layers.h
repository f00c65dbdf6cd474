/*
 * Starting many sandboxes from one template without unpacking it for each.
 *
 * The template is restored once, as layers/REFERENCE in the driver's folder. A sandbox then gets an
 * overlay on that if the driver may mount one that can rename folders, which a rootless overlay
 * cannot; else a reflink copy if the file system has those; else a restore of its own.
 *
 * A sandbox with an overlay has `layer`, a hard link that both names its layer and counts as a use
 * of it; `upper` and `work`; and while it is mounted, `merged`.
 */
#pragma once

#include "common/io/fiber.h"
#include "services/driver/snapshots/snapshots.h"

#define LAYER_LOCKS 16

typedef enum {
    SHARE_NOTHING,
    SHARE_BY_REFLINK,
    SHARE_BY_OVERLAY,
} Sharing;

typedef struct {
    const Snapshots *snapshots;
    const char *folder;
    Sharing sharing;
    Lock locks[LAYER_LOCKS];
    Arena arena;
} Layers;

/* Fills in a zeroed Layers, having tried what works here. Borrows `snapshots`. */
bool layers_open(Layers *layers, const Snapshots *snapshots, const char *driver_folder,
                 bool overlays_allowed, Error *err);
void layers_close(Layers *layers);

/* Gives a new sandbox the template's files. Fails as snapshot_restore does. */
bool layers_instantiate(Layers *layers, const char *reference, const char *sandbox_folder,
                        Error *err);
/* Removes the layers that no sandbox has used for a day. */
void layers_tidy(Layers *layers);

/* The folder that holds a sandbox's `workspace`, `home` and `root`, mounted if need be; or NULL. */
const char *layers_mount(const Layers *layers, const char *sandbox_folder, Arena *arena,
                         Error *err);
/* Undoes that, for a sandbox that is not running. */
void layers_unmount(const char *sandbox_folder);
