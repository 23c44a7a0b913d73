if(TARGET unspool_tools)
  unspool_add_test(sampling_store_test SOURCES store_test.cpp LIBRARIES unspool_tools LABELS unit)
endif()
if(TARGET unspool_tools AND NOT CMAKE_CROSSCOMPILING AND NOT UNSPOOL_SANITIZE)
  unspool_add_test(profile_test
                   SOURCES coverage_test.cpp endings_test.cpp formats_test.cpp ../crash/subjects.cpp
                   LIBRARIES unspool_tools NEEDS unspool_cli unspool_crash)
endif()
