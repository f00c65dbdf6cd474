# Programs load only the libraries whose code they use, as they are linked --as-needed.
outboard_library(outboard_common ${CMAKE_CURRENT_SOURCE_DIR}
  PkgConfig::uv PkgConfig::hiredis PkgConfig::pq PkgConfig::curl PkgConfig::ssl PkgConfig::crypto
  PkgConfig::jansson PkgConfig::jose PkgConfig::yaml PkgConfig::msgpack PkgConfig::zstd llhttp)
embed_files(outboard_common QUEUE_ASSETS common/queue/queue.lua)
