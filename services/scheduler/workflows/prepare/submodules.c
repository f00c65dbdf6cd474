#include "services/scheduler/workflows/prepare/submodules.h"

#include "proto/messages/forge_jobs.h"
#include "services/scheduler/flow/workspace.h"
#include "services/shared/repo.h"

#include <strings.h>

FetchRequest fetch_request(const Flow *flow, const Checkout *checkout, const char *branch) {
    const char *mode = flow->session->submodules;
    return (FetchRequest){
        .repo = checkout->repo,
        .base = branch ? branch : checkout->base,
        .commit = branch ? "" : checkout->asked_commit,
        .anonymous = text_equal(checkout->access, CHECKOUT_PUBLIC),
        .lists_submodules = !text_empty(mode) && !text_equal(mode, SUBMODULES_NONE),
        .upload = checkout->upload,
    };
}

static void leave_out(Flow *flow, const char *path, const char *reason) {
    flow_event(flow, "submodule.skipped", json_pack("{ss ss}", "path", path, "reason", reason));
    workspace_notify(
        flow, arena_printf(flow->arena, "The submodule %s is not checked out: %s", path, reason));
}

static bool lies_in_itself(Checkouts checkouts, const char *path, const char *repo) {
    const Checkout *above = checkouts_above(checkouts, path);
    while (above && strcasecmp(above->repo, repo) != 0) {
        above = checkouts_above(checkouts, above->path);
    }
    return above != NULL;
}

void submodules_name_twins(Flow *flow) {
    Checkouts checkouts = flow->session->checkouts;
    EACH (checkout, checkouts) {
        int twins = 0;
        for (const Checkout *earlier = checkouts.items; earlier < checkout; earlier++) {
            twins += strcasecmp(earlier->repo, checkout->repo) == 0;
        }
        if (twins && checkout->submodule && !*checkout->remote.branch &&
            !checkout_has_sent(checkout)) {
            checkout->remote.branch =
                arena_printf(flow->arena, "%s-%d", flow->session->branch, twins + 1);
        }
    }
}

void submodules_adopt(Flow *flow, const char *parent_path, const FetchResult *fetched) {
    Checkouts *checkouts = &flow->session->checkouts;
    bool pinned = text_equal(flow->session->submodules, SUBMODULES_PINNED);
    EACH (submodule, fetched->submodules) {
        const char *path = checkout_path_join(parent_path, submodule->path, flow->arena);
        Checkout *checkout = checkouts_at(*checkouts, path);
        if (checkout) {
            if (pinned && !text_equal(checkout->asked_commit, submodule->commit)) {
                checkout->fetched_ms = FETCH_OWED;
            }
            checkout->asked_commit = pinned ? submodule->commit : "";
        } else if (*submodule->fault) {
            leave_out(flow, path, submodule->fault);
        } else if (lies_in_itself(*checkouts, path, submodule->repo)) {
            leave_out(flow, path, "it is a repository that it lies in");
        } else if (checkouts->count >= CHECKOUTS_MAX || !checkout_path_valid(slice_of(path))) {
            leave_out(flow, path, "the session has too many, or they lie too deep");
        } else {
            checkout = checkouts_add(checkouts, submodule->repo, path, flow->arena);
            checkout->submodule = true;
            checkout->base = submodule->branch;
            checkout->asked_commit = pinned ? submodule->commit : "";
        }
    }
    submodules_name_twins(flow);
}

bool submodule_ask_access(Flow *flow, Checkout *submodule) {
    const SessionState *session = flow->session;
    EACH (pattern, session->repo_patterns) {
        if (repo_pattern_matches(*pattern, submodule->repo)) {
            submodule->access = CHECKOUT_WRITE;
            return false;
        }
    }
    if (text_empty(session->forge_login)) {
        submodule->access = CHECKOUT_PUBLIC;
        return false;
    }
    flow_step(flow, &JOB_FORGE_PERMISSION,
              &(PermissionRequest){submodule->repo, session->forge_login}, (StepOptions){0});
    return true;
}

void submodule_take_access(Checkout *submodule, const Input *input) {
    const PermissionResult *result = input->value;
    const char *permission = result ? result->permission : "";
    bool has_any = text_equal(permission, CHECKOUT_WRITE) || text_equal(permission, CHECKOUT_READ);
    submodule->access = has_any ? permission : CHECKOUT_PUBLIC;
}

void submodule_fall_back(Flow *flow, Checkout *submodule, const Failure *failure) {
    /* An App has no token for somebody else's public repository. */
    if (!text_equal(submodule->access, CHECKOUT_PUBLIC) && !repo_is_local(submodule->repo) &&
        !text_equal(failure->code, ERR_BASE_NOT_FOUND)) {
        submodule->access = CHECKOUT_PUBLIC;
        return;
    }
    leave_out(flow, submodule->path, failure->message);
    ARRAY_REMOVE(&flow->session->checkouts, submodule);
}
