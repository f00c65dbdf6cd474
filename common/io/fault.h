/*
 * Named points at which a test can kill or freeze a process. Without OUTBOARD_TESTS they are
 * compiled to nothing.
 *
 * A test arms one with a symbolic link, faults/POINT:SUBJECT in the data folder, to "kill" or
 * "stop". The first process to get there replaces it with POINT:SUBJECT.hit, a link to its own
 * pid, and signals itself. It lets its loop turn first, so that what it has queued is really sent.
 * A link to "poison" stays, and kills every process that gets there. One to "bug" stays too, and
 * follows a null pointer.
 */
#pragma once

#ifdef OUTBOARD_FAULT_POINTS
#define FAULT_POINT(point, subject) fault_point((point), (subject))
#else
#define FAULT_POINT(point, subject) ((void)0)
#endif

void fault_point(const char *point, const char *subject);
