unspool_add_test(libunwind_test SOURCES in_process_test.cpp NEEDS unspool_unwind_libraries
                 LABELS portable)
unspool_add_test(libunwind_system_test SOURCES system_test.cpp
                 NEEDS unspool_unwind_libraries unspool_crash)
target_compile_definitions(libunwind_system_test PRIVATE UNSPOOL_ARCH="${UNSPOOL_ARCH}")
