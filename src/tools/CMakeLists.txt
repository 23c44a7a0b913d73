find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

unspool_glob_sources(tools_sources .)
add_library(unspool_tools STATIC ${tools_sources})
target_link_libraries(unspool_tools PUBLIC unspool_engine fmt::fmt nlohmann_json::nlohmann_json
                      Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(unspool_tools PRIVATE <algorithm> <atomic> <filesystem> <fmt/format.h>
                          <memory> <optional> <span> <string> <unordered_map> <vector>)
unspool_sanitize(unspool_tools)
