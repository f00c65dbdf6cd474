#include "services/driver/providers/vercel/boot.h"

#include "proto/messages/envoy.h"
#include "services/driver/providers/environment.h"
#include "services/driver/providers/vercel/files.h"
#include "services/driver/providers/vercel/remote.h"

#define BOOT_MS MINUTE_MS
/* As in vercel_boot.sh. */
#define NEEDS_FOLDERS_CODE 77
#define NOT_FOUND_CODE 127
#define OWNER_MAX_BYTES 32
#define FOLDERS WORKSPACE_PATH " " HOME_PATH " " ENVOY_FOLDER

extern const Assets DRIVER_ASSETS;

static bool make_folders(const Remote *boot, Error *err) {
    SCOPED(Arena) arena = {0};
    Slice owner = slice_tail(slice_trim(buf_slice(&boot->complaint)), OWNER_MAX_BYTES);
    Strings args =
        STRINGS("-c", "mkdir -p " FOLDERS " && chown \"$0\" " FOLDERS " && chmod u+rwx " FOLDERS,
                arena_text(&arena, owner));
    if (!slice_is_word(owner, ":")) {
        return remote_check(boot, err);
    }
    SCOPED(Remote) remote = {boot->api, boot->session, remote_request("sh", args, true)};
    return remote_follow(&remote, deadline_in(BOOT_MS), err) && remote_check(&remote, err);
}

static bool run_script(const Api *api, const char *session, Strings args, Error *err) {
    for (bool first = true;; first = false) {
        SCOPED(Remote) remote = {api, session, remote_request("env", args, false)};
        if (!remote_follow(&remote, deadline_in(BOOT_MS), err)) {
            return false;
        }
        if (remote.exit_code == NOT_FOUND_CODE) {
            return fail(err, ERR_MISCONFIGURED,
                        "sandboxes need bash, git and rg (%.*s); install them in the base snapshot",
                        SLICE_ARG(slice_trim(buf_slice(&remote.complaint))));
        }
        if (!first || remote.exit_code != NEEDS_FOLDERS_CODE) {
            return remote_check(&remote, err);
        }
        if (!make_folders(&remote, err)) {
            return false;
        }
    }
}

bool vercel_boot(const Api *api, const char *session, Slice envoy, bool checks_tools, Error *err) {
    Strings args = STRINGS("bash", "-c", asset_get(&DRIVER_ASSETS, "vercel_boot.sh").data, "boot",
                           session, SANDBOX_GITCONFIG, checks_tools ? "git rg" : "");
    if (vercel_upload(api, session, "/tmp", ENVOY_PROGRAM, envoy, 0755, err) &&
        run_script(api, session, args, err)) {
        return true;
    }
    err->transient |= error_is(err, ERR_CLOSED);
    return error_wrap(err, "cannot prepare the Vercel sandbox");
}
