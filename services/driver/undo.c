#include "services/driver/undo.h"

#include "common/base/utf8.h"
#include "services/driver/capture.h"
#include "services/driver/git_script.h"

/* Each pass may bring back or remove a .gitignore, and so bring other files to light. */
#define PASSES_MAX 5
#define UNDONE_MAX_BYTES (2 * KIB)

static bool run_script(Visit *visit, const char *action, const Part *part, Strings args,
                       Slice *output, Error *err) {
    Command command =
        script_command(visit->arena, "undo.sh", STRINGS(action, part->path, part->base_commit));
    strings_extend(visit->arena, &command.spec.argv, args);
    CommandExit exit;
    if (!git_script_run(visit, command, false, &exit, err)) {
        return false;
    }
    *output = exit.out.head;
    return true;
}

bool undo_prepare(Visit *visit, const ExecRequest *request, Strings *trees, Error *err) {
    EACH (part, request->undoes) {
        Reading now;
        if (!capture_read(visit, part, false, &now, err)) {
            return false;
        }
        const char *tree = "";
        Slice said;
        if (now.tree &&
            (!run_script(visit, "note", part, STRINGS(request->undo_id, now.tree), &said, err) ||
             !git_script_take_id(&said, visit->arena, &tree, err))) {
            return false;
        }
        strings_add(visit->arena, trees, tree);
    }
    return true;
}

static bool undo_part(Visit *visit, const Part *part, const char *before, Buf *paths, Error *err) {
    for (int pass = 0; pass < PASSES_MAX; pass++) {
        Reading now;
        Slice said;
        if (!capture_read(visit, part, false, &now, err)) {
            return false;
        }
        if (!now.tree || text_equal(now.tree, before)) {
            break;
        }
        if (pass == 0) {
            if (!run_script(visit, "keep", part, STRINGS(before, now.tree, UNDONE_REF), &said,
                            err)) {
                return false;
            }
            utf8_printable(paths, scrub(visit->keyring->redactor, visit->arena, said));
        }
        if (!run_script(visit, "revert", part, STRINGS(before, now.tree), &said, err)) {
            return false;
        }
    }
    return true;
}

bool undo_changes(Visit *visit, const ExecRequest *request, Strings trees, Slice *undone,
                  Error *err) {
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(Buf) paths = {0};
    for (size_t i = 0; i < trees.count; i++) {
        if (*trees.items[i] &&
            !undo_part(visit, &request->undoes.items[i], trees.items[i], &paths, err)) {
            return error_wrap(err, "cannot undo what the check did to the files");
        }
    }
    *undone = arena_copy(visit->arena, utf8_head(buf_slice(&paths), UNDONE_MAX_BYTES));
    return true;
}
