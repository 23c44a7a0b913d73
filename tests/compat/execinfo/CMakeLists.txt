unspool_add_test(execinfo_test SOURCES execinfo_test.cpp NEEDS unspool_execinfo LABELS portable)
