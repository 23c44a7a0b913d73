# With no implicit C++ libraries, -z defs turns any use of libstdc++ into a link error.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

include(${PROJECT_SOURCE_DIR}/cmake/Codecs.cmake)
# Before glibc 2.34, threads are a library of their own.
find_package(Threads REQUIRED)

unspool_glob_sources(engine_sources
  base elf dwarf gsym arch arch/* process process/* unwind unwind/* symbolize symbolize/* resolve
  resolve/* report report/* sampling crash crash/reporting inspect)
file(GLOB engine_assembly CONFIGURE_DEPENDS arch/${UNSPOOL_ARCH}/*.S)
add_library(unspool_engine STATIC ${engine_sources} ${engine_assembly})
unspool_freestanding(unspool_engine)
target_include_directories(unspool_engine INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(unspool_engine PUBLIC unspool_safe_codecs Threads::Threads)
# Reading these would take almost half of each file's time.
set(standard_headers <algorithm> <array> <atomic> <optional> <span> <string_view> <utility>)
list(TRANSFORM standard_headers REPLACE "<(.*)>" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
target_precompile_headers(unspool_engine PRIVATE ${standard_headers})
# The protector reads thread-local storage, which a crash may have destroyed.
set_source_files_properties(base/direct_call.cpp arch/private_stack.cpp arch/signal_frame.cpp
                            crash/handler.cpp crash/handler_scope.cpp crash/signals.cpp
                            crash/reporting/roll_call.cpp crash/reporting/interrupted_waits.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-stack-protector
                                       SKIP_PRECOMPILE_HEADERS ON)
# The engine has no type information, which a class derived from one of its own would refer to.
target_compile_options(unspool_engine INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)

# Builds all that `cmake --install` copies.
add_custom_target(unspool_installed)

add_subdirectory(crash/preload)
add_subdirectory(api)
if(UNSPOOL_BUILD_DROP_INS)
  add_subdirectory(compat)
endif()
if(UNSPOOL_BUILD_CLI)
  add_subdirectory(tools)
  add_subdirectory(cli)
endif()
