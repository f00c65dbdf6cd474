#include "services/driver/providers/local/image.h"

#include "common/io/file.h"
#include "common/io/offload.h"
#include "common/io/process.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LIBRARIES_PATH "/run/outboard/lib"
#define LISTING_MS (10 * SECOND_MS)

/* The loader lists "NAME => PATH (ADDRESS)" for a library, and "PATH (ADDRESS)" for itself. */
bool image_port_guest(const char *guest, Arena *arena, PortableGuest *out, Error *err) {
    ProcessSpec spec = {STRINGS(guest), STRINGS("LD_TRACE_LOADED_OBJECTS=1")};
    SCOPED(ProcessOutput) listing = {0};
    if (!process_run(&spec, S(""), deadline_in(LISTING_MS), &listing, err)) {
        return error_wrap(err, "cannot list the guest's libraries");
    }
    PortableGuest portable = {0};
    for (Slice rest = buf_slice(&listing.out); rest.len;) {
        Slice line = slice_trim(slice_split(&rest, '\n'));
        line = slice_head(line, slice_find(line, S(" (0x")));
        size_t arrow = slice_find(line, S(" => "));
        Slice source = arrow == NOT_FOUND ? line : slice_skip(line, arrow + S(" => ").len);
        if (!slice_starts_with(source, S("/"))) {
            continue;
        }
        const char *name = basename(arena_text(arena, slice_head(line, arrow)));
        const char *inside = path_join(arena, LIBRARIES_PATH, name);
        strings_extend(arena, &portable.mounts,
                       STRINGS("--ro-bind", arena_text(arena, source), inside));
        if (slice_starts_with(line, S("/"))) {
            strings_extend(arena, &portable.command,
                           STRINGS(inside, "--library-path", LIBRARIES_PATH));
        }
    }
    strings_add(arena, &portable.command, GUEST_PATH);
    *out = portable;
    return true;
}

/* Returns a descriptor for it, or -1. */
static int make_real_folder(int parent, const char *name, uid_t owner) {
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode)) {
        unlinkat(parent, name, 0);
        if (mkdirat(parent, name, 0755) != 0 ||
            (owner && fchownat(parent, name, owner, owner, AT_SYMLINK_NOFOLLOW) != 0)) {
            return -1;
        }
    } else if ((status.st_mode & S_IRWXU) != S_IRWXU && fchmodat(parent, name, 0755, 0) != 0) {
        return -1;
    }
    return openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

typedef struct {
    const char *root;
    uid_t owner;
} ImageRoot;

static bool clear_blocking(void *arg, Error *err) {
    const ImageRoot *image = arg;
    SCOPED(Fd) root = make_real_folder(AT_FDCWD, image->root, image->owner);
    bool cleared = root >= 0;
    EACH (name, STRINGS("proc", "dev", "run", "tmp", "workspace")) {
        SCOPED(Fd) folder = cleared ? make_real_folder(root, *name, image->owner) : -1;
        cleared = folder >= 0;
    }
    /*
     * The host's loader would put what the first names into the guest. Without the second, every
     * resolver asks 127.0.0.1, where the guest answers.
     */
    SCOPED(Fd) etc = cleared ? make_real_folder(root, "etc", image->owner) : -1;
    cleared = etc >= 0;
    EACH (name, STRINGS("ld.so.preload", "resolv.conf")) {
        cleared = cleared && (unlinkat(etc, *name, 0) == 0 || errno == ENOENT || errno == EISDIR);
    }
    SCOPED(Fd) homes = cleared ? make_real_folder(root, "home", image->owner) : -1;
    SCOPED(Fd) home = homes >= 0 ? make_real_folder(homes, "agent", image->owner) : -1;
    return home >= 0 || fail_errno(err, "cannot make the image's mount points");
}

bool image_clear_mount_points(const char *root, uid_t owner, Error *err) {
    return offload(clear_blocking, &(ImageRoot){root, owner}, err);
}
