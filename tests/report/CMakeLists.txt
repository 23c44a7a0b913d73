unspool_add_test(report_test SOURCES abridged_names_test.cpp print_test.cpp short_names_test.cpp waits_test.cpp
                 LABELS unit)
