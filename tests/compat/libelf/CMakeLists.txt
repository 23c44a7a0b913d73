if(NOT TARGET unspool_elf_objects)
  return()
endif()

unspool_add_test(libelf_test
  SOURCES sample.cpp syminfo_test.cpp records_test.cpp reading_test.cpp update_test.cpp
  LIBRARIES unspool_elf_objects LABELS unit concurrent)
unspool_add_test(libelf_clients_test SOURCES sample.cpp clients_test.cpp
                 LIBRARIES unspool_elf_objects NEEDS unspool_elf)
