#include "services/driver/git_script.h"

#include "common/io/file.h"
#include "services/shared/repo.h"

/*
 * These scripts may be run again, so a full disk is worth waiting out. The guest must forget the
 * failure, or the next attempt would only be told of it.
 */
bool git_script_run(Visit *visit, Command command, bool changes, CommandExit *exit, Error *err) {
    if ((changes ? visit_change : visit_look)(visit, command, exit, err) &&
        exit_check(exit, ERR_WORKSPACE, err)) {
        return true;
    }
    const Fleet *fleet = &visit->driver->fleet;
    /* A script clears up as it fails, which may leave room; and git does not always say why. */
    Slice said = slice_of(err->message);
    if (err->transient || !(error_is(err, ERR_WORKSPACE) || error_is(err, ERR_SYSTEM)) ||
        !(slice_contains(said, S("No space left")) || disk_is_full(fleet->folder))) {
        return false;
    }
    fleet->provider->release(visit->sandbox->machine, visit->step_id);
    return fail_transient(err, ERR_DISK_FULL, "the driver's disk is full: %s", err->message);
}

bool git_script_take_id(Slice *output, Arena *arena, const char **out, Error *err) {
    Slice id = slice_split(output, '\n');
    if (!object_id_valid(id)) {
        return fail(err, ERR_WORKSPACE, "git printed something other than an object's id");
    }
    *out = arena_text(arena, id);
    return true;
}
