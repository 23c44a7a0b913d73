unspool_add_test(arch_test SOURCES private_stack_test.cpp LABELS unit)
