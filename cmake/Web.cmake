# The web app needs npm, so it is built only when asked for: `cmake --build DIR --target web`.
# The gateway looks for it in share/outboard/web, beside its own folder.

set(source ${PROJECT_SOURCE_DIR}/services/web)
set(output ${PROJECT_BINARY_DIR}/share/outboard/web)
set(packages ${source}/node_modules/.package-lock.json)

add_custom_command(OUTPUT ${packages} VERBATIM
  COMMAND npm ci --no-audit --no-fund
  WORKING_DIRECTORY ${source}
  DEPENDS ${source}/package-lock.json)

add_custom_target(web VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${output}
  COMMAND npm run --silent build -- --outdir=${output}
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${source}/public ${output}
  COMMAND ${CMAKE_COMMAND} -DPACKAGES=${source}/node_modules -DOUTPUT=${output}/licences.txt
          -P ${CMAKE_CURRENT_LIST_DIR}/Licences.cmake
  WORKING_DIRECTORY ${source}
  DEPENDS ${packages})

install(DIRECTORY ${output} DESTINATION share/outboard OPTIONAL)
