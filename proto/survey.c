#include "proto/survey.h"

static const WireField REQUEST_FIELDS[] = {
    STRUCT_FIELD(SurveyRequest, sandbox, WIRE_SANDBOX_TARGET),
    FIELD(SurveyRequest, folders),
    FIELD(SurveyRequest, whole),
    FIELD(SurveyRequest, commands),
};
static const WireType WIRE_REQUEST = WIRE_TYPE(SurveyRequest, REQUEST_FIELDS);

static const WireField INSTRUCTIONS_FIELDS[] = {
    FIELD(Instructions, folder),
    FIELD(Instructions, path),
    FIELD(Instructions, text),
    FIELD(Instructions, cut),
};
static const WireType WIRE_INSTRUCTIONS = WIRE_TYPE(Instructions, INSTRUCTIONS_FIELDS);

static const WireField LOADED_FIELDS[] = {FIELD(LoadedSkill, name), FIELD(LoadedSkill, text)};
static const WireType WIRE_LOADED = WIRE_TYPE(LoadedSkill, LOADED_FIELDS);

static const WireField RESULT_FIELDS[] = {
    ARRAY_FIELD(SurveyResult, instructions, WIRE_INSTRUCTIONS),
    FIELD(SurveyResult, folders),
    STRUCT_FIELD(SurveyResult, skills, WIRE_SKILL_LIST),
    ARRAY_FIELD(SurveyResult, loaded, WIRE_LOADED),
};
static const WireType WIRE_RESULT = WIRE_TYPE(SurveyResult, RESULT_FIELDS);

const JobType JOB_SANDBOX_SURVEY = {"sandbox.survey", SANDBOX_STREAM, &WIRE_REQUEST, &WIRE_RESULT,
                                    .max_starts = 6};
