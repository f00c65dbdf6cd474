#include "services/github/forges/github/job_log.h"

#define LINE_MAX_BYTES (JOB_LOG_EXCERPT_BYTES / 2)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static Slice without_timestamp(Slice line) {
    slice_take_prefix(&line, S(BYTE_ORDER_MARK));
    Slice rest = line;
    Slice word = slice_split(&rest, ' ');
    bool is_time = word.len >= S("2000-01-01T00:00:00Z").len && word.data[4] == '-' &&
                   word.data[10] == 'T' && slice_ends_with(word, S("Z"));
    return is_time ? rest : line;
}

static Slice last_lines(const Buf *lines) {
    Slice tail = slice_tail(buf_slice(lines), JOB_LOG_EXCERPT_BYTES);
    if (tail.len < lines->len) {
        slice_split(&tail, '\n');
    }
    return tail;
}

static void take_line(JobLog *log) {
    Slice line = without_timestamp(buf_slice(&log->line));
    slice_take_suffix(&line, S("\r"));
    bool is_error = slice_starts_with(line, S("##[error]"));
    log->cleaning |= slice_is(line, "Post job cleanup.");
    /* An error in the clean-up is the job's failure only if there was none before. */
    if (!log->cleaning || (is_error && !log->failure.len)) {
        buf_add(&log->recent, log->line.len > LINE_MAX_BYTES ? S("[a long line]") : line);
        buf_add_byte(&log->recent, '\n');
        if (is_error) {
            buf_set(&log->failure, last_lines(&log->recent));
        }
    }
    if (log->recent.len > 4 * JOB_LOG_EXCERPT_BYTES) {
        buf_consume(&log->recent, log->recent.len - 2 * JOB_LOG_EXCERPT_BYTES);
    }
    buf_clear(&log->line);
}

bool job_log_feed(void *arg, Slice bytes, Error *err) {
    JobLog *log = arg;
    while (bytes.len) {
        bool ends = slice_contains(bytes, S("\n"));
        Slice piece = slice_split(&bytes, '\n');
        buf_add(&log->line, slice_head(piece, LINE_MAX_BYTES + 1 - log->line.len));
        if (ends) {
            take_line(log);
        }
    }
    return true;
}

Slice job_log_excerpt(JobLog *log) {
    if (log->line.len) {
        take_line(log);
    }
    return log->failure.len ? buf_slice(&log->failure) : last_lines(&log->recent);
}

void job_log_free(JobLog *log) {
    buf_free(&log->line);
    buf_free(&log->recent);
    buf_free(&log->failure);
}
