unspool_add_test(elf_test SOURCES relocation_reader_test.cpp LABELS unit)
