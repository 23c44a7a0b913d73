unspool_add_test(dwarf_test SOURCES line_program_test.cpp location_test.cpp range_lists_test.cpp
                 LABELS unit)
