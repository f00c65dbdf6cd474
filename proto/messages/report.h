/*
 * Events that happen on a driver, outside any step. The driver keeps a report on its disk, and
 * sends it to the inbox again and again until a scheduler signals that it is in the log. A source
 * has one report under way at a time, and the session remembers the last, so each is logged once.
 */
#pragma once

#include "proto/session/state.h"

#define KIND_REPORT "report"
#define SIGNAL_LOGGED "logged" /* Its body is a ReportMark. */

typedef struct {
    const char *type;
    Slice data; /* This is a JSON object. */
} ReportedEvent;

typedef struct {
    const char *driver;
    ReportMark mark;
    ARRAY(ReportedEvent) events;
} Report;
extern const WireType WIRE_REPORT;
