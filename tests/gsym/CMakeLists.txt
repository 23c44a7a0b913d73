if(TARGET unspool_tools)
  unspool_add_test(gsym_test SOURCES index_test.cpp LIBRARIES unspool_tools LABELS unit)
endif()
