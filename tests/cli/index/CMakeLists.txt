if(NOT CMAKE_CROSSCOMPILING)
  unspool_add_test(index_test SOURCES command_test.cpp llvm_test.cpp
                   LIBRARIES symbolize_samples NEEDS unspool_cli unspool_crash)
endif()
