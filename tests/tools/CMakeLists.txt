if(TARGET unspool_tools)
  unspool_add_test(tools_test SOURCES saved_report_test.cpp text_test.cpp LIBRARIES unspool_tools
                   LABELS unit)
endif()
if(TARGET unspool_tools AND NOT CMAKE_CROSSCOMPILING)
  unspool_add_test(log_forms_test SOURCES log_forms_test.cpp NEEDS unspool_cli)
endif()
