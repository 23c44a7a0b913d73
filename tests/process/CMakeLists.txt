unspool_add_test(process_test SOURCES modules_test.cpp sources_test.cpp LABELS unit)
unspool_add_test(thread_stack_test SOURCES thread_stack_test.cpp LABELS portable)
