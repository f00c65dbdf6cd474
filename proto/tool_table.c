#include "proto/tools.h"

#define REQUIRED true
#define OPTIONAL false
#define PATH_HELP "Relative to the workspace, or absolute."

const ToolSpec TOOLS[] = {
    {"bash",
     .writes = true,
     "Run a command with bash and get its output (stdout and stderr together) and exit code. Each "
     "call starts a new shell in the workspace, so `cd` and variables do not carry over. Nothing "
     "can be typed into it. Of long output, the start and the end come back, with the "
     "path of a file to search for the rest.",
     {
         {"command", PARAM_LINE, REQUIRED, "The command line or script."},
         {"timeout_s", PARAM_COUNT, OPTIONAL,
          "Seconds until it is killed, with all it started. Default 600, at most 3600."},
         {"background", PARAM_FLAG, OPTIONAL,
          "Return at once, with an id for the process tool. For servers and watchers."},
     }},
    {"read",
     .writes = false,
     "Read a text file, or look at a PNG, JPEG, GIF or WebP image. Each line comes after its "
     "number and a tab, which are not part of the file. A long file comes in parts, each ending "
     "with the offset of the next.",
     {
         {"path", PARAM_LINE, REQUIRED, PATH_HELP},
         {"offset", PARAM_COUNT, OPTIONAL, "The first line to show, counting from 1."},
         {"limit", PARAM_COUNT, OPTIONAL, "How many lines to show. Default 2000."},
     }},
    {"write",
     .writes = true,
     "Create a file, and any folders it needs, or replace all that is in one. To change part of a "
     "file, use edit.",
     {
         {"path", PARAM_LINE, REQUIRED, PATH_HELP},
         {"content", PARAM_CONTENT, REQUIRED, "The whole content of the file."},
     }},
    {"edit",
     .writes = true,
     "Replace text in a file. old_string must match exactly, indentation included, and only once "
     "unless replace_all is set. The file keeps its line endings.",
     {
         {"path", PARAM_LINE, REQUIRED, PATH_HELP},
         {"old_string", PARAM_CONTENT, REQUIRED, "The text to replace, without line numbers."},
         {"new_string", PARAM_CONTENT, REQUIRED, "What to put in its place."},
         {"replace_all", PARAM_FLAG, OPTIONAL, "Replace every occurrence."},
     }},
    {"grep",
     .writes = false,
     "Search the content of files, and get path:line:text for each match. Skips binary files and "
     "those that git ignores.",
     {
         {"pattern", PARAM_LINE, REQUIRED,
          "A regular expression in ripgrep's syntax. Start it with (?i) to ignore case."},
         {"path", PARAM_LINE, OPTIONAL, "A file or folder. Default: the workspace."},
     }},
    {"glob",
     .writes = false,
     "List the files whose paths match a pattern. Skips those that git ignores.",
     {
         {"pattern", PARAM_LINE, REQUIRED, "Such as *.c (at any depth) or src/**/*.{ts,tsx}."},
         {"path", PARAM_LINE, OPTIONAL, "The folder to look in. Default: the workspace."},
     }},
    {"web_fetch",
     .writes = false,
     "Get a web page or a file by its URL, as text. It runs no scripts, and reaches only what the "
     "sandbox's network policy allows.",
     {
         {"url", PARAM_LINE, REQUIRED, "An http or https URL."},
     }},
    {"process",
     .writes = true,
     "Look at or stop the background processes that bash has started.",
     {
         {"action", PARAM_LINE, REQUIRED,
          "list; output, for a process's status and latest output; or stop, which ends it and all "
          "that it started."},
         {"id", PARAM_LINE, OPTIONAL, "The process's, for output and stop."},
     }},
    {"skill",
     .writes = false,
     "Load the instructions of a skill that your system prompt lists.",
     {
         {"name", PARAM_LINE, REQUIRED, "As it is listed."},
         {"arguments", PARAM_LINE, OPTIONAL, "What it is to work on, if it takes anything."},
     }},
    {"todo_write",
     .writes = false,
     "Keep a list of the steps of a task that has three or more, for yourself and for whoever is "
     "watching. Each call replaces the whole list. Update it as you finish each step.",
     {
         {"todos", PARAM_LIST, REQUIRED, "All the steps, in order.",
          "{\"type\":\"object\",\"properties\":{\"content\":{\"type\":\"string\"},\"status\":{"
          "\"type\":\"string\",\"enum\":[\"pending\",\"in_progress\",\"completed\"]}},"
          "\"required\":[\"content\",\"status\"]}"},
     },
     .outside = true},
    {"ask_user",
     .writes = false,
     "Ask the person who gave you the task, and wait for the answer, which may take days. Only for "
     "what you cannot find out, and where a wrong guess would waste the work or do harm.",
     {
         {"question", PARAM_LINE, REQUIRED, "It must make sense to someone who has not followed."},
         {"options", PARAM_LIST, OPTIONAL, "Likely answers, the one you would choose first.",
          "{\"type\":\"string\"}"},
     },
     .outside = true},
    {"task",
     .writes = false,
     "Hand a piece of work to a subagent, and get its report. It knows nothing of this "
     "conversation, "
     "and what it reads does not fill yours. Several explorers in one reply work side by side.",
     {
         {"agent", PARAM_LINE, REQUIRED,
          "explorer, which searches and reads; or executor, which may also edit and run commands."},
         {"prompt", PARAM_LINE, REQUIRED, "The whole task, and what to report."},
     },
     .outside = true},
};
const size_t TOOL_COUNT = COUNT_OF(TOOLS);
