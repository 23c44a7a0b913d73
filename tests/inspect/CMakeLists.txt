find_package(nlohmann_json REQUIRED)

unspool_add_test(inspect_test
  SOURCES targets.cpp gaps_test.cpp generated_test.cpp odd_sleepers_test.cpp
          api_test.cpp calls_test.cpp core_test.cpp gdb_test.cpp
          guarded_stacks_test.cpp pid_test.cpp run_traced_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json
  NEEDS unspool unspool_static unspool_cli unspool_crash unspool_unwind)
