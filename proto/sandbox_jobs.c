#include "proto/sandbox_jobs.h"

#include "common/blob/blob.h"
#include "proto/repo.h"

#define MAX_STARTS 8

bool sandbox_id_valid(Slice id) {
    return slice_is_word(id, "_");
}

static const WireField TARGET_FIELDS[] = {
    FIELD(SandboxTarget, id, .required = true, .valid = sandbox_id_valid),
    FIELD(SandboxTarget, incarnation),
    FIELD(SandboxTarget, ports),
};
const WireType WIRE_SANDBOX_TARGET = WIRE_TYPE(SandboxTarget, TARGET_FIELDS);

static const WireField START_FIELDS[] = {
    FIELD(StartRequest, id, .required = true, .valid = sandbox_id_valid),
    FIELD(StartRequest, incarnation),
    FIELD(StartRequest, snapshot),
    FIELD(StartRequest, shared),
    FIELD(StartRequest, mode),
    STRUCT_FIELD(StartRequest, network, WIRE_NETWORK_POLICY),
};
static const WireType WIRE_START = WIRE_TYPE(StartRequest, START_FIELDS);

static const WireField START_RESULT_FIELDS[] = {
    FIELD(StartResult, driver, .required = true),
    FIELD(StartResult, incarnation, .required = true),
    FIELD(StartResult, provider),
    FIELD(StartResult, lifetime_ms),
    FIELD(StartResult, save_stops),
    FIELD(StartResult, read_only),
};
static const WireType WIRE_START_RESULT = WIRE_TYPE(StartResult, START_RESULT_FIELDS);

const JobType JOB_SANDBOX_START = {"sandbox.start",    SANDBOX_STREAM, &WIRE_START,
                                   &WIRE_START_RESULT, MAX_STARTS,     .runs_to_end = true};

static const WireField CONFIGURE_FIELDS[] = {
    STRUCT_FIELD(ConfigureRequest, sandbox, WIRE_SANDBOX_TARGET),
    STRUCT_FIELD(ConfigureRequest, network, WIRE_NETWORK_POLICY),
};
static const WireType WIRE_CONFIGURE = WIRE_TYPE(ConfigureRequest, CONFIGURE_FIELDS);

const JobType JOB_SANDBOX_CONFIGURE = {"sandbox.configure", SANDBOX_STREAM, &WIRE_CONFIGURE,
                                       &WIRE_NOTHING, MAX_STARTS};

static const WireField STOP_FIELDS[] = {
    FIELD(StopRequest, id, .required = true, .valid = sandbox_id_valid),
    FIELD(StopRequest, incarnation),
    FIELD(StopRequest, quiet_ms),
};
static const WireType WIRE_STOP = WIRE_TYPE(StopRequest, STOP_FIELDS);

static const WireField STOP_RESULT_FIELDS[] = {
    FIELD(StopResult, spared),
    FIELD(StopResult, quiet_ms),
};
static const WireType WIRE_STOP_RESULT = WIRE_TYPE(StopResult, STOP_RESULT_FIELDS);

const JobType JOB_SANDBOX_STOP = {"sandbox.stop",    SANDBOX_STREAM, &WIRE_STOP,
                                  &WIRE_STOP_RESULT, MAX_STARTS,     .runs_to_end = true};

static const WireField SAVE_FIELDS[] = {
    STRUCT_FIELD(SaveRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(SaveRequest, parent),
};
static const WireType WIRE_SAVE = WIRE_TYPE(SaveRequest, SAVE_FIELDS);

static const WireField SAVE_RESULT_FIELDS[] = {
    FIELD(SaveResult, provider, .required = true),
    FIELD(SaveResult, reference, .required = true),
    FIELD(SaveResult, blobs, .valid = blob_id_valid),
    FIELD(SaveResult, size_bytes),
    FIELD(SaveResult, uploaded_bytes),
    FIELD(SaveResult, stopped),
};
static const WireType WIRE_SAVE_RESULT = WIRE_TYPE(SaveResult, SAVE_RESULT_FIELDS);

const JobType JOB_SANDBOX_SAVE = {"sandbox.save", SANDBOX_STREAM, &WIRE_SAVE, &WIRE_SAVE_RESULT,
                                  MAX_STARTS};

static const WireField CHECKOUT_FIELDS[] = {
    STRUCT_FIELD(CheckoutRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(CheckoutRequest, bundle, .required = true, .valid = blob_id_valid),
    FIELD(CheckoutRequest, shallow, .valid = object_id_valid),
    FIELD(CheckoutRequest, commit, .required = true, .valid = object_id_valid),
    FIELD(CheckoutRequest, base, .required = true, .valid = branch_name_valid),
    FIELD(CheckoutRequest, branch, .required = true, .valid = branch_name_valid),
    FIELD(CheckoutRequest, base_commit, .valid = object_id_valid),
    FIELD(CheckoutRequest, held_commit, .valid = object_id_valid),
    FIELD(CheckoutRequest, path, .valid = checkout_path_valid),
};
static const WireType WIRE_CHECKOUT_REQUEST = WIRE_TYPE(CheckoutRequest, CHECKOUT_FIELDS);

const JobType JOB_SANDBOX_CHECKOUT = {"sandbox.checkout", SANDBOX_STREAM, &WIRE_CHECKOUT_REQUEST,
                                      &WIRE_NOTHING, MAX_STARTS};

static const WireField UNPACK_FIELDS[] = {
    STRUCT_FIELD(UnpackRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(UnpackRequest, parts, .valid = blob_id_valid),
};
static const WireType WIRE_UNPACK = WIRE_TYPE(UnpackRequest, UNPACK_FIELDS);

const JobType JOB_SANDBOX_UNPACK = {"sandbox.unpack", SANDBOX_STREAM, &WIRE_UNPACK, &WIRE_NOTHING,
                                    MAX_STARTS};

static const WireField BRANCH_FIELDS[] = {
    STRUCT_FIELD(BranchRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(BranchRequest, branch, .required = true, .valid = branch_name_valid),
    FIELD(BranchRequest, path, .valid = checkout_path_valid),
};
static const WireType WIRE_BRANCH = WIRE_TYPE(BranchRequest, BRANCH_FIELDS);

const JobType JOB_SANDBOX_BRANCH = {"sandbox.branch", SANDBOX_STREAM, &WIRE_BRANCH, &WIRE_NOTHING,
                                    MAX_STARTS};

static const WireField PART_FIELDS[] = {
    FIELD(Part, path, .valid = checkout_path_valid),
    FIELD(Part, base_commit, .valid = object_id_valid),
    FIELD(Part, synced_commit, .valid = object_id_valid),
    FIELD(Part, inner, .valid = checkout_path_valid),
};
static const WireType WIRE_PART = WIRE_TYPE(Part, PART_FIELDS);

static const WireField SYNC_FIELDS[] = {
    STRUCT_FIELD(SyncRequest, sandbox, WIRE_SANDBOX_TARGET),
    STRUCT_FIELD(SyncRequest, part, WIRE_PART),
    FIELD(SyncRequest, bundle, .required = true, .valid = blob_id_valid),
    FIELD(SyncRequest, shallow, .valid = object_id_valid),
    FIELD(SyncRequest, commit, .required = true, .valid = object_id_valid),
    FIELD(SyncRequest, remote_branch, .required = true, .valid = branch_name_valid),
    FIELD(SyncRequest, published_tree, .valid = object_id_valid),
    FIELD(SyncRequest, behind),
    FIELD(SyncRequest, rescue_branch, .required = true, .valid = branch_name_valid),
};
static const WireType WIRE_SYNC = WIRE_TYPE(SyncRequest, SYNC_FIELDS);

static const WireField SYNC_RESULT_FIELDS[] = {
    FIELD(SyncResult, rescued),
};
static const WireType WIRE_SYNC_RESULT = WIRE_TYPE(SyncResult, SYNC_RESULT_FIELDS);

const JobType JOB_SANDBOX_SYNC = {"sandbox.sync",    SANDBOX_STREAM, &WIRE_SYNC,
                                  &WIRE_SYNC_RESULT, MAX_STARTS,     .runs_to_end = true};

static const WireField CAPTURE_FIELDS[] = {
    STRUCT_FIELD(CaptureRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(CaptureRequest, base_commit, .valid = object_id_valid),
    FIELD(CaptureRequest, with_bundle),
    ARRAY_FIELD(CaptureRequest, parts, WIRE_PART),
};
static const WireType WIRE_CAPTURE = WIRE_TYPE(CaptureRequest, CAPTURE_FIELDS);

const JobType JOB_SANDBOX_CAPTURE = {"sandbox.capture", SANDBOX_STREAM, &WIRE_CAPTURE,
                                     &WIRE_CHANGES, MAX_STARTS};

static const WireField COMMIT_FIELDS[] = {
    STRUCT_FIELD(CommitRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(CommitRequest, tree, .required = true, .valid = object_id_valid),
    FIELD(CommitRequest, message, .required = true),
    FIELD(CommitRequest, time_s),
    FIELD(CommitRequest, path, .valid = checkout_path_valid),
};
static const WireType WIRE_COMMIT = WIRE_TYPE(CommitRequest, COMMIT_FIELDS);

static const WireField COMMIT_RESULT_FIELDS[] = {
    FIELD(CommitResult, commit, .required = true, .valid = object_id_valid),
};
static const WireType WIRE_COMMIT_RESULT = WIRE_TYPE(CommitResult, COMMIT_RESULT_FIELDS);

const JobType JOB_SANDBOX_COMMIT = {"sandbox.commit",    SANDBOX_STREAM, &WIRE_COMMIT,
                                    &WIRE_COMMIT_RESULT, MAX_STARTS,     .runs_to_end = true};

static const WireField EXEC_FIELDS[] = {
    STRUCT_FIELD(ExecRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(ExecRequest, command, .required = true),
    FIELD(ExecRequest, timeout_s, .required = true),
    FIELD(ExecRequest, typed),
    FIELD(ExecRequest, input),
};
static const WireType WIRE_EXEC = WIRE_TYPE(ExecRequest, EXEC_FIELDS);

static const WireField EXEC_RESULT_FIELDS[] = {
    FIELD(ExecResult, out),       FIELD(ExecResult, err),
    FIELD(ExecResult, exit_code), FIELD(ExecResult, ending, .required = true),
    FIELD(ExecResult, truncated), FIELD(ExecResult, limit),
};
static const WireType WIRE_EXEC_RESULT = WIRE_TYPE(ExecResult, EXEC_RESULT_FIELDS);

const JobType JOB_SANDBOX_EXEC = {"sandbox.exec", SANDBOX_STREAM, &WIRE_EXEC, &WIRE_EXEC_RESULT,
                                  MAX_STARTS};

static const WireField SPAWN_FIELDS[] = {
    STRUCT_FIELD(SpawnRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(SpawnRequest, command, .required = true),
    FIELD(SpawnRequest, typed),
};
static const WireType WIRE_SPAWN = WIRE_TYPE(SpawnRequest, SPAWN_FIELDS);

static const WireField SPAWN_RESULT_FIELDS[] = {
    FIELD(SpawnResult, id, .required = true),
    FIELD(SpawnResult, log_path),
    FIELD(SpawnResult, pid),
};
static const WireType WIRE_SPAWN_RESULT = WIRE_TYPE(SpawnResult, SPAWN_RESULT_FIELDS);

const JobType JOB_SANDBOX_SPAWN = {"sandbox.spawn", SANDBOX_STREAM, &WIRE_SPAWN, &WIRE_SPAWN_RESULT,
                                   MAX_STARTS};

static const WireField TOOL_FIELDS[] = {
    STRUCT_FIELD(ToolRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(ToolRequest, call_id),
    FIELD(ToolRequest, tool, .required = true),
    FIELD(ToolRequest, arguments, .required = true),
};
static const WireType WIRE_TOOL = WIRE_TYPE(ToolRequest, TOOL_FIELDS);

static const WireField TOOL_RESULT_FIELDS[] = {
    FIELD(ToolResult, output),
    FIELD(ToolResult, is_error),
    FIELD(ToolResult, ending),
    FIELD(ToolResult, exit_code),
    FIELD(ToolResult, image, .valid = blob_id_valid),
    FIELD(ToolResult, image_type),
};
const WireType WIRE_TOOL_RESULT = WIRE_TYPE(ToolResult, TOOL_RESULT_FIELDS);

const JobType JOB_SANDBOX_TOOL = {"sandbox.tool", SANDBOX_STREAM, &WIRE_TOOL, &WIRE_TOOL_RESULT,
                                  MAX_STARTS};
