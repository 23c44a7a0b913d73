find_package(CLI11 REQUIRED)

# Everything but main, so that tests and fuzzers can reach the parsers.
unspool_glob_sources(cli_sources . *)
list(FILTER cli_sources EXCLUDE REGEX "/(main|manual/[^/]*)\\.cpp$")
add_library(unspool_commands OBJECT ${cli_sources})
target_link_libraries(unspool_commands PUBLIC unspool_tools)
target_precompile_headers(unspool_commands REUSE_FROM unspool_tools)
unspool_sanitize(unspool_commands)

add_executable(unspool_cli main.cpp)
target_link_libraries(unspool_cli PRIVATE unspool_commands unspool_api CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)
unspool_sanitize(unspool_cli)
set_target_properties(unspool_cli PROPERTIES OUTPUT_NAME unspool
                      RUNTIME_OUTPUT_DIRECTORY ${UNSPOOL_STAGE}/bin)
install(TARGETS unspool_cli RUNTIME DESTINATION bin)
add_dependencies(unspool_installed unspool_cli)

add_subdirectory(manual)
