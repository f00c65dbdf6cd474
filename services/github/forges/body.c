#include "services/github/forges/body.h"

#include "common/crypto/hash.h"
#include "proto/messages/forge_jobs.h"
#include "services/shared/mentions.h"

#include <inttypes.h>

#define OPENER "<!-- outboard:check -->"
#define CLOSER "<!-- /outboard:check -->"
#define DRAFT_MARK "<!-- outboard:draft -->"
#define STACK_OPENER "<!-- outboard:stack -->"
#define STACK_CLOSER "<!-- /outboard:stack -->"
/* The opener goes on with the time that its sections come after, and a digest of them. */
#define WORK_OPENER "<!-- outboard:work "
#define WORK_CLOSER "<!-- /outboard:work -->"
#define DIGEST_DIGITS 16
/* GitHub takes no more characters than this. */
#define BODY_MAX_BYTES (64 * KIB)
#define CHECK_ROOM_BYTES (16 * KIB)

/* Where the closer stands at the start of a line; quoted output is indented. */
static size_t end_of_part(Slice body, size_t start) {
    size_t closer = slice_find(slice_skip(body, start), S("\n" CLOSER));
    return start + (closer == NOT_FOUND ? sizeof OPENER - 1 : closer + sizeof CLOSER);
}

static Slice after_line_ends(Slice text) {
    while (slice_take_prefix(&text, S("\n")) || slice_take_prefix(&text, S("\r"))) {
    }
    return text;
}

const char *body_with_check(const char *body, const char *check, bool holds_draft, Arena *arena) {
    SCOPED(Buf) out = {0};
    Slice rest = slice_of(body);
    if (*check) {
        buf_printf(&out, OPENER "%s\n%s\n" CLOSER "\n\n", holds_draft ? DRAFT_MARK : "", check);
    }
    for (size_t start; (start = slice_find(rest, S(OPENER))) != NOT_FOUND;) {
        buf_add(&out, slice_head(rest, start));
        rest = after_line_ends(slice_skip(rest, end_of_part(rest, start)));
    }
    buf_add(&out, rest);
    return arena_text(arena, buf_slice(&out));
}

bool body_holds_draft(const char *body) {
    Slice text = slice_of(body);
    return slice_starts_with(slice_skip(text, slice_find(text, S(OPENER))), S(OPENER DRAFT_MARK));
}

const char *body_with_stack(const char *body, const char *list, Arena *arena) {
    Slice whole = slice_of(body);
    Slice rest = whole;
    /* The check's part quotes output, which may hold anything. */
    if (slice_starts_with(whole, S(OPENER))) {
        rest = after_line_ends(slice_skip(whole, end_of_part(whole, 0)));
    }
    SCOPED(Buf) out = {0};
    buf_add(&out, slice_head(whole, whole.len - rest.len));
    if (*list) {
        buf_printf(&out, STACK_OPENER "\n%s\n" STACK_CLOSER "\n\n", list);
    }
    size_t start = slice_find(rest, S(STACK_OPENER));
    size_t length = slice_find(slice_skip(rest, start), S(STACK_CLOSER));
    if (length != NOT_FOUND) {
        buf_add(&out, slice_head(rest, start));
        rest = after_line_ends(slice_skip(rest, start + length + sizeof STACK_CLOSER - 1));
    }
    buf_add(&out, rest);
    return arena_text(arena, buf_slice(&out));
}

static const char *replaced(Slice text, const char *from, const char *to, Arena *arena) {
    SCOPED(Buf) out = {0};
    for (size_t at; (at = slice_find(text, slice_of(from))) != NOT_FOUND;) {
        buf_add(&out, slice_head(text, at));
        buf_add_text(&out, to);
        text = slice_skip(text, at + slice_of(from).len);
    }
    buf_add(&out, text);
    return arena_text(arena, buf_slice(&out));
}

const char *body_with_issue(const char *body, int64_t issue, bool closes, Arena *arena) {
    const char *closing = arena_printf(arena, CLOSES_ISSUE "%" PRId64 ".", issue);
    const char *part = arena_printf(arena, PART_OF_ISSUE "%" PRId64 ".", issue);
    return replaced(slice_of(body), closes ? part : closing, closes ? closing : part, arena);
}

const char *body_without_marks(const char *text, Arena *arena) {
    SCOPED(Buf) out = {0};
    for (Slice rest = slice_of(body_with_check(text, "", false, arena)); rest.len;
         rest = slice_skip(rest, 1)) {
        bool is_mark = slice_starts_with(rest, S("<!-- outboard:")) ||
                       slice_starts_with(rest, S("<!-- /outboard:"));
        buf_add(&out, is_mark ? S("&lt;") : slice_head(rest, 1));
    }
    return arena_text(arena, buf_slice(&out));
}

/*
 * A browser that saves the body changes its line ends, which is no edit. A session that takes a
 * pull request over may not know all that is described there, so it counts that as somebody else's.
 */
static const char *digest_of(Slice text, const char *session, Arena *arena) {
    SCOPED(Buf) plain = {0};
    buf_add_text(&plain, session);
    /* Nor is it an edit when another pull request of the stack comes to close the issue. */
    text = slice_of(replaced(slice_trim(text), PART_OF_ISSUE, CLOSES_ISSUE, arena));
    while (text.len) {
        buf_add(&plain, slice_split(&text, '\r'));
    }
    Digest digest = sha256(buf_slice(&plain));
    return arena_printf(arena, "%.*s", DIGEST_DIGITS, digest_hex(&digest, arena));
}

typedef struct {
    Slice before;
    int64_t since_ms;
    Slice after;
} WorkPart;

/* Finds the last description in `body`, unless that is no longer as we wrote it. */
static bool find_unedited(Slice body, const char *session, WorkPart *out, Arena *arena) {
    WorkPart part = {0};
    Slice rest = body;
    for (size_t at; (at = slice_find(rest, S(WORK_OPENER))) != NOT_FOUND;) {
        part.before = slice_head(body, body.len - rest.len + at);
        rest = slice_skip(rest, at + sizeof WORK_OPENER - 1);
    }
    Slice opener = slice_split(&rest, '\n');
    size_t end = slice_find(rest, S(WORK_CLOSER));
    if (!part.before.data || end == NOT_FOUND ||
        !slice_to_int(slice_split(&opener, ' '), &part.since_ms) ||
        !slice_is(slice_split(&opener, ' '), digest_of(slice_head(rest, end), session, arena))) {
        return false;
    }
    part.after = slice_skip(rest, end + sizeof WORK_CLOSER - 1);
    *out = part;
    return true;
}

const char *body_with_sections(const char *body, Sections sections, int64_t described_ms,
                               const char *session, Arena *arena) {
    WorkPart part;
    if (!find_unedited(slice_of(body), session, &part, arena)) {
        part = (WorkPart){slice_of(*body ? arena_printf(arena, "%s\n\n", body) : ""), described_ms};
    }
    SCOPED(Buf) text = {0};
    EACH (section, sections) {
        if (section->began_ms > part.since_ms) {
            buf_printf(&text, "%s\n\n", body_without_marks(section->text, arena));
        }
    }
    /* One section may leave a block of code open, so they are read together. */
    Slice quiet = slice_of(markdown_without_mentions(buf_text(&text), arena));
    if (!quiet.len ||
        part.before.len + quiet.len + part.after.len > BODY_MAX_BYTES - CHECK_ROOM_BYTES) {
        return body;
    }
    return arena_printf(arena, "%.*s" WORK_OPENER "%" PRId64 " %s -->\n\n%s" WORK_CLOSER "%.*s",
                        SLICE_ARG(part.before), part.since_ms, digest_of(quiet, session, arena),
                        quiet.data, SLICE_ARG(part.after));
}

const char *body_with_link(const char *body, const char *public_url, const char *session,
                           Arena *arena) {
    return *public_url ? arena_printf(arena, "%s\n\n[Outboard session](%s/sessions/%s)", body,
                                      public_url, session)
                       : body;
}

const char *body_with_session_links(const char *check, const char *public_url, const char *session,
                                    Arena *arena) {
    SCOPED(Buf) out = {0};
    Slice rest = slice_of(check);
    for (size_t at; (at = slice_find(rest, S("](" SESSION_LINK))) != NOT_FOUND;) {
        Slice before = slice_head(rest, at);
        rest = slice_skip(rest, at + strlen("](" SESSION_LINK));
        if (*public_url) {
            buf_printf(&out, "%.*s](%s/v1/sessions/%s/", SLICE_ARG(before), public_url, session);
        } else {
            const char *label = memrchr(before.data, '[', before.len);
            buf_add(&out, slice_head(before, label ? (size_t)(label - before.data) : before.len));
            slice_split(&rest, ')');
        }
    }
    buf_add(&out, rest);
    return arena_text(arena, buf_slice(&out));
}
