unspool_add_test(elf_test SOURCES image_test.cpp relocation_reader_test.cpp sparse_section_test.cpp
                 LABELS unit)
