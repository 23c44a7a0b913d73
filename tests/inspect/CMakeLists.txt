find_package(nlohmann_json REQUIRED)

add_library(inspect_targets STATIC targets.cpp)
target_link_libraries(inspect_targets PUBLIC unspool_test_support nlohmann_json::nlohmann_json)

unspool_add_test(inspect_test
  SOURCES gaps_test.cpp generated_test.cpp odd_sleepers_test.cpp
          api_test.cpp calls_test.cpp core_test.cpp gdb_test.cpp
          guarded_stacks_test.cpp pid_test.cpp run_traced_test.cpp
  LIBRARIES inspect_targets
  NEEDS unspool unspool_static unspool_cli unspool_crash unspool_unwind)
unspool_add_test(inspect_reports_test
  SOURCES annotations_test.cpp processes_test.cpp short_reports_test.cpp
  LIBRARIES inspect_targets
  NEEDS unspool unspool_static unspool_cli unspool_crash)
