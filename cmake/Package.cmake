# The programs find each other by their own path, so they share one folder.
install(TARGETS
  outboard outboard-gateway outboard-scheduler outboard-driver outboard-github outboard-guest
  outboard-envoy outboard-snapshot
  RUNTIME DESTINATION bin)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A self-hosted control plane for background coding agents")
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "/\\.env$" "/node_modules/" "^${PROJECT_SOURCE_DIR}/build")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
