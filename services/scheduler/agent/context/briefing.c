#include "services/scheduler/agent/context/briefing.h"

#include "common/base/map.h"
#include "proto/api/patch.h"
#include "proto/messages/skills.h"
#include "services/scheduler/agent/context/environment.h"
#include "services/scheduler/flow/workspace.h"

#define LISTING_MAX_BYTES (16 * KIB)
#define COMMAND_KEPT_BYTES (8 * KIB)
#define COMMAND_SCANNED_BYTES (4 * KIB)
/* What may stand next to a path in a command. */
#define PATH_EDGES " \t\n'\"=;&|()<>"

static const WireField FIELDS[] = {
    FIELD("owed", Briefing, owed),
    FIELD("folders", Briefing, folders),
    FIELD("entered", Briefing, entered),
    FIELD("commands", Briefing, commands),
    FIELD("restarts", Briefing, restarts),
    FIELD("has_browser", Briefing, has_browser),
    FIELD("lacks_read_only", Briefing, lacks_read_only),
};
const WireType WIRE_BRIEFING = WIRE_TYPE(Briefing, FIELDS);

void briefing_hear(Briefing *briefing, Slice text, Arena *arena) {
    text = slice_trim(text);
    if (slice_take_prefix(&text, S("/"))) {
        strings_add(arena, &briefing->commands,
                    arena_text(arena, utf8_head(text, COMMAND_KEPT_BYTES)));
    }
}

static bool is_edge(Slice one) {
    return one.len == 0 || slice_contains(S(PATH_EDGES), one);
}

/* Whether a path in `text` is that of `folder`, or of something in it. */
static bool enters(Slice text, Slice folder) {
    for (size_t from = 0, at; (at = slice_find(slice_skip(text, from), folder)) != NOT_FOUND;) {
        Slice before = slice_head(text, from + at);
        Slice next = slice_head(slice_skip(text, before.len + folder.len), 1);
        from = before.len + 1;
        if (!slice_take_suffix(&before, S(WORKSPACE_PATH "/"))) {
            slice_take_suffix(&before, S("./"));
        }
        if (is_edge(slice_tail(before, 1)) && (is_edge(next) || slice_is(next, "/"))) {
            return true;
        }
    }
    return false;
}

void briefing_follow(Briefing *briefing, const json_t *arguments, Arena *arena) {
    Slice text = json_slice_at(arguments, json_at(arguments, "path") ? "path" : "command");
    if (json_at(arguments, PATCH_ARGUMENT)) {
        text = patch_paths(json_slice_at(arguments, PATCH_ARGUMENT), arena);
    }
    text = slice_head(text, COMMAND_SCANNED_BYTES);
    Slice cwd = slice_head(json_slice_at(arguments, "cwd"), COMMAND_SCANNED_BYTES);
    Strings left = {0};
    EACH (folder, briefing->folders) {
        bool entered = enters(text, slice_of(*folder)) || enters(cwd, slice_of(*folder));
        strings_add(arena, entered ? &briefing->entered : &left, *folder);
    }
    briefing->folders = left;
}

/* A new turn reads again the root's and those that stand. A folder comes before those in it. */
static Strings folders_to_read(Conversation conversation, Briefing *briefing) {
    Arena *arena = conversation.flow->arena;
    Strings folders = {0};
    if (briefing->owed) {
        strings_add(arena, &folders, ROOT_FOLDER);
        Strings told = conversation_topics(conversation, TOPIC_INSTRUCTIONS);
        EACH (folder, told) {
            if (!text_equal(*folder, ROOT_FOLDER)) {
                strings_add(arena, &folders, *folder);
            }
        }
    } else {
        strings_sort(briefing->entered);
        folders = briefing->entered;
    }
    folders.count = min_size(folders.count, SCANNED_FOLDERS_MAX);
    return folders;
}

bool briefing_proceed(Conversation conversation, const AgentRole *role, Briefing *briefing) {
    ScanRequest request = {workspace_target(conversation.flow),
                           folders_to_read(conversation, briefing), briefing->owed,
                           briefing->commands, .tries_read_only = briefing->owed && !role->writes};
    bool wanted = request.folders.count || request.commands.count;
    if (wanted) {
        workspace_step(conversation.flow, &JOB_SANDBOX_SCAN, &request, false);
    }
    return wanted;
}

/* The root's are part of the system prompt. Others are added to the talk, to keep its prefix. */
static bool say_instructions(Conversation conversation, const char *folder,
                             const Instructions *found) {
    Arena *arena = conversation.flow->arena;
    bool root = text_equal(folder, ROOT_FOLDER);
    const char *topic = arena_printf(arena, TOPIC_INSTRUCTIONS "%s", folder);
    SCOPED(Buf) text = {0};
    if (!found && !conversation_knows(conversation, topic)) {
        return false;
    }
    if (found && root) {
        buf_printf(&text,
                   "# The repository's instructions\n\nFollow these, from %s, except where "
                   "the task or the rules above say otherwise.\n\n%s",
                   found->path, found->text);
    } else if (found) {
        buf_printf(&text,
                   NOTICE_HEAD "For work in %s/, follow these instructions from %s. They "
                               "outrank those of the folders above it.\n\n%s",
                   folder, found->path, found->text);
    } else if (!root) {
        buf_printf(&text, NOTICE_HEAD "%s/ no longer has instructions of its own.", folder);
    }
    if (found && found->cut) {
        buf_printf(&text, "\n[%s goes on; read the rest of it]", found->path);
    }
    Message message = message_of_text(arena, root ? ROLE_SYSTEM : ROLE_USER, buf_slice(&text));
    message.topic = topic;
    message.note = !root;
    return conversation_say(conversation, &message);
}

static void take_instructions(Conversation conversation, const char *folder,
                              const ScanResult *result) {
    const Instructions *found = NULL;
    EACH (each, result->instructions) {
        found = text_equal(each->folder, folder) ? each : found;
    }
    /* A turn with a head start was told them before it had read them. */
    if ((say_instructions(conversation, folder, found) || conversation.held) && found) {
        flow_event(conversation.flow, "instructions.loaded",
                   json_pack("{ss sb}", "path", found->path, "cut", found->cut));
    }
}

static void list_skills(Conversation conversation, Skills skills) {
    SCOPED(Buf) text = {0};
    EACH (skill, skills) {
        if (*skill->fault || skill->hidden_from_model) {
            continue;
        }
        buf_add_text(&text, text.len ? ""
                                     : "# Skills\n\nBefore work that one of these describes, load "
                                       "it with the skill tool and follow it.\n");
        Slice about = utf8_head(slice_of(skill->description), LISTING_MAX_BYTES / skills.count);
        buf_printf(&text, "\n- %s: %.*s", skill->name, SLICE_ARG(about));
    }
    Message message = message_of_text(conversation.flow->arena, ROLE_SYSTEM, buf_slice(&text));
    message.topic = TOPIC_SKILLS;
    if (text.len || conversation_knows(conversation, TOPIC_SKILLS)) {
        conversation_say(conversation, &message);
    }
}

static void log_skills(Flow *flow, Skills skills) {
    OWNED(json_t) listing = skills_json(skills);
    int64_t mark =
        skills.count ? (int64_t)(hash_bytes(json_dump_in(flow->arena, listing)) >> 1) : 0;
    if (mark == flow->session->skills_mark) {
        return;
    }
    flow->session->skills_mark = mark;
    JSON_EACH (item, json_at(listing, "skipped")) {
        flow_event(flow, "skill.skipped", json_incref(item));
    }
    flow_event(flow, "skills.listed", STEAL(listing));
}

static void take_survey(Conversation conversation, Briefing *briefing, Strings asked,
                        const ScanResult *result) {
    Flow *flow = conversation.flow;
    EACH (folder, asked) {
        take_instructions(conversation, *folder, result);
    }
    if (briefing->owed) {
        environment_tell(conversation, result->excluded);
        briefing->lacks_read_only = result->lacks_read_only;
        briefing->has_browser = result->has_browser;
        list_skills(conversation, result->skills.skills);
        log_skills(flow, result->skills.skills);
    }
    EACH (folder, result->folders) {
        if (!strings_have(asked, *folder)) {
            strings_add(flow->arena, &briefing->folders, *folder);
        }
    }
    EACH (skill, result->loaded) {
        conversation_note(conversation, arena_printf(flow->arena, "That message calls for this. %s",
                                                     skill->text.data));
        flow_event(flow, "skill.invoked", json_pack("{ss}", "name", skill->name));
    }
}

bool briefing_take(Conversation conversation, Briefing *briefing, const Input *input) {
    Flow *flow = conversation.flow;
    if (flow->ending || workspace_recover(flow, input, &briefing->restarts)) {
        return false;
    }
    Strings asked = folders_to_read(conversation, briefing);
    if (input->failure && text_equal(input->failure->code, ERR_WORKER_GONE) &&
        ++briefing->restarts == 1) {
        workspace_prepare(flow, S(""));
        return false;
    }
    if (input->failure) {
        flow_event(flow, "instructions.failed",
                   json_pack("{ss}", "reason", input->failure->message));
        conversation_note(conversation,
                          "The workspace's instructions and skills could not be loaded. If it "
                          "has an AGENTS.md or a CLAUDE.md, read that and follow it.");
    } else {
        take_survey(conversation, briefing, asked, input->value);
    }
    Strings left = {0};
    EACH (folder, briefing->entered) {
        if (!strings_have(asked, *folder)) {
            strings_add(flow->arena, &left, *folder);
        }
    }
    *briefing = (Briefing){.folders = briefing->folders,
                           .entered = left,
                           .has_browser = briefing->has_browser,
                           .lacks_read_only = briefing->lacks_read_only};
    return true;
}
