if(CMAKE_CROSSCOMPILING AND UNSPOOL_ARCH STREQUAL aarch64)
  unspool_add_test(arm_kernel_test LABELS kernel NEEDS unspool_installed
                   SOURCES guest.cpp crashes_test.cpp drop_ins_test.cpp processes_test.cpp
                           why_test.cpp ../crash/subjects.cpp)
  # It is the longest, so the others run beside it.
  set_tests_properties(arm_kernel_test PROPERTIES COST 1000)
endif()
