if(NOT CMAKE_CROSSCOMPILING AND NOT UNSPOOL_SANITIZE)
  unspool_add_test(examples_test SOURCES examples_test.cpp NEEDS unspool_installed)
endif()
