#include "proto/messages/sandbox_jobs.h"

#include "common/blob/blob.h"
#include "proto/session/git_names.h"

#define MAX_STARTS 8

bool sandbox_id_valid(Slice id) {
    return slice_is_word(id, "_");
}

static const WireField TARGET_FIELDS[] = {
    FIELD("id", SandboxTarget, id, .required = true, .valid = sandbox_id_valid),
    FIELD("incarnation", SandboxTarget, incarnation),
    FIELD("ports", SandboxTarget, ports),
    FIELD("stamp_ms", SandboxTarget, stamp_ms),
    ARRAY_FIELD("earlier", SandboxTarget, earlier, WIRE_WRITE_STAMP),
};
const WireType WIRE_SANDBOX_TARGET = WIRE_TYPE(SandboxTarget, TARGET_FIELDS);

static const WireField START_FIELDS[] = {
    FIELD("id", StartRequest, id, .required = true, .valid = sandbox_id_valid),
    FIELD("incarnation", StartRequest, incarnation),
    FIELD("snapshot", StartRequest, snapshot),
    FIELD("shared", StartRequest, shared),
    FIELD("mode", StartRequest, mode),
    STRUCT_FIELD("network", StartRequest, network, WIRE_NETWORK_POLICY),
    ARRAY_FIELD("origins", StartRequest, origins, WIRE_ORIGIN),
};
static const WireType WIRE_START = WIRE_TYPE(StartRequest, START_FIELDS);

static const WireField START_RESULT_FIELDS[] = {
    FIELD("driver", StartResult, driver, .required = true),
    FIELD("incarnation", StartResult, incarnation, .required = true),
    FIELD("provider", StartResult, provider),
    FIELD("lifetime_ms", StartResult, lifetime_ms),
    FIELD("save_stops", StartResult, save_stops),
    FIELD("read_only", StartResult, read_only),
    FIELD("default_network", StartResult, default_network),
    FIELD("stamp_ms", StartResult, stamp_ms),
};
static const WireType WIRE_START_RESULT = WIRE_TYPE(StartResult, START_RESULT_FIELDS);

const JobType JOB_SANDBOX_START = {"sandbox.start",    SANDBOX_STREAM, &WIRE_START,
                                   &WIRE_START_RESULT, MAX_STARTS,     .runs_to_end = true};

static const WireField CONFIGURE_FIELDS[] = {
    STRUCT_FIELD("sandbox", ConfigureRequest, sandbox, WIRE_SANDBOX_TARGET),
    STRUCT_FIELD("network", ConfigureRequest, network, WIRE_NETWORK_POLICY),
};
static const WireType WIRE_CONFIGURE = WIRE_TYPE(ConfigureRequest, CONFIGURE_FIELDS);

const JobType JOB_SANDBOX_CONFIGURE = {"sandbox.configure", SANDBOX_STREAM, &WIRE_CONFIGURE,
                                       &WIRE_NOTHING, MAX_STARTS};

static const WireField STOP_FIELDS[] = {
    FIELD("id", StopRequest, id, .required = true, .valid = sandbox_id_valid),
    FIELD("incarnation", StopRequest, incarnation),
    FIELD("quiet_ms", StopRequest, quiet_ms),
};
static const WireType WIRE_STOP = WIRE_TYPE(StopRequest, STOP_FIELDS);

static const WireField STOP_RESULT_FIELDS[] = {
    FIELD("spared", StopResult, spared),
    FIELD("quiet_ms", StopResult, quiet_ms),
};
static const WireType WIRE_STOP_RESULT = WIRE_TYPE(StopResult, STOP_RESULT_FIELDS);

const JobType JOB_SANDBOX_STOP = {"sandbox.stop",    SANDBOX_STREAM, &WIRE_STOP,
                                  &WIRE_STOP_RESULT, MAX_STARTS,     .runs_to_end = true};

static const WireField SAVE_FIELDS[] = {
    STRUCT_FIELD("sandbox", SaveRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("parent", SaveRequest, parent),
};
static const WireType WIRE_SAVE = WIRE_TYPE(SaveRequest, SAVE_FIELDS);

static const WireField SAVE_RESULT_FIELDS[] = {
    FIELD("provider", SaveResult, provider, .required = true),
    FIELD("reference", SaveResult, reference, .required = true),
    FIELD("blobs", SaveResult, blobs, .valid = blob_id_valid),
    FIELD("size_bytes", SaveResult, size_bytes),
    FIELD("uploaded_bytes", SaveResult, uploaded_bytes),
    FIELD("stopped", SaveResult, stopped),
    FIELD("stamp_ms", SaveResult, stamp_ms),
};
static const WireType WIRE_SAVE_RESULT = WIRE_TYPE(SaveResult, SAVE_RESULT_FIELDS);

const JobType JOB_SANDBOX_SAVE = {"sandbox.save", SANDBOX_STREAM, &WIRE_SAVE, &WIRE_SAVE_RESULT,
                                  MAX_STARTS};

static const WireField CHECKOUT_FIELDS[] = {
    STRUCT_FIELD("sandbox", CheckoutRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("bundle", CheckoutRequest, bundle, .valid = blob_id_valid),
    ARRAY_FIELD("links", CheckoutRequest, links, WIRE_BUNDLE_LINK),
    FIELD("shallow", CheckoutRequest, shallow, .valid = object_id_valid),
    FIELD("commit", CheckoutRequest, commit, .required = true, .valid = object_id_valid),
    FIELD("base", CheckoutRequest, base, .required = true, .valid = branch_name_valid),
    FIELD("branch", CheckoutRequest, branch, .required = true, .valid = branch_name_valid),
    FIELD("base_commit", CheckoutRequest, base_commit, .valid = object_id_valid),
    FIELD("held_commit", CheckoutRequest, held_commit, .valid = object_id_valid),
    FIELD("path", CheckoutRequest, path, .valid = checkout_path_valid),
    FIELD("origin", CheckoutRequest, origin),
    ARRAY_FIELD("origins", CheckoutRequest, origins, WIRE_ORIGIN),
};
static const WireType WIRE_CHECKOUT_REQUEST = WIRE_TYPE(CheckoutRequest, CHECKOUT_FIELDS);

static const WireField CHECKOUT_RESULT_FIELDS[] = {
    FIELD("warning", CheckoutResult, warning),
};
static const WireType WIRE_CHECKOUT_RESULT = WIRE_TYPE(CheckoutResult, CHECKOUT_RESULT_FIELDS);

const JobType JOB_SANDBOX_CHECKOUT = {"sandbox.checkout", SANDBOX_STREAM, &WIRE_CHECKOUT_REQUEST,
                                      &WIRE_CHECKOUT_RESULT, MAX_STARTS};

static const WireField UNPACK_FIELDS[] = {
    STRUCT_FIELD("sandbox", UnpackRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("parts", UnpackRequest, parts, .valid = blob_id_valid),
};
static const WireType WIRE_UNPACK = WIRE_TYPE(UnpackRequest, UNPACK_FIELDS);

const JobType JOB_SANDBOX_UNPACK = {"sandbox.unpack", SANDBOX_STREAM, &WIRE_UNPACK, &WIRE_NOTHING,
                                    MAX_STARTS};

static const WireField BRANCH_FIELDS[] = {
    STRUCT_FIELD("sandbox", BranchRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("branch", BranchRequest, branch, .required = true, .valid = branch_name_valid),
    FIELD("path", BranchRequest, path, .valid = checkout_path_valid),
};
static const WireType WIRE_BRANCH = WIRE_TYPE(BranchRequest, BRANCH_FIELDS);

const JobType JOB_SANDBOX_BRANCH = {"sandbox.branch", SANDBOX_STREAM, &WIRE_BRANCH, &WIRE_NOTHING,
                                    MAX_STARTS};

static const WireField CHECKOUT_REF_FIELDS[] = {
    FIELD("path", CheckoutRef, path, .valid = checkout_path_valid),
    FIELD("base_commit", CheckoutRef, base_commit, .valid = object_id_valid),
    FIELD("base", CheckoutRef, base, .valid = branch_name_valid),
    FIELD("inner", CheckoutRef, inner, .valid = checkout_path_valid),
    FIELD("branch", CheckoutRef, branch, .valid = branch_name_valid),
    FIELD("pushed_commit", CheckoutRef, pushed_commit, .valid = object_id_valid),
};
static const WireType WIRE_CHECKOUT_REF = WIRE_TYPE(CheckoutRef, CHECKOUT_REF_FIELDS);

static const WireField SYNC_FIELDS[] = {
    STRUCT_FIELD("sandbox", SyncRequest, sandbox, WIRE_SANDBOX_TARGET),
    STRUCT_FIELD("part", SyncRequest, ref, WIRE_CHECKOUT_REF),
    FIELD("bundle", SyncRequest, bundle, .valid = blob_id_valid),
    FIELD("shallow", SyncRequest, shallow, .valid = object_id_valid),
    FIELD("base", SyncRequest, base, .valid = branch_name_valid),
    FIELD("base_commit", SyncRequest, base_commit, .valid = object_id_valid),
    FIELD("branch", SyncRequest, branch, .valid = branch_name_valid),
    FIELD("branch_commit", SyncRequest, branch_commit, .valid = object_id_valid),
    FIELD("pushed_as", SyncRequest, pushed_as, .valid = object_id_valid),
    FIELD("commit", SyncRequest, commit, .valid = object_id_valid),
    FIELD("former", SyncRequest, former, .valid = object_id_valid),
    FIELD("rescue_branch", SyncRequest, rescue_branch, .valid = branch_name_valid),
    FIELD("synced", SyncRequest, synced, .valid = object_id_valid),
    FIELD("origin", SyncRequest, origin),
    ARRAY_FIELD("origins", SyncRequest, origins, WIRE_ORIGIN),
};
static const WireType WIRE_SYNC = WIRE_TYPE(SyncRequest, SYNC_FIELDS);

static const WireField SYNC_RESULT_FIELDS[] = {
    FIELD("outcome", SyncResult, outcome),
    FIELD("conflicts", SyncResult, conflicts),
};
static const WireType WIRE_SYNC_RESULT = WIRE_TYPE(SyncResult, SYNC_RESULT_FIELDS);

const JobType JOB_SANDBOX_SYNC = {"sandbox.sync",    SANDBOX_STREAM, &WIRE_SYNC,
                                  &WIRE_SYNC_RESULT, MAX_STARTS,     .runs_to_end = true};

static const WireField CAPTURE_FIELDS[] = {
    STRUCT_FIELD("sandbox", CaptureRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("base_commit", CaptureRequest, base_commit, .valid = object_id_valid),
    FIELD("with_context", CaptureRequest, with_context),
    FIELD("with_bundle", CaptureRequest, with_bundle),
    FIELD("check", CaptureRequest, check),
    FIELD("former_patch", CaptureRequest, former_patch, .valid = blob_id_valid),
    ARRAY_FIELD("parts", CaptureRequest, checkouts, WIRE_CHECKOUT_REF),
};
static const WireType WIRE_CAPTURE = WIRE_TYPE(CaptureRequest, CAPTURE_FIELDS);

const JobType JOB_SANDBOX_CAPTURE = {"sandbox.capture", SANDBOX_STREAM, &WIRE_CAPTURE,
                                     &WIRE_CHANGES, MAX_STARTS};

static const WireField COMMIT_FIELDS[] = {
    STRUCT_FIELD("sandbox", CommitRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("tree", CommitRequest, tree, .required = true, .valid = object_id_valid),
    FIELD("message", CommitRequest, message, .required = true),
    FIELD("time_s", CommitRequest, time_s),
    FIELD("path", CommitRequest, path, .valid = checkout_path_valid),
};
static const WireType WIRE_COMMIT = WIRE_TYPE(CommitRequest, COMMIT_FIELDS);

static const WireField COMMIT_RESULT_FIELDS[] = {
    FIELD("commit", CommitResult, commit, .required = true, .valid = object_id_valid),
};
static const WireType WIRE_COMMIT_RESULT = WIRE_TYPE(CommitResult, COMMIT_RESULT_FIELDS);

const JobType JOB_SANDBOX_COMMIT = {"sandbox.commit",    SANDBOX_STREAM, &WIRE_COMMIT,
                                    &WIRE_COMMIT_RESULT, MAX_STARTS,     .runs_to_end = true};

static const WireField EXEC_FIELDS[] = {
    STRUCT_FIELD("sandbox", ExecRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("command", ExecRequest, command, .required = true),
    FIELD("timeout_s", ExecRequest, timeout_s, .required = true),
    FIELD("typed", ExecRequest, typed),
    FIELD("input", ExecRequest, input),
    ARRAY_FIELD("undoes", ExecRequest, undoes, WIRE_CHECKOUT_REF),
    FIELD("undo_id", ExecRequest, undo_id),
    FIELD("keeps_output", ExecRequest, keeps_output),
    FIELD("quiet", ExecRequest, quiet),
};
static const WireType WIRE_EXEC = WIRE_TYPE(ExecRequest, EXEC_FIELDS);

static const WireField EXEC_RESULT_FIELDS[] = {
    FIELD("out", ExecResult, out),
    FIELD("err", ExecResult, err),
    FIELD("exit_code", ExecResult, exit_code),
    FIELD("ending", ExecResult, ending, .required = true),
    FIELD("truncated", ExecResult, truncated),
    FIELD("limit", ExecResult, limit),
    FIELD("reached", ExecResult, reached),
    FIELD("refused", ExecResult, refused),
    FIELD("undone", ExecResult, undone),
    FIELD("output_id", ExecResult, output_id),
};
static const WireType WIRE_EXEC_RESULT = WIRE_TYPE(ExecResult, EXEC_RESULT_FIELDS);

const JobType JOB_SANDBOX_EXEC = {"sandbox.exec", SANDBOX_STREAM, &WIRE_EXEC, &WIRE_EXEC_RESULT,
                                  MAX_STARTS};

static const WireField SPAWN_FIELDS[] = {
    STRUCT_FIELD("sandbox", SpawnRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("command", SpawnRequest, command, .required = true),
    FIELD("typed", SpawnRequest, typed),
};
static const WireType WIRE_SPAWN = WIRE_TYPE(SpawnRequest, SPAWN_FIELDS);

static const WireField SPAWN_RESULT_FIELDS[] = {
    FIELD("id", SpawnResult, id, .required = true),
    FIELD("log_path", SpawnResult, log_path),
    FIELD("pid", SpawnResult, pid),
};
static const WireType WIRE_SPAWN_RESULT = WIRE_TYPE(SpawnResult, SPAWN_RESULT_FIELDS);

const JobType JOB_SANDBOX_SPAWN = {"sandbox.spawn", SANDBOX_STREAM, &WIRE_SPAWN, &WIRE_SPAWN_RESULT,
                                   MAX_STARTS};

static const WireField TOOL_FIELDS[] = {
    STRUCT_FIELD("sandbox", ToolRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("call_id", ToolRequest, call_id),
    FIELD("tool", ToolRequest, tool, .required = true),
    FIELD("arguments", ToolRequest, arguments, .required = true),
};
static const WireType WIRE_TOOL = WIRE_TYPE(ToolRequest, TOOL_FIELDS);

static const WireField TOOL_RESULT_FIELDS[] = {
    FIELD("output", ToolResult, output),
    FIELD("is_error", ToolResult, is_error),
    FIELD("ending", ToolResult, ending),
    FIELD("exit_code", ToolResult, exit_code),
    FIELD("image", ToolResult, image, .valid = blob_id_valid),
    FIELD("image_type", ToolResult, image_type),
    FIELD("refused", ToolResult, refused),
};
const WireType WIRE_TOOL_RESULT = WIRE_TYPE(ToolResult, TOOL_RESULT_FIELDS);

const JobType JOB_SANDBOX_TOOL = {"sandbox.tool", SANDBOX_STREAM, &WIRE_TOOL, &WIRE_TOOL_RESULT,
                                  MAX_STARTS};
