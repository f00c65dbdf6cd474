/*
 * Finds the failure in the log of an Actions job. The log does not end with it: the steps that
 * always run and each action's clean-up come after, and every line begins with a timestamp.
 */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

#define JOB_LOG_EXCERPT_BYTES (8 * KIB)

/* Zero it. */
typedef struct {
    Buf line;   /* This has yet to end. */
    Buf recent; /* These are the last lines before the clean-up, without their timestamps. */
    Buf first;  /* These are the lines up to the first error. */
    size_t since_first; /* So many bytes have been kept after them. */
    Buf failure;   /* These are the lines up to the last error, after `first` if that is far off. */
    bool cleaning; /* The clean-up has begun. */
} JobLog;

/* An HttpSink, whose argument is the JobLog. */
bool job_log_feed(void *arg, Slice bytes, Error *err);
/* Ends the log. It returns whole lines, so that the redactor misses no part of a secret. */
Slice job_log_excerpt(JobLog *log);
void job_log_free(JobLog *log);
DEFINE_SCOPED(JobLog, job_log_free)
