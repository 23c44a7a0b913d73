unspool_add_test(resolve_test SOURCES resolver_test.cpp LABELS unit)
