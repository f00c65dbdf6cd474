#include "proto/messages/git_jobs.h"

#include "common/blob/blob.h"
#include "proto/session/git_names.h"

#define MAX_STARTS 6

static const WireField LINK_FIELDS[] = {
    FIELD("bundle", BundleLink, bundle, .required = true, .valid = blob_id_valid),
    FIELD("tips", BundleLink, tips, .valid = object_id_valid),
};
const WireType WIRE_BUNDLE_LINK = WIRE_TYPE(BundleLink, LINK_FIELDS);

static const WireField FETCH_FIELDS[] = {
    FIELD("repo", FetchRequest, repo, .required = true),
    FIELD("base", FetchRequest, base, .valid = branch_name_valid),
    FIELD("commit", FetchRequest, commit, .valid = object_id_valid),
    FIELD("anonymous", FetchRequest, anonymous),
    FIELD("lists_submodules", FetchRequest, lists_submodules),
    FIELD("branch", FetchRequest, branch, .valid = branch_name_valid),
    FIELD("haves", FetchRequest, haves, .valid = object_id_valid),
    FIELD("chained", FetchRequest, chained),
    FIELD("new_chain", FetchRequest, new_chain),
    FIELD("upload", FetchRequest, upload, .valid = blob_id_valid),
};
static const WireType WIRE_FETCH = WIRE_TYPE(FetchRequest, FETCH_FIELDS);

static const WireField SUBMODULE_FIELDS[] = {
    FIELD("path", Submodule, path, .required = true, .valid = checkout_path_valid),
    FIELD("commit", Submodule, commit, .required = true, .valid = object_id_valid),
    FIELD("repo", Submodule, repo),
    FIELD("branch", Submodule, branch, .valid = branch_name_valid),
    FIELD("fault", Submodule, fault),
};
static const WireType WIRE_SUBMODULE = WIRE_TYPE(Submodule, SUBMODULE_FIELDS);

static const WireField FETCH_RESULT_FIELDS[] = {
    FIELD("base", FetchResult, base, .required = true, .valid = branch_name_valid),
    FIELD("commit", FetchResult, commit, .required = true, .valid = object_id_valid),
    FIELD("pinned", FetchResult, pinned),
    FIELD("base_head", FetchResult, base_head, .valid = object_id_valid),
    FIELD("upstream", FetchResult, upstream, .valid = branch_name_valid),
    FIELD("branch_commit", FetchResult, branch_commit, .valid = object_id_valid),
    FIELD("bundle", FetchResult, bundle),
    ARRAY_FIELD("links", FetchResult, links, WIRE_BUNDLE_LINK),
    FIELD("shallow", FetchResult, shallow, .valid = object_id_valid),
    FIELD("image", FetchResult, image),
    FIELD("setup", FetchResult, setup, .valid = object_id_valid),
    STRUCT_FIELD("plan", FetchResult, plan, WIRE_SETUP_PLAN),
    FIELD("on_default", FetchResult, on_default),
    FIELD("defaults", FetchResult, defaults),
    FIELD("has_start", FetchResult, has_start),
    FIELD("variables", FetchResult, variables),
    ARRAY_FIELD("mcp_servers", FetchResult, mcp_servers, WIRE_MCP_COMMAND),
    FIELD("tree", FetchResult, tree, .valid = object_id_valid),
    ARRAY_FIELD("submodules", FetchResult, submodules, WIRE_SUBMODULE),
};
const WireType WIRE_FETCH_RESULT = WIRE_TYPE(FetchResult, FETCH_RESULT_FIELDS);

const JobType JOB_GIT_FETCH = {"git.fetch", GITHUB_STREAM, &WIRE_FETCH, &WIRE_FETCH_RESULT,
                               MAX_STARTS};

static const WireField GITLINK_FIELDS[] = {
    FIELD("path", Gitlink, path, .required = true, .valid = checkout_path_valid),
    FIELD("commit", Gitlink, commit, .valid = object_id_valid),
};
static const WireType WIRE_GITLINK = WIRE_TYPE(Gitlink, GITLINK_FIELDS);

static const WireField PUSH_FIELDS[] = {
    FIELD("repo", PushRequest, repo, .required = true),
    FIELD("branch", PushRequest, branch, .required = true, .valid = branch_name_valid),
    FIELD("base_commit", PushRequest, base_commit, .required = true, .valid = object_id_valid),
    FIELD("pushed_commit", PushRequest, pushed_commit, .valid = object_id_valid),
    FIELD("bundle", PushRequest, bundle, .valid = blob_id_valid),
    FIELD("tree", PushRequest, tree, .required = true, .valid = object_id_valid),
    FIELD("message", PushRequest, message, .required = true),
    FIELD("kept_commit", PushRequest, kept_commit, .valid = object_id_valid),
    FIELD("pushed_base", PushRequest, pushed_base, .valid = object_id_valid),
    FIELD("head", PushRequest, head, .valid = object_id_valid),
    FIELD("merge_head", PushRequest, merge_head, .valid = object_id_valid),
    FIELD("co_author", PushRequest, co_author),
    FIELD("time_s", PushRequest, time_s),
    FIELD("approved_commit", PushRequest, approved_commit, .valid = object_id_valid),
    ARRAY_FIELD("links", PushRequest, links, WIRE_GITLINK),
    FIELD("adopted", PushRequest, adopted),
    FIELD("direct", PushRequest, direct),
    ARRAY_FIELD("unconfirmed", PushRequest, unconfirmed, WIRE_PUSH_MARK),
};
static const WireType WIRE_PUSH = WIRE_TYPE(PushRequest, PUSH_FIELDS);

static const WireField COMMIT_FIELDS[] = {
    FIELD("commit", PushedCommit, commit),
    FIELD("message", PushedCommit, message),
};
static const WireType WIRE_COMMIT = WIRE_TYPE(PushedCommit, COMMIT_FIELDS);

static const WireField PUSH_RESULT_FIELDS[] = {
    FIELD("unchanged", PushResult, unchanged),
    FIELD("kept_commit", PushResult, kept_commit),
    ARRAY_FIELD("commits", PushResult, commits, WIRE_COMMIT),
    FIELD("commit", PushResult, commit, .required = true),
};
static const WireType WIRE_PUSH_RESULT = WIRE_TYPE(PushResult, PUSH_RESULT_FIELDS);

const JobType JOB_GIT_PUSH = {"git.push",        GITHUB_STREAM, &WIRE_PUSH,
                              &WIRE_PUSH_RESULT, MAX_STARTS,    .runs_to_end = true};

static const WireField PROPOSAL_FIELDS[] = {
    FIELD("commit", Proposal, commit, .required = true, .valid = object_id_valid),
    FIELD("parent", Proposal, parent, .required = true, .valid = object_id_valid),
    FIELD("patch", Proposal, patch, .required = true, .valid = blob_id_valid),
    FIELD("message", Proposal, message),
    FIELD("summary", Proposal, summary),
};
static const WireType WIRE_PROPOSAL = WIRE_TYPE(Proposal, PROPOSAL_FIELDS);

const JobType JOB_GIT_PROPOSE = {"git.propose", GITHUB_STREAM, &WIRE_PUSH, &WIRE_PROPOSAL,
                                 MAX_STARTS};

static const WireField SECTION_FIELDS[] = {
    FIELD("began_ms", Section, began_ms),
    FIELD("text", Section, text),
};
static const WireType WIRE_SECTION = WIRE_TYPE(Section, SECTION_FIELDS);

static const WireField PULL_FIELDS[] = {
    FIELD("repo", PullRequest, repo, .required = true),
    FIELD("branch", PullRequest, branch, .required = true, .valid = branch_name_valid),
    FIELD("base", PullRequest, base, .required = true, .valid = branch_name_valid),
    FIELD("title", PullRequest, title, .required = true),
    FIELD("body", PullRequest, body),
    FIELD("check", PullRequest, check),
    FIELD("amends", PullRequest, amends),
    FIELD("draft", PullRequest, draft),
    FIELD("check_failed", PullRequest, check_failed),
    ARRAY_FIELD("sections", PullRequest, sections, WIRE_SECTION),
    FIELD("described_ms", PullRequest, described_ms),
    FIELD("former_title", PullRequest, former_title),
    FIELD("readiness", PullRequest, readiness),
    FIELD("own_draft", PullRequest, own_draft),
};
static const WireType WIRE_PULL = WIRE_TYPE(PullRequest, PULL_FIELDS);

static const WireField PULL_RESULT_FIELDS[] = {
    FIELD("url", PullRequestResult, url),
    FIELD("number", PullRequestResult, number),
    FIELD("stays_draft", PullRequestResult, stays_draft),
    FIELD("own_draft", PullRequestResult, own_draft),
};
static const WireType WIRE_PULL_RESULT = WIRE_TYPE(PullRequestResult, PULL_RESULT_FIELDS);

const JobType JOB_PULL_REQUEST = {"github.pull_request", GITHUB_STREAM, &WIRE_PULL,
                                  &WIRE_PULL_RESULT,     MAX_STARTS,    .runs_to_end = true};

static const WireField TRIAL_FIELDS[] = {
    FIELD("repo", MergeTrial, repo, .required = true),
    FIELD("base", MergeTrial, base),
    FIELD("branch", MergeTrial, branch),
    FIELD("only_looks", MergeTrial, only_looks),
};
static const WireType WIRE_TRIAL = WIRE_TYPE(MergeTrial, TRIAL_FIELDS);

static const WireField TRIED_FIELDS[] = {
    FIELD("conflicts", MergeTrialResult, conflicts),
    FIELD("base_gone", MergeTrialResult, base_gone),
    FIELD("branch_gone", MergeTrialResult, branch_gone),
};
static const WireType WIRE_TRIED = WIRE_TYPE(MergeTrialResult, TRIED_FIELDS);

const JobType JOB_GIT_TRY_MERGE = {"git.try_merge", GITHUB_STREAM, &WIRE_TRIAL, &WIRE_TRIED,
                                   MAX_STARTS};
