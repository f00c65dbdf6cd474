#include "proto/forge_jobs.h"

#include "proto/repo.h"

#define MAX_STARTS 6
#define LOGIN_MAX_BYTES 100

bool login_valid(Slice login) {
    return login.len && login.len <= LOGIN_MAX_BYTES && login.data[0] != '.' &&
           slice_is_word(login, "-_.");
}

static const WireField PERMISSION_FIELDS[] = {
    FIELD(PermissionRequest, repo, .required = true),
    FIELD(PermissionRequest, login),
};
static const WireType WIRE_PERMISSION = WIRE_TYPE(PermissionRequest, PERMISSION_FIELDS);

static const WireField GRANTED_FIELDS[] = {
    FIELD(PermissionResult, permission, .required = true),
};
static const WireType WIRE_GRANTED = WIRE_TYPE(PermissionResult, GRANTED_FIELDS);

const JobType JOB_FORGE_PERMISSION = {"forge.permission", GITHUB_STREAM, &WIRE_PERMISSION,
                                      &WIRE_GRANTED, MAX_STARTS};

static const WireField LOOKUP_FIELDS[] = {
    FIELD(PullLookup, repo, .required = true),
    FIELD(PullLookup, number),
    FIELD(PullLookup, with_checks),
    FIELD(PullLookup, commit, .valid = object_id_valid),
};
static const WireType WIRE_LOOKUP = WIRE_TYPE(PullLookup, LOOKUP_FIELDS);

static const WireField CHECK_FIELDS[] = {
    FIELD(PullCheck, name),
    FIELD(PullCheck, state),
    FIELD(PullCheck, url),
};
static const WireType WIRE_PULL_CHECK = WIRE_TYPE(PullCheck, CHECK_FIELDS);

static const WireField STATE_FIELDS[] = {
    FIELD(PullState, found),
    FIELD(PullState, url),
    FIELD(PullState, title),
    FIELD(PullState, state),
    FIELD(PullState, merged),
    FIELD(PullState, draft),
    FIELD(PullState, head_branch),
    FIELD(PullState, head_commit),
    FIELD(PullState, head_repo),
    FIELD(PullState, from_fork),
    FIELD(PullState, base),
    FIELD(PullState, checks_known),
    ARRAY_FIELD(PullState, checks, WIRE_PULL_CHECK),
    FIELD(PullState, number),
};
const WireType WIRE_PULL_STATE = WIRE_TYPE(PullState, STATE_FIELDS);

const JobType JOB_FORGE_PULL = {"forge.pull", GITHUB_STREAM, &WIRE_LOOKUP, &WIRE_PULL_STATE,
                                MAX_STARTS};

static const WireField COMMENT_FIELDS[] = {
    FIELD(Comment, repo), FIELD(Comment, number), FIELD(Comment, mark),
    FIELD(Comment, id),   FIELD(Comment, text),
};
const WireType WIRE_COMMENT = WIRE_TYPE(Comment, COMMENT_FIELDS);

static const WireField COMMENTED_FIELDS[] = {
    FIELD(CommentResult, id),
};
static const WireType WIRE_COMMENTED = WIRE_TYPE(CommentResult, COMMENTED_FIELDS);

const JobType JOB_FORGE_COMMENT = {"forge.comment", GITHUB_STREAM, &WIRE_COMMENT,
                                   &WIRE_COMMENTED, MAX_STARTS,    .runs_to_end = true};

static const WireField TEXT_FIELDS[] = {
    FIELD(ForgeText, text),
};
static const WireType WIRE_FORGE_TEXT = WIRE_TYPE(ForgeText, TEXT_FIELDS);

static const WireField TEMPLATE_FIELDS[] = {
    FIELD(TemplateLookup, repo, .required = true),
};
static const WireType WIRE_TEMPLATE_LOOKUP = WIRE_TYPE(TemplateLookup, TEMPLATE_FIELDS);

const JobType JOB_FORGE_TEMPLATE = {"forge.template", GITHUB_STREAM, &WIRE_TEMPLATE_LOOKUP,
                                    &WIRE_FORGE_TEXT, MAX_STARTS};

static const WireField FAILURES_FIELDS[] = {
    FIELD(FailuresLookup, repo, .required = true),
    FIELD(FailuresLookup, commit, .required = true, .valid = object_id_valid),
};
static const WireType WIRE_FAILURES = WIRE_TYPE(FailuresLookup, FAILURES_FIELDS);

const JobType JOB_FORGE_FAILURES = {"forge.failures", GITHUB_STREAM, &WIRE_FAILURES,
                                    &WIRE_FORGE_TEXT, MAX_STARTS};

static const WireField REVIEW_FIELDS[] = {
    FIELD(ReviewLookup, repo, .required = true),
    FIELD(ReviewLookup, number),
    FIELD(ReviewLookup, login),
};
static const WireType WIRE_REVIEW = WIRE_TYPE(ReviewLookup, REVIEW_FIELDS);

const JobType JOB_FORGE_REVIEW = {"forge.review", GITHUB_STREAM, &WIRE_REVIEW, &WIRE_FORGE_TEXT,
                                  MAX_STARTS};

static const WireField REVERT_FIELDS[] = {
    FIELD(RevertRequest, repo, .required = true),
    FIELD(RevertRequest, number),
    FIELD(RevertRequest, branch, .required = true, .valid = branch_name_valid),
    FIELD(RevertRequest, message, .required = true),
    FIELD(RevertRequest, time_s),
};
static const WireType WIRE_REVERT = WIRE_TYPE(RevertRequest, REVERT_FIELDS);

const JobType JOB_GIT_REVERT = {"git.revert",  GITHUB_STREAM, &WIRE_REVERT,
                                &WIRE_NOTHING, MAX_STARTS,    .runs_to_end = true};
