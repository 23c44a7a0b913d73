unspool_add_test(base_test SOURCES arena_test.cpp byte_reader_test.cpp writer_test.cpp
                 libc_stand_ins_test.cpp md5_test.cpp page_set_test.cpp real_text_test.cpp
                 LABELS unit concurrent)
