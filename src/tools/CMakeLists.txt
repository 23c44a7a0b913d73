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
