outboard_library(outboard_proto ${CMAKE_CURRENT_SOURCE_DIR} outboard_common)
