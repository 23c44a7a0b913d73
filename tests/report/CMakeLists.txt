unspool_add_test(report_test SOURCES print_test.cpp short_names_test.cpp LABELS unit)
if(TARGET unspool_commands)
  unspool_add_test(saved_report_test SOURCES saved_report_test.cpp
                   LIBRARIES unspool_commands unspool_api LABELS unit)
endif()
