#include "proto/messages/report.h"

static const WireField EVENT_FIELDS[] = {
    FIELD("type", ReportedEvent, type, .required = true),
    FIELD("data", ReportedEvent, data, .required = true),
};
static const WireType WIRE_EVENT = WIRE_TYPE(ReportedEvent, EVENT_FIELDS);

static const WireField REPORT_FIELDS[] = {
    FIELD("driver", Report, driver, .required = true),
    STRUCT_FIELD("mark", Report, mark, WIRE_REPORT_MARK),
    ARRAY_FIELD("events", Report, events, WIRE_EVENT),
};
const WireType WIRE_REPORT = WIRE_TYPE(Report, REPORT_FIELDS);
