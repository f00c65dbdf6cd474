#include "services/scheduler/agent/tools/permission.h"

#include "proto/api/patch.h"
#include "proto/api/tools.h"
#include "proto/messages/sandbox_jobs.h"
#include "services/scheduler/agent/tools/script.h"

#include <ctype.h>

/* What may stand next to a command's words. The slash is for /bin/rm. */
#define WORD_EDGES " /;&|()`{}<>'\"$"
/* With more, judging them could hold the engine up, and no person could check them either. */
#define COMMANDS_MAX 4096

typedef struct {
    Slice pattern;
    ToolPermission permission;
    bool borrowed; /* The rule is for the shell, and is being applied to another tool. */
} CommandRule;

typedef struct {
    /* These come before the first rule that takes any call of the tool. */
    ARRAY(CommandRule) rules;
    ToolPermission otherwise;
    ToolPermission strictest;
} ToolRules;

static ToolPermission permission_of(const char *action) {
    if (text_empty(action) || text_equal(action, ACTION_ALLOW)) {
        return PERMIT_ALLOW;
    }
    return text_equal(action, ACTION_ASK) ? PERMIT_ASK : PERMIT_DENY;
}

static ToolPermission stricter(ToolPermission a, ToolPermission b) {
    return a > b ? a : b;
}

static Slice in_lower_case(const char *text, Arena *arena) {
    Slice copy = arena_copy(arena, slice_of(text));
    for (char *at = (char *)copy.data; *at; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    return copy;
}

static ToolRules rules_for(const SessionPolicy *policy, const char *tool, Arena *arena) {
    ToolRules applying = {.otherwise = permission_of(policy->otherwise)};
    EACH (rule, policy->rules) {
        Slice tools = in_lower_case(rule->tool, arena);
        if (!wildcard_matches(tools, in_lower_case(tool, arena))) {
            continue;
        }
        ToolPermission permission = permission_of(rule->action);
        if (text_empty(rule->command)) {
            applying.otherwise = permission;
            break;
        }
        bool borrowed = !text_equal(tool, SHELL_TOOL) && wildcard_matches(tools, S(SHELL_TOOL));
        *ARRAY_PUSH(arena, &applying.rules) =
            (CommandRule){slice_of(rule->command), permission, borrowed};
        applying.strictest = stricter(applying.strictest, permission);
    }
    EACH (rule, applying.rules) {
        rule->permission =
            rule->borrowed ? stricter(rule->permission, applying.otherwise) : rule->permission;
    }
    return applying;
}

/* "ls *" is meant for a bare "ls" too. */
static bool fits(Slice pattern, Slice words, const char *edges) {
    return wildcard_occurs(pattern, words, edges) ||
           (slice_take_suffix(&pattern, S(" *")) && wildcard_occurs(pattern, words, edges));
}

/* Without this, "ls*" would take "ls=1 rm x", and "ls/../../bin/rm x". */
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

static ToolPermission judge(const ToolRules *applying, const ScriptCommand *command) {
    ToolPermission least = PERMIT_ALLOW;
    EACH (rule, applying->rules) {
        if (command->plain && fits(rule->pattern, command->words, "") &&
            names_program(rule->pattern, command->words)) {
            return stricter(least, rule->permission);
        }
        if (rule->permission > least && fits(rule->pattern, command->words, WORD_EDGES)) {
            least = rule->permission;
        }
    }
    return stricter(least, applying->otherwise);
}

ToolPermission permission_for(const SessionPolicy *policy, const char *tool, Slice script) {
    SCOPED(Arena) arena = {0};
    ToolRules applying = rules_for(policy, tool, &arena);
    if (!script.data || applying.rules.count == 0) {
        return applying.otherwise;
    }
    ScriptCommands commands = script_commands(script, &arena);
    if (commands.count > COMMANDS_MAX) {
        return stricter(applying.strictest, applying.otherwise);
    }
    ToolPermission permission = PERMIT_ALLOW;
    EACH (command, commands) {
        permission = stricter(permission, judge(&applying, command));
    }
    return permission;
}

/* The first rule that takes any call of `tool`, or any call of apply_patch, decides. */
static ToolPermission permission_as(const SessionPolicy *policy, Slice tool, Arena *arena) {
    EACH (rule, policy->rules) {
        Slice tools = in_lower_case(rule->tool, arena);
        if (text_empty(rule->command) &&
            (wildcard_matches(tools, tool) || wildcard_matches(tools, S(PATCH_TOOL)))) {
            return permission_of(rule->action);
        }
    }
    return permission_of(policy->otherwise);
}

ToolPermission permission_for_patch(const SessionPolicy *policy, Slice patch) {
    SCOPED(Arena) arena = {0};
    PatchFiles files = {0};
    patch_parse(patch, &arena, &files, IGNORE_ERROR);
    ToolPermission permission = permission_as(policy, S(PATCH_REPLACES), &arena);
    EACH (file, files) {
        if (file->action != PATCH_UPDATE || file->moved_to) {
            return stricter(permission, permission_as(policy, S("write"), &arena));
        }
    }
    return permission;
}

/* In another folder, the same words may run another program, or another Makefile. */
static ToolPermission permission_for_cwd(const SessionPolicy *policy, Slice cwd) {
    if (cwd.len == 0 || slice_is(cwd, ".") || slice_is(cwd, WORKSPACE_PATH)) {
        return PERMIT_ALLOW;
    }
    SCOPED(Buf) script = {0};
    buf_add(&script, S("cd "));
    shell_quote(&script, cwd);
    return permission_for(policy, SHELL_TOOL, buf_slice(&script));
}

ToolPermission permission_for_call(const SessionPolicy *policy, const char *tool,
                                   const json_t *arguments) {
    if (text_equal(tool, PATCH_TOOL)) {
        return permission_for_patch(policy, json_slice_at(arguments, PATCH_ARGUMENT));
    }
    bool scripted = json_is_string(json_at(arguments, "command"));
    ToolPermission permission =
        permission_for(policy, tool, scripted ? json_slice_at(arguments, "command") : (Slice){0});
    if (text_equal(tool, SHELL_TOOL)) {
        return stricter(permission, permission_for_cwd(policy, json_slice_at(arguments, "cwd")));
    }
    /* The process may be a shell. */
    if (text_equal(tool, "process") && json_at(arguments, "text")) {
        return stricter(permission,
                        permission_for(policy, SHELL_TOOL, json_slice_at(arguments, "text")));
    }
    return permission;
}

bool permission_is_never_given(const SessionPolicy *policy, const char *tool) {
    SCOPED(Arena) arena = {0};
    if (text_equal(tool, PATCH_TOOL)) {
        return permission_as(policy, S(PATCH_REPLACES), &arena) == PERMIT_DENY;
    }
    ToolRules applying = rules_for(policy, tool, &arena);
    EACH (rule, applying.rules) {
        if (text_equal(tool, SHELL_TOOL) && rule->permission != PERMIT_DENY) {
            return false;
        }
    }
    return applying.otherwise == PERMIT_DENY;
}
