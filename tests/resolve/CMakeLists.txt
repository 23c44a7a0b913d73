unspool_add_test(resolve_test SOURCES resolver_test.cpp LABELS unit)
if(NOT CMAKE_CROSSCOMPILING)
  unspool_add_test(resolve_frames_test
    SOURCES every_way.cpp tail_calls_test.cpp tail_call_oracles_test.cpp folded_code_test.cpp
            hidden_code_test.cpp index_test.cpp jit_test.cpp python_test.cpp
    LIBRARIES inspect_targets
    NEEDS unspool unspool_cli unspool_crash)
  unspool_add_test(resolve_values_test
    SOURCES every_way.cpp values_test.cpp values_oracle_test.cpp service_test.cpp
    LIBRARIES inspect_targets
    NEEDS unspool unspool_cli unspool_crash unspool_exceptions)
endif()
