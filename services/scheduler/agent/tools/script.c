#include "services/scheduler/agent/tools/script.h"

#include <string.h>

typedef struct {
    Slice rest;
    Arena *arena;
    ScriptCommands commands;
    Buf words;
    bool in_word;
    bool past_program; /* The command's first word has been read. */
    bool obscure;
} ScriptReader;

static void reader_free(ScriptReader *reader) {
    buf_free(&reader->words);
}
DEFINE_SCOPED(ScriptReader, reader_free)

static bool is_one_of(char byte, const char *set) {
    return byte && strchr(set, byte);
}

static char next(ScriptReader *reader) {
    char byte = reader->rest.data[0];
    reader->rest = slice_skip(reader->rest, 1);
    return byte;
}

static void add(ScriptReader *reader, char byte) {
    if (!is_one_of(byte, " \t\n")) {
        buf_add_byte(&reader->words, byte);
    } else if (!slice_ends_with(buf_slice(&reader->words), S(" "))) {
        buf_add_byte(&reader->words, ' ');
    }
}

static void end_command(ScriptReader *reader) {
    Slice words = buf_slice(&reader->words);
    slice_take_prefix(&words, S(" "));
    slice_take_suffix(&words, S(" "));
    if (words.len || reader->obscure) {
        *ARRAY_PUSH(reader->arena, &reader->commands) =
            (ScriptCommand){arena_copy(reader->arena, words), !reader->obscure};
    }
    buf_clear(&reader->words);
    reader->obscure = reader->past_program = false;
}

/* "git status/../x" in quotes is one program's name, which must not pass for two words. */
static void add_quoted(ScriptReader *reader, char byte) {
    reader->obscure |= is_one_of(byte, " \t\n") && !reader->past_program;
    add(reader, byte);
}

static void read_escaped(ScriptReader *reader) {
    if (reader->rest.len && !slice_take_prefix(&reader->rest, S("\n"))) {
        add_quoted(reader, next(reader));
        reader->in_word = true;
    }
}

static void read_quoted(ScriptReader *reader, char quote) {
    while (reader->rest.len) {
        char byte = next(reader);
        if (byte == quote) {
            return;
        }
        if (quote == '"' && byte == '\\' && reader->rest.len &&
            is_one_of(reader->rest.data[0], "$`\"\\\n")) {
            read_escaped(reader);
        } else {
            reader->obscure |= quote == '"' && is_one_of(byte, "$`");
            add_quoted(reader, byte);
        }
    }
    reader->obscure = true;
}

/* A comment, or a redirection that touches no file. Either must begin a word. */
static bool skip_harmless(ScriptReader *reader) {
    static const char *const REDIRECTIONS[] = {
        "2>&1",         "1>&2",        ">&2",          ">/dev/null", "> /dev/null", "2>/dev/null",
        "2> /dev/null", "&>/dev/null", "&> /dev/null", "</dev/null", "< /dev/null",
    };
    if (reader->rest.data[0] == '#') {
        reader->rest = slice_skip(reader->rest, slice_find(reader->rest, S("\n")));
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(REDIRECTIONS); i++) {
        Slice after = reader->rest;
        if (slice_take_prefix(&after, slice_of(REDIRECTIONS[i])) &&
            (after.len == 0 || is_one_of(after.data[0], " \t\n;&|"))) {
            reader->rest = after;
            return true;
        }
    }
    return false;
}

static void read_next(ScriptReader *reader) {
    char byte = next(reader);
    if (byte == '\\') {
        read_escaped(reader);
        return;
    }
    reader->past_program |= reader->in_word && is_one_of(byte, " \t");
    reader->in_word = !is_one_of(byte, " \t\n;&|");
    if (is_one_of(byte, "'\"")) {
        read_quoted(reader, byte);
    } else if (is_one_of(byte, "\n;&|")) {
        end_command(reader);
    } else {
        reader->obscure |= !byte || is_one_of(byte, "$`<>()");
        add(reader, byte);
    }
}

ScriptCommands script_commands(Slice script, Arena *arena) {
    SCOPED(ScriptReader) reader = {script, arena};
    while (reader.rest.len) {
        if (reader.in_word || !skip_harmless(&reader)) {
            read_next(&reader);
        }
    }
    reader.obscure |= reader.commands.count == 0 && slice_trim(buf_slice(&reader.words)).len == 0;
    end_command(&reader);
    return reader.commands;
}
