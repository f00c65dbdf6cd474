#include "proto/messages/scan.h"

static const WireField REQUEST_FIELDS[] = {
    STRUCT_FIELD("sandbox", ScanRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD("folders", ScanRequest, folders),
    FIELD("whole", ScanRequest, whole),
    FIELD("commands", ScanRequest, commands),
};
static const WireType WIRE_REQUEST = WIRE_TYPE(ScanRequest, REQUEST_FIELDS);

static const WireField INSTRUCTIONS_FIELDS[] = {
    FIELD("folder", Instructions, folder),
    FIELD("path", Instructions, path),
    FIELD("text", Instructions, text),
    FIELD("cut", Instructions, cut),
};
static const WireType WIRE_INSTRUCTIONS = WIRE_TYPE(Instructions, INSTRUCTIONS_FIELDS);

static const WireField LOADED_FIELDS[] = {FIELD("name", LoadedSkill, name),
                                          FIELD("text", LoadedSkill, text)};
static const WireType WIRE_LOADED = WIRE_TYPE(LoadedSkill, LOADED_FIELDS);

static const WireField RESULT_FIELDS[] = {
    ARRAY_FIELD("instructions", ScanResult, instructions, WIRE_INSTRUCTIONS),
    FIELD("folders", ScanResult, folders),
    STRUCT_FIELD("skills", ScanResult, skills, WIRE_SKILL_LIST),
    ARRAY_FIELD("loaded", ScanResult, loaded, WIRE_LOADED),
};
static const WireType WIRE_RESULT = WIRE_TYPE(ScanResult, RESULT_FIELDS);

const JobType JOB_SANDBOX_SCAN = {"sandbox.survey", SANDBOX_STREAM, &WIRE_REQUEST, &WIRE_RESULT,
                                  .max_starts = 6};
