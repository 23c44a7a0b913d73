if(TARGET unspool_cli)
  find_package(nlohmann_json REQUIRED)
  unspool_add_test(triage_test SOURCES crashes.cpp input_test.cpp output_test.cpp signature_test.cpp
                   LIBRARIES nlohmann_json::nlohmann_json NEEDS unspool_cli unspool_crash)
  unspool_add_test(triage_rules_test SOURCES rules_test.cpp LIBRARIES unspool_tools LABELS unit)
endif()
