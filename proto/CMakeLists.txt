outboard_library(outboard_proto ${CMAKE_CURRENT_SOURCE_DIR} outboard_common)

file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
embed_files(outboard_proto MIGRATIONS ${migrations})
embed_files(outboard_proto PROTO_ASSETS proto/operator.lua)
