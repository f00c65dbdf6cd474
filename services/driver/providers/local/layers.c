#include "services/driver/providers/local/layers.h"

#include "common/base/log.h"
#include "common/base/map.h"
#include "common/io/file.h"
#include "common/io/offload.h"
#include "proto/messages/sandbox_jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PASS_THROUGH 0711
#define UNUSED_KEPT_MS DAY_MS
#define COPY_MS HOUR_MS
/* Written last, so that a layer without it is not whole. It holds the reference. */
#define LABEL "label"
#define DETACH 2 /* This is MNT_DETACH, whose header clashes with linux/fs.h. */

typedef struct {
    const char *lower;
    const char *sandbox_folder;
} Overlay;

static int open_folder(const char *parent, const char *name, Arena *arena) {
    const char *path = path_join(arena, parent, name);
    mkdir(path, PASS_THROUGH);
    return open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/*
 * The folders go by descriptor, as a path might hold a comma or a colon. Git touches its packs, and
 * without `metacopy` each would then be copied whole.
 */
static bool mount_blocking(void *arg, Error *err) {
    const Overlay *overlay = arg;
    SCOPED(Arena) arena = {0};
    SCOPED(Fd) lower = open(overlay->lower, O_PATH | O_DIRECTORY | O_CLOEXEC);
    SCOPED(Fd) upper = open_folder(overlay->sandbox_folder, "upper", &arena);
    SCOPED(Fd) work = open_folder(overlay->sandbox_folder, "work", &arena);
    const char *merged = path_join(&arena, overlay->sandbox_folder, "merged");
    /* Only a mount point refuses to go. */
    if (rmdir(merged) != 0 && errno == EBUSY) {
        return true;
    }
    const char *options = arena_printf(&arena,
                                       "lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,"
                                       "workdir=/proc/self/fd/%d,redirect_dir=on,metacopy=on",
                                       lower, upper, work);
    if (mkdir(merged, PASS_THROUGH) != 0 ||
        syscall(SYS_mount, "outboard", merged, "overlay", MS_NOSUID | MS_NODEV, options) != 0) {
        return fail_errno(err, "cannot mount the overlay of %s", overlay->sandbox_folder);
    }
    return true;
}

/* Removing the mount point also takes the mount from other sandboxes' copies of our namespace. */
static bool unmount_blocking(void *merged, Error *err) {
    syscall(SYS_umount2, merged, DETACH);
    return rmdir(merged) == 0;
}

void layers_unmount(const char *sandbox_folder) {
    SCOPED(Arena) arena = {0};
    offload(unmount_blocking, (void *)path_join(&arena, sandbox_folder, "merged"), IGNORE_ERROR);
}

const char *layers_mount(const Layers *layers, const char *sandbox_folder, Arena *arena,
                         Error *err) {
    const char *reference = file_value(path_join(arena, sandbox_folder, "layer"), arena, err);
    if (!reference) {
        return error_is(err, ERR_NOT_FOUND) ? sandbox_folder : NULL;
    }
    Overlay overlay = {path_join(arena, layers->folder, reference), sandbox_folder};
    if (!path_stat(overlay.lower, NULL)) {
        return fail_null(err, ERR_SANDBOX_LOST,
                         "the template under the workspace is no longer on disk");
    }
    return offload(mount_blocking, &overlay, err) ? path_join(arena, sandbox_folder, "merged")
                                                  : NULL;
}

static bool try_sharing(void *arg, Error *err) {
    Layers *layers = arg;
    SCOPED(Arena) arena = {0};
    const char *trial = path_join(&arena, layers->folder, "trial");
    const char *merged = path_join(&arena, trial, "merged");
    Overlay overlay = {path_join(&arena, trial, "lower"), trial};
    unmount_blocking((void *)merged, err);
    path_remove(trial, err);
    if (!folder_make(path_join(&arena, overlay.lower, "a"), 0700, err)) {
        return false;
    }
    bool renames = layers->sharing == SHARE_BY_OVERLAY && mount_blocking(&overlay, err) &&
                   rename(path_join(&arena, merged, "a"), path_join(&arena, merged, "b")) == 0;
    unmount_blocking((void *)merged, err);
    SCOPED(Fd) original = open(trial, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    SCOPED(Fd) copy = open(trial, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    bool clones = write(original, "x", 1) == 1 && ioctl(copy, FICLONE, original) == 0;
    layers->sharing = renames ? SHARE_BY_OVERLAY : clones ? SHARE_BY_REFLINK : SHARE_NOTHING;
    return path_remove(trial, err);
}

bool layers_open(Layers *layers, const Snapshots *snapshots, const char *driver_folder,
                 bool overlays_allowed, Error *err) {
    static const char *const HOW[] = {"plain copies", "reflink copies", "overlays"};
    layers->snapshots = snapshots;
    layers->folder = path_join(&layers->arena, driver_folder, "layers");
    layers->sharing = overlays_allowed ? SHARE_BY_OVERLAY : SHARE_NOTHING;
    if (!folder_make(layers->folder, PASS_THROUGH, err) || !offload(try_sharing, layers, err)) {
        return false;
    }
    log_debug("sandboxes start from images and prebuilds as %s", HOW[layers->sharing]);
    return true;
}

void layers_close(Layers *layers) {
    arena_free(&layers->arena);
}

static Lock *lock_layer(Layers *layers, const char *reference, Error *err) {
    return lock_take(&layers->locks[hash_bytes(slice_of(reference)) % LAYER_LOCKS], NO_DEADLINE,
                     err);
}

static bool flush_blocking(void *folder, Error *err) {
    SCOPED(Fd) fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || syncfs(fd) != 0) {
        return fail_errno(err, "cannot flush %s", (char *)folder);
    }
    return true;
}

/* It is flushed, since one that a power loss had spoiled would spoil every later sandbox. */
static bool fill(const Layers *layers, const char *reference, const char *layer, Arena *arena,
                 Error *err) {
    const char *label = path_join(arena, layer, LABEL);
    return path_stat(label, NULL) ||
           (snapshot_restore(layers->snapshots, reference, layer, err) &&
            offload(flush_blocking, (void *)layer, err) &&
            file_replace(label, slice_of(reference), 0600, FILE_SURVIVES_CRASH, err));
}

static bool link_blocking(void *arg, Error *err) {
    const char **paths = arg;
    if (link(paths[0], paths[1]) != 0 && errno != EEXIST) {
        return fail_errno(err, "cannot make %s", paths[1]);
    }
    return true;
}

/* Nothing runs in a layer, and cp follows no link in it. */
static bool copy_by_reflink(const char *layer, const char *sandbox_folder, Arena *arena) {
    ProcessSpec spec = {STRINGS("cp", "--archive", "--reflink=always", "--remove-destination")};
    EACH (name, SNAPSHOT_FOLDERS) {
        const char *path = path_join(arena, layer, *name);
        if (path_stat(path, NULL)) {
            strings_add(arena, &spec.argv, path);
        }
    }
    strings_add(arena, &spec.argv, sandbox_folder);
    SCOPED(ProcessOutput) output = {0};
    return process_run(&spec, S(""), deadline_in(COPY_MS), &output, IGNORE_ERROR) &&
           output.status == 0;
}

bool layers_instantiate(Layers *layers, const char *reference, const char *sandbox_folder,
                        Error *err) {
    SCOPED(Arena) arena = {0};
    if (layers->sharing == SHARE_NOTHING || !blob_id_valid(slice_of(reference))) {
        return snapshot_restore(layers->snapshots, reference, sandbox_folder, err);
    }
    const char *layer = path_join(&arena, layers->folder, reference);
    const char *use[] = {path_join(&arena, layer, LABEL),
                         path_join(&arena, sandbox_folder,
                                   layers->sharing == SHARE_BY_OVERLAY ? "layer" : "copying")};
    {
        OWNED(Lock) held = lock_layer(layers, reference, err);
        if (!held || !fill(layers, reference, layer, &arena, err) ||
            !offload(link_blocking, use, err)) {
            return false;
        }
    }
    if (layers->sharing == SHARE_BY_OVERLAY) {
        return true;
    }
    /* An ordinary user's cp cannot read a file without permissions; the helper can. */
    bool copied = snapshot_remove_files(layers->snapshots, sandbox_folder, err) &&
                  copy_by_reflink(layer, sandbox_folder, &arena);
    path_remove(use[1], IGNORE_ERROR);
    return copied || snapshot_restore(layers->snapshots, reference, sandbox_folder, err);
}

void layers_tidy(Layers *layers) {
    SCOPED(Arena) arena = {0};
    Strings references = {0};
    folder_list(layers->folder, &arena, &references, IGNORE_ERROR);
    EACH (reference, references) {
        OWNED(Lock) held = lock_layer(layers, *reference, IGNORE_ERROR);
        const char *layer = path_join(&arena, layers->folder, *reference);
        const char *label = path_join(&arena, layer, LABEL);
        struct stat status;
        /* Making or removing a link sets the change time. */
        bool wanted =
            path_stat(label, &status) &&
            (status.st_nlink > 1 || clock_now_ms() - status.st_ctime * SECOND_MS < UNUSED_KEPT_MS);
        Error err;
        if (held && !wanted &&
            !(path_remove(label, &err) && snapshot_remove_files(layers->snapshots, layer, &err) &&
              path_remove(layer, &err))) {
            log_failure(&err, "cannot remove an unused layer");
        }
    }
}
