unspool_add_test(process_test SOURCES modules_test.cpp sources_test.cpp LABELS unit)
