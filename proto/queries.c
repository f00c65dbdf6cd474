#include "proto/queries.h"

#include "common/blob/blob.h"

static const WireField CHECK_FIELDS[] = {
    FIELD(CheckResult, detail),
    FIELD(CheckResult, missing),
};
static const WireType WIRE_CHECK = WIRE_TYPE(CheckResult, CHECK_FIELDS);
const QueryType QUERY_MODEL_CHECK = {"model.check", &WIRE_NOTHING, &WIRE_CHECK};
const QueryType QUERY_FORGE_CHECK = {"forge.check", &WIRE_NOTHING, &WIRE_CHECK};

static const WireField REPO_LIST_FIELDS[] = {
    FIELD(RepoList, repos),
};
static const WireType WIRE_REPO_LIST = WIRE_TYPE(RepoList, REPO_LIST_FIELDS);
const QueryType QUERY_REPOS = {"forge.repos", &WIRE_NOTHING, &WIRE_REPO_LIST};

static const WireField BRANCH_LOOKUP_FIELDS[] = {
    FIELD(BranchLookup, repo, .required = true),
};
static const WireType WIRE_BRANCH_LOOKUP = WIRE_TYPE(BranchLookup, BRANCH_LOOKUP_FIELDS);
static const WireField BRANCH_LIST_FIELDS[] = {
    FIELD(BranchList, default_branch),
    FIELD(BranchList, branches),
    FIELD(BranchList, truncated),
};
static const WireType WIRE_BRANCH_LIST = WIRE_TYPE(BranchList, BRANCH_LIST_FIELDS);
const QueryType QUERY_BRANCHES = {"git.branches", &WIRE_BRANCH_LOOKUP, &WIRE_BRANCH_LIST};

static bool is_token(Slice text) {
    return slice_is_word(text, "/-");
}

static const WireField RECORDING_FIELDS[] = {
    FIELD(Recording, blob, .valid = blob_id_valid, .required = true),
    FIELD(Recording, key),
    FIELD(Recording, media_type, .valid = is_token),
    FIELD(Recording, extension, .valid = is_token),
    FIELD(Recording, language, .valid = is_token),
};
static const WireType WIRE_RECORDING = WIRE_TYPE(Recording, RECORDING_FIELDS);
static const WireField TRANSCRIPTION_FIELDS[] = {
    FIELD(Transcription, text),
    FIELD(Transcription, language),
};
static const WireType WIRE_TRANSCRIPTION = WIRE_TYPE(Transcription, TRANSCRIPTION_FIELDS);
const QueryType QUERY_TRANSCRIPTION = {"audio.transcribe", &WIRE_RECORDING, &WIRE_TRANSCRIPTION};
