# Compiler settings, and the helpers that give them to a target.

include(CheckPIESupported)
check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Fibers have small stacks, so a large frame must not step over the guard page.
add_compile_options(-fstack-clash-protection -fstack-protector-strong
                    -ffunction-sections -fdata-sections)
add_link_options(LINKER:-z,relro,-z,now,--as-needed,--gc-sections)

if(OUTBOARD_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
endif()

if(OUTBOARD_FUZZ)
  # Clang does not define GCC's macro, by which fibers know to tell ASan of their stacks.
  add_compile_options(-fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__)
endif()

add_library(outboard_basics INTERFACE)
target_include_directories(outboard_basics INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(outboard_basics INTERFACE
  _GNU_SOURCE OUTBOARD_VERSION="${PROJECT_VERSION}"
  $<$<BOOL:${OUTBOARD_TESTS}>:OUTBOARD_FAULT_POINTS>)

# Callbacks often ignore a parameter, and initialisers lean on the rest being zero.
set(OUTBOARD_WARNINGS
  -Wall -Wextra -Wconversion -Wshadow -Wvla -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes
  -Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-nonliteral
  $<$<BOOL:${OUTBOARD_WERROR}>:-Werror>)

function(outboard_settings target)
  target_link_libraries(${target} PUBLIC outboard_basics)
  target_compile_options(${target} PRIVATE ${OUTBOARD_WARNINGS}
    "SHELL:-include ${PROJECT_SOURCE_DIR}/common/base/banned.h")
endfunction()

# A static library of every C file below `folder`, apart from a program's main.c.
function(outboard_library target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${target} STATIC ${sources})
  outboard_settings(${target})
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()
