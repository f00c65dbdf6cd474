/* The toolchains that pyenv, nvm, rustup, SDKMAN, mise and asdf have installed for our account. */
#pragma once

#include "common/base/arena.h"

/* The installed versions of one tool, each in a folder of its own. */
typedef struct {
    const char *folder; /* Its programs expect this path. */
    const char *real;   /* This is the same without links. */
    const char *bin;    /* It holds the programs of the version in use, or else of the newest. */
    bool in_use;
} ManagedTool;
typedef ARRAY(ManagedTool) ManagedTools;

/* Both of these block. */
ManagedTools managed_tools_find(Arena *arena);
/* Returns the paths within the tool's versions that match a pattern and lead through no link. */
Strings managed_tool_paths(const ManagedTool *tool, const char *pattern, Arena *arena);

/* These are where people keep credentials, or their own projects, within a version. */
#define MANAGED_PRIVATE_PATHS                                                                   \
    "{pip.conf,envs,.condarc,condarc,conda-meta/state,etc/npmrc,etc/gemrc,credentials{,.toml}," \
    "config{,.toml},packages,conf/net.properties,conf/management/jmxremote.password,"           \
    "{,apache-*/}conf/settings.xml,{,gradle-*/}init.d,{,gradle-*/}gradle.properties}"
#define MANAGED_JAVA_STORES "{,jre/}lib/security/cacerts"
