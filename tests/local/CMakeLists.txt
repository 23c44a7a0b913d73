unspool_add_test(local_test SOURCES modules_test.cpp private_stack_test.cpp LABELS unit)
