unspool_add_test(addr2line_test SOURCES addr2line_test.cpp debuginfod_test.cpp
                 LIBRARIES symbolize_samples NEEDS unspool_cli)
unspool_add_test(objects_test SOURCES objects_test.cpp old_split_test.cpp
                 LIBRARIES symbolize_samples unspool NEEDS unspool unspool_cli)
