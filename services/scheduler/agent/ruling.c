#include "services/scheduler/agent/ruling.h"

#include "common/base/wildcard.h"
#include "services/scheduler/agent/script.h"

#include <ctype.h>

/* What may stand next to a command's words. The slash is for /bin/rm. */
#define WORD_EDGES " /;&|()`{}<>'\"$"
/* With more, judging them could hold the engine up, and no person could check them either. */
#define COMMANDS_MAX 4096
#define SHELL_TOOL "bash"

typedef struct {
    Slice pattern;
    Ruling ruling;
    bool borrowed; /* from the shell, by another tool */
} CommandRule;

typedef struct {
    ARRAY(CommandRule) rules; /* those before the first that takes any call of the tool */
    Ruling otherwise;
    Ruling strictest;
} Code;

static Ruling ruling_of(const char *action) {
    if (text_empty(action) || text_equal(action, ACTION_ALLOW)) {
        return RULING_ALLOW;
    }
    return text_equal(action, ACTION_ASK) ? RULING_ASK : RULING_DENY;
}

static Ruling stricter(Ruling a, Ruling b) {
    return a > b ? a : b;
}

static Slice in_lower_case(const char *text, Arena *arena) {
    Slice copy = arena_copy(arena, slice_of(text));
    for (char *at = (char *)copy.data; *at; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    return copy;
}

static Code code_for(const SessionPolicy *policy, const char *tool, Arena *arena) {
    Code code = {.otherwise = ruling_of(policy->otherwise)};
    EACH (rule, policy->rules) {
        Slice tools = in_lower_case(rule->tool, arena);
        if (!wildcard_matches(tools, in_lower_case(tool, arena))) {
            continue;
        }
        Ruling ruling = ruling_of(rule->action);
        if (text_empty(rule->command)) {
            code.otherwise = ruling;
            break;
        }
        bool borrowed = !text_equal(tool, SHELL_TOOL) && wildcard_matches(tools, S(SHELL_TOOL));
        *ARRAY_PUSH(arena, &code.rules) = (CommandRule){slice_of(rule->command), ruling, borrowed};
        code.strictest = stricter(code.strictest, ruling);
    }
    EACH (rule, code.rules) {
        rule->ruling = rule->borrowed ? stricter(rule->ruling, code.otherwise) : rule->ruling;
    }
    return code;
}

/* "ls *" is meant for a bare "ls" too. */
static bool fits(Slice pattern, Slice words, const char *edges) {
    return wildcard_occurs(pattern, words, edges) ||
           (slice_take_suffix(&pattern, S(" *")) && wildcard_occurs(pattern, words, edges));
}

/* Or "ls*" would take "ls=1 rm x", and "ls/../../bin/rm x". */
static bool names_program(Slice pattern, Slice words) {
    Slice named = slice_split(&pattern, ' ');
    Slice program = slice_split(&words, ' ');
    EACH (sign, SLICES(S("="), S("/"), S(".."))) {
        if (slice_contains(program, *sign) && !slice_contains(named, *sign)) {
            return false;
        }
    }
    return true;
}

static Ruling judge(const Code *code, const ScriptCommand *command) {
    Ruling least = RULING_ALLOW;
    EACH (rule, code->rules) {
        if (command->plain && fits(rule->pattern, command->words, "") &&
            names_program(rule->pattern, command->words)) {
            return stricter(least, rule->ruling);
        }
        if (rule->ruling > least && fits(rule->pattern, command->words, WORD_EDGES)) {
            least = rule->ruling;
        }
    }
    return stricter(least, code->otherwise);
}

Ruling ruling_on(const SessionPolicy *policy, const char *tool, Slice script) {
    SCOPED(Arena) arena = {0};
    Code code = code_for(policy, tool, &arena);
    if (!script.data || code.rules.count == 0) {
        return code.otherwise;
    }
    ScriptCommands commands = script_commands(script, &arena);
    if (commands.count > COMMANDS_MAX) {
        return stricter(code.strictest, code.otherwise);
    }
    Ruling ruling = RULING_ALLOW;
    EACH (command, commands) {
        ruling = stricter(ruling, judge(&code, command));
    }
    return ruling;
}
