# CI builds this for every change, so it has only the code that the targets reach. If the linker
# misses a function, add its file here.
set(reached "")
function(reach folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/${folder}/\\1.c")
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(reached ${reached} ${files} PARENT_SCOPE)
endfunction()

reach(common base/* crypto/* wire/* blob/blob queue/job queue/redis)
reach(common/http client dial guard headers parser server sse websocket)
reach(common/io context destination fiber file mux net offload resolve socket tls)
reach(proto */*)
reach(services/shared * audit/* mcp/tools models/* secrets/*)
reach(services/driver clients/envoy_protocol clients/guest providers/vercel/remote tools/glob
  tools/html tools/editing/* tools/skill_file)
reach(services/driver/broker connection decoder exchange frames reply request swap)
reach(services/gateway previews/headers previews/proxy
  triggers/remark triggers/trigger triggers/sources/*)
reach(services/gateway/triggers/connectors spans words linear/body linear/events slack/blocks
  slack/events)
reach(services/github forges/gitlab/markup)
reach(services/cli acp/content acp/rpc acp/session)
reach(services/guest network/names)
reach(services/scheduler/agent/tools permission script)
reach(services/scheduler/models anthropic/* openai/* responses/* dialect refusal reply
  hosts/event_stream)
reach(services/snapshot builder pack tasks)

file(GLOB targets CONFIGURE_DEPENDS *.c)
add_executable(fuzz ${targets} ${reached})
target_link_libraries(fuzz PRIVATE outboard_basics llhttp PkgConfig::uv PkgConfig::curl
  PkgConfig::ssl PkgConfig::crypto PkgConfig::jansson PkgConfig::jose PkgConfig::yaml PkgConfig::msgpack
  PkgConfig::zstd PkgConfig::zlib PkgConfig::pq PkgConfig::cmark)
target_compile_options(fuzz PRIVATE -include ${PROJECT_SOURCE_DIR}/common/base/banned.h)
# The tables of coverage name every function, and would keep those that no target reaches.
target_link_options(fuzz PRIVATE -fsanitize=fuzzer LINKER:-z,start-stop-gc)
