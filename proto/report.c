#include "proto/report.h"

static const WireField MARK_FIELDS[] = {
    FIELD(ReportMark, source, .required = true),
    FIELD(ReportMark, number),
};
const WireType WIRE_REPORT_MARK = WIRE_TYPE(ReportMark, MARK_FIELDS);

static const WireField EVENT_FIELDS[] = {
    FIELD(ReportedEvent, type, .required = true),
    FIELD(ReportedEvent, data, .required = true),
};
static const WireType WIRE_EVENT = WIRE_TYPE(ReportedEvent, EVENT_FIELDS);

static const WireField REPORT_FIELDS[] = {
    FIELD(Report, driver, .required = true),
    STRUCT_FIELD(Report, mark, WIRE_REPORT_MARK),
    ARRAY_FIELD(Report, events, WIRE_EVENT),
};
const WireType WIRE_REPORT = WIRE_TYPE(Report, REPORT_FIELDS);
