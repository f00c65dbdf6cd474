#include "proto/git_jobs.h"

#include "common/blob/blob.h"
#include "proto/checkout.h"
#include "proto/repo.h"

#define MAX_STARTS 6

static const WireField FETCH_FIELDS[] = {
    FIELD(FetchRequest, repo, .required = true),
    FIELD(FetchRequest, base, .valid = branch_name_valid),
    FIELD(FetchRequest, commit, .valid = object_id_valid),
    FIELD(FetchRequest, anonymous),
    FIELD(FetchRequest, lists_submodules),
    FIELD(FetchRequest, upload, .valid = blob_id_valid),
};
static const WireType WIRE_FETCH = WIRE_TYPE(FetchRequest, FETCH_FIELDS);

static const WireField SUBMODULE_FIELDS[] = {
    FIELD(Submodule, path, .required = true, .valid = checkout_path_valid),
    FIELD(Submodule, commit, .required = true, .valid = object_id_valid),
    FIELD(Submodule, repo),
    FIELD(Submodule, branch, .valid = branch_name_valid),
    FIELD(Submodule, fault),
};
static const WireType WIRE_SUBMODULE = WIRE_TYPE(Submodule, SUBMODULE_FIELDS);

static const WireField FETCH_RESULT_FIELDS[] = {
    FIELD(FetchResult, base, .required = true, .valid = branch_name_valid),
    FIELD(FetchResult, commit, .required = true, .valid = object_id_valid),
    FIELD(FetchResult, bundle, .required = true),
    FIELD(FetchResult, shallow, .valid = object_id_valid),
    FIELD(FetchResult, image),
    FIELD(FetchResult, setup, .valid = object_id_valid),
    FIELD(FetchResult, has_start),
    FIELD(FetchResult, variables),
    FIELD(FetchResult, tree, .valid = object_id_valid),
    ARRAY_FIELD(FetchResult, submodules, WIRE_SUBMODULE),
};
const WireType WIRE_FETCH_RESULT = WIRE_TYPE(FetchResult, FETCH_RESULT_FIELDS);

const JobType JOB_GIT_FETCH = {"git.fetch", GITHUB_STREAM, &WIRE_FETCH, &WIRE_FETCH_RESULT,
                               MAX_STARTS};

static const WireField GITLINK_FIELDS[] = {
    FIELD(Gitlink, path, .required = true, .valid = checkout_path_valid),
    FIELD(Gitlink, commit, .required = true, .valid = object_id_valid),
};
static const WireType WIRE_GITLINK = WIRE_TYPE(Gitlink, GITLINK_FIELDS);

static const WireField PUSH_FIELDS[] = {
    FIELD(PushRequest, repo, .required = true),
    FIELD(PushRequest, branch, .required = true, .valid = branch_name_valid),
    FIELD(PushRequest, base_commit, .required = true, .valid = object_id_valid),
    FIELD(PushRequest, pushed_commit, .valid = object_id_valid),
    FIELD(PushRequest, bundle, .valid = blob_id_valid),
    FIELD(PushRequest, tree, .required = true, .valid = object_id_valid),
    FIELD(PushRequest, message, .required = true),
    FIELD(PushRequest, time_s),
    FIELD(PushRequest, approved_commit, .valid = object_id_valid),
    ARRAY_FIELD(PushRequest, links, WIRE_GITLINK),
    FIELD(PushRequest, adopted),
    FIELD(PushRequest, direct),
    ARRAY_FIELD(PushRequest, unconfirmed, WIRE_PUSH_MARK),
};
static const WireType WIRE_PUSH = WIRE_TYPE(PushRequest, PUSH_FIELDS);

static const WireField PUSH_RESULT_FIELDS[] = {
    FIELD(PushResult, commit, .required = true),
};
static const WireType WIRE_PUSH_RESULT = WIRE_TYPE(PushResult, PUSH_RESULT_FIELDS);

const JobType JOB_GIT_PUSH = {"git.push",        GITHUB_STREAM, &WIRE_PUSH,
                              &WIRE_PUSH_RESULT, MAX_STARTS,    .runs_to_end = true};

static const WireField PROPOSAL_FIELDS[] = {
    FIELD(Proposal, commit, .required = true, .valid = object_id_valid),
    FIELD(Proposal, parent, .required = true, .valid = object_id_valid),
    FIELD(Proposal, patch, .required = true, .valid = blob_id_valid),
    FIELD(Proposal, summary),
};
static const WireType WIRE_PROPOSAL = WIRE_TYPE(Proposal, PROPOSAL_FIELDS);

const JobType JOB_GIT_PROPOSE = {"git.propose", GITHUB_STREAM, &WIRE_PUSH, &WIRE_PROPOSAL,
                                 MAX_STARTS};

static const WireField PULL_FIELDS[] = {
    FIELD(PullRequest, repo, .required = true),
    FIELD(PullRequest, branch, .required = true, .valid = branch_name_valid),
    FIELD(PullRequest, base, .required = true, .valid = branch_name_valid),
    FIELD(PullRequest, title, .required = true),
    FIELD(PullRequest, body),
    FIELD(PullRequest, check),
    FIELD(PullRequest, amends),
    FIELD(PullRequest, draft),
};
static const WireType WIRE_PULL = WIRE_TYPE(PullRequest, PULL_FIELDS);

static const WireField PULL_RESULT_FIELDS[] = {
    FIELD(PullRequestResult, url),
    FIELD(PullRequestResult, number),
};
static const WireType WIRE_PULL_RESULT = WIRE_TYPE(PullRequestResult, PULL_RESULT_FIELDS);

const JobType JOB_PULL_REQUEST = {"github.pull_request", GITHUB_STREAM, &WIRE_PULL,
                                  &WIRE_PULL_RESULT,     MAX_STARTS,    .runs_to_end = true};
