unspool_add_test(arch_test SOURCES architecture_test.cpp private_stack_test.cpp LABELS unit)
