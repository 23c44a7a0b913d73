find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

unspool_glob_sources(tools_sources . *)
add_library(unspool_tools STATIC ${tools_sources})
# fmt's library changes its soname with each release, and the command is to run anywhere.
target_link_libraries(unspool_tools PUBLIC unspool_engine fmt::fmt-header-only
                      nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_precompile_headers(unspool_tools PRIVATE <algorithm> <atomic> <filesystem> <fmt/format.h>
                          <memory> <optional> <span> <string> <unordered_map> <vector>)
unspool_sanitize(unspool_tools)

find_path(UNSPOOL_protozero_HEADERS protozero/pbf_writer.hpp)
mark_as_advanced(UNSPOOL_protozero_HEADERS)
if(UNSPOOL_protozero_HEADERS)
  target_include_directories(unspool_tools SYSTEM PRIVATE ${UNSPOOL_protozero_HEADERS})
  set_source_files_properties(profile/print_pprof.cpp PROPERTIES
                              COMPILE_DEFINITIONS UNSPOOL_HAS_PROTOZERO SKIP_PRECOMPILE_HEADERS ON)
  set_property(GLOBAL APPEND PROPERTY UNSPOOL_CODEC_PACKAGES libprotozero-dev)
else()
  message(NOTICE "unspool will not write pprof's format: protozero was not found (Debian has it in "
          "libprotozero-dev)")
endif()
