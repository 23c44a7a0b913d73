find_package(GTest REQUIRED)

add_library(unspool_test_support STATIC support/process.cpp support/toolchain.cpp
            support/workspace.cpp)
target_include_directories(unspool_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unspool_test_support PUBLIC unspool_engine GTest::gmock GTest::gmock_main)
target_compile_definitions(unspool_test_support PUBLIC
  UNSPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}" UNSPOOL_STAGE_DIR="${UNSPOOL_STAGE}")
if(CMAKE_CROSSCOMPILING)
  set(tool_prefix ${UNSPOOL_ARCH}-linux-gnu-)
  set(clang_target --target=${UNSPOOL_ARCH}-linux-gnu)
  set(target_flags "${CMAKE_C_FLAGS} -mbranch-protection=standard -DEMULATED")
endif()
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
set(toolchain UNSPOOL_TOOL_PREFIX="${tool_prefix}" UNSPOOL_CLANG_TARGET="${clang_target}"
    "UNSPOOL_TARGET_FLAGS=\"${target_flags}\"" "UNSPOOL_EMULATOR=\"${emulator}\"")
set_source_files_properties(support/toolchain.cpp PROPERTIES COMPILE_DEFINITIONS "${toolchain}"
                            SKIP_PRECOMPILE_HEADERS ON)
# Test code is not what is measured, and optimizing it would triple the build's time.
target_compile_options(unspool_test_support PUBLIC -O0)
target_precompile_headers(unspool_test_support PRIVATE <gmock/gmock.h> <gtest/gtest.h> <filesystem>)
set_target_properties(unspool_test_support PROPERTIES POSITION_INDEPENDENT_CODE OFF)
unspool_sanitize(unspool_test_support)

# unspool_add_test(<name> SOURCES ... [LIBRARIES ...] [NEEDS <targets that it runs>...]
#                  [LABELS ...])
# The label "unit" marks a test that calls the code in its own process, and so also runs under the
# sanitizers and under emulation; "concurrent" adds it to the run under ThreadSanitizer.
# "portable" marks one whose programs come from support/toolchain.hpp, and so run under emulation.
function(unspool_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;NEEDS;LABELS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} unspool_test_support)
  target_precompile_headers(${name} REUSE_FROM unspool_test_support)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  unspool_sanitize(${name})
  if(arg_NEEDS)
    add_dependencies(${name} ${arg_NEEDS})
  endif()
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" TIMEOUT 600)
  if(CMAKE_CROSSCOMPILING)
    # Before GLib 2.76, qemu-user may fork while another thread holds the lock of GLib's own
    # allocator, and the child then hangs.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT G_SLICE=always-malloc)
  endif()
  foreach(label IN LISTS arg_LABELS)
    if(NOT TARGET ${label}_tests)
      add_custom_target(${label}_tests)
    endif()
    add_dependencies(${label}_tests ${name})
  endforeach()
endfunction()

unspool_add_subfolders()
