add_library(symbolize_samples STATIC samples.cpp)
target_link_libraries(symbolize_samples PUBLIC unspool_test_support)
target_precompile_headers(symbolize_samples REUSE_FROM unspool_test_support)
set_target_properties(symbolize_samples PROPERTIES POSITION_INDEPENDENT_CODE OFF)
unspool_sanitize(symbolize_samples)

unspool_add_test(symbolize_test
  SOURCES demangle_test.cpp function_names_test.cpp
          perf_map_test.cpp range_index_test.cpp this_process_test.cpp
  LABELS unit concurrent)
unspool_add_test(symbolize_files_test
  SOURCES damage_test.cpp forms_test.cpp modern_names_test.cpp oracle_test.cpp search_test.cpp symbols_test.cpp
  LIBRARIES symbolize_samples NEEDS unspool_cli)
unspool_add_test(symbolize_api_test SOURCES api_test.cpp frugal_test.cpp in_process_test.cpp
                 LIBRARIES symbolize_samples unspool NEEDS unspool unspool_cli)
