/* Git reports only in prose. This table is what its prose means. */
#include "services/github/git/git.h"

#define QUOTED_MAX_BYTES 500

static const struct {
    const char *signs; /* any one of them, separated by "|" */
    const char *code;
    bool transient;
    const char *meaning;
} CAUSES[] = {
    {"create or update workflow", "push_refused", false,
     "the change touches .github/workflows, which needs the `workflows` permission"},
    {"protected branch|Protected branch|GH006|GH013", "push_refused", false,
     "the branch is protected; allow Outboard to push to agent/*"},
    {"stale info|non-fast-forward|fetch first", "branch_moved", true,
     "the branch moved during the push"},
    {"shallow update not allowed|not our ref", "base_rewritten", false,
     "the commit that the session began from is no longer in its history; apply the diff by hand, "
     "or start a new session"},
    {"exists; cannot create", "push_refused", false,
     "a branch that is called just `agent` is in the way; rename it"},
    {"lazy fetching disabled", "partial_clone", false,
     "it is a partial clone, which lacks some files' content; use a full one"},
    {"cannot lock ref|failed to update ref", "push_refused", true,
     "the branch could not be locked"},
    {"remote rejected", "push_refused", false, "the push was refused"},
    {"Authentication failed|could not read Username|error: 401", ERR_UNAUTHORIZED, false,
     "it does not exist, or needs other credentials; check its name and the GITHUB_ variables"},
    {"error: 403|Permission to|Permission denied", ERR_FORBIDDEN, false,
     "Outboard's credentials do not allow this"},
    {"error: 301|error: 302", ERR_REPO_NOT_FOUND, false, "it has moved; use its new name"},
    {"' not found|Repository not found|does not appear to be a git repository", ERR_REPO_NOT_FOUND,
     false, "it does not exist, or Outboard's credentials do not reach it"},
    {"certificate verif|SSL certificate problem|certificate subject name", ERR_GIT, false,
     "its server's certificate is not trusted; set SSL_CERT_FILE"},
    {"No space left|Out of diskspace", ERR_DISK_FULL, true, DISK_FULL_MEANING},
    {"unable to access|RPC failed|early EOF|hung up|unexpected disconnect", "repo_unreachable",
     true, "its server cannot be reached"},
};

static void quote(Buf *out, Slice complaint) {
    while (complaint.len) {
        Slice line = slice_trim(slice_split(&complaint, '\n'));
        if (line.len && !slice_starts_with(line, S("hint:")) &&
            !slice_starts_with(line, S("To ")) &&
            !slice_starts_with(line, S("error: failed to push"))) {
            buf_printf(out, "%s%.*s", out->len ? "; " : "", SLICE_ARG(line));
        }
    }
    buf_truncate(out, QUOTED_MAX_BYTES);
}

void git_explain(const char *repo, Slice complaint, Error *err) {
    SCOPED(Buf) said = {0};
    quote(&said, complaint);
    for (size_t i = 0; i < COUNT_OF(CAUSES); i++) {
        for (Slice signs = slice_of(CAUSES[i].signs); signs.len;) {
            if (slice_contains(complaint, slice_split(&signs, '|'))) {
                error_set(err, CAUSES[i].code, CAUSES[i].transient, "%s: %s (git said: %s)", repo,
                          CAUSES[i].meaning, buf_text(&said));
                return;
            }
        }
    }
    fail(err, ERR_GIT, "%s: git failed: %s", repo, buf_text(&said));
}
