if(TARGET unspool_tools)
  unspool_add_test(tools_test SOURCES saved_report_test.cpp text_test.cpp LIBRARIES unspool_tools
                   LABELS unit)
endif()
