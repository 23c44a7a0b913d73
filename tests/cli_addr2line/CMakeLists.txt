unspool_add_test(addr2line_test SOURCES addr2line_test.cpp debuginfod_test.cpp
                 LIBRARIES symbolize_samples NEEDS unspool_cli)
