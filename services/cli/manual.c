#include "services/cli/manual.h"

#include <stdio.h>

static const char OPENING[] =
    ".TH OUTBOARD 1 \"\" \"Outboard " OUTBOARD_VERSION "\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\n"
    "outboard \\- run coding agents in the background\n"
    ".SH SYNOPSIS\n"
    "\\fBoutboard\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n"
    ".br\n"
    "\\fBoutboard\\fR \\fB\\-\\-help\\fR | \\fB\\-\\-version\\fR\n"
    ".SH DESCRIPTION\n"
    "Given a repository and a prompt, an agent works in a sandbox, and a patch, a branch or a\n"
    "pull request comes out.\n"
    "A command uses the Outboard at \\fBOUTBOARD_URL\\fR, or that of \\fBlogin\\fR, or the one\n"
    "that runs on the data folder; failing those, it starts one for its own duration.\n"
    ".SH COMMANDS\n";

static const char CLOSING[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.BR OUTBOARD_URL \", \" OUTBOARD_TOKEN\nA gateway, and an API key for it.\n"
    ".TP\n.B OUTBOARD_DATA_DIR\nThe data folder, as \\fB\\-\\-data\\-dir\\fR.\n"
    ".TP\n.BR ANTHROPIC_API_KEY \", \" OPENAI_API_KEY \", \" GITHUB_TOKEN\n"
    "For an Outboard that the command starts. reference/configuration.md has the rest.\n"
    ".TP\n.B NO_COLOR\nTurns colour off.\n"
    ".SH FILES\n"
    ".TP\n.I ~/.local/share/outboard\nThe data folder.\n"
    ".TP\n.I ~/.config/outboard/login.json\nWhat \\fBlogin\\fR keeps.\n"
    ".SH EXIT STATUS\n"
    "0 on success; 1 if the command, or the run that it watched, has failed; 2 for bad usage.\n"
    ".SH SEE ALSO\n"
    ".BR outboard\\-gateway (8),\n"
    "and the manual in\n"
    ".IR /usr/share/doc/outboard .\n";

/* So that what is copied from the page can be typed. */
static void print_escaped(const char *text) {
    static const char *const ESCAPES[] = {
        ['"'] = "\\(dq", ['\''] = "\\(aq", ['-'] = "\\-",   ['\\'] = "\\e",
        ['^'] = "\\(ha", ['`'] = "\\(ga",  ['~'] = "\\(ti",
    };
    for (; *text; text++) {
        size_t byte = (unsigned char)*text;
        byte < COUNT_OF(ESCAPES) && ESCAPES[byte] ? fputs(ESCAPES[byte], stdout) : putchar(*text);
    }
}

static void print_between(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    print_escaped(text);
    fputs(after, stdout);
}

static void print_verb(const Verb *verb) {
    print_between(".SS \"", verb->name, "");
    print_between("", verb->words, "\"\n");
    print_between("\\&", verb->summary, ".\n");
    EACH (option, OPTIONS) {
        if (slice_is_among(slice_of(option->name), verb->options)) {
            print_between(".TP\n\\fB", option->name, "\\fR ");
            print_between("\\fI", option->value, "\\fR\n");
            print_between("\\&", option->help, "\n");
        }
    }
    SCOPED(Arena) arena = {0};
    Strings examples = help_examples(verb, &arena);
    EACH (example, examples) {
        print_between(".PP\n.EX\noutboard ", *example, "\n.EE\n");
    }
}

void manual_print(Verbs verbs) {
    fputs(OPENING, stdout);
    EACH (verb, verbs) {
        print_verb(verb);
    }
    fputs(CLOSING, stdout);
}
