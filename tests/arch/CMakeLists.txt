unspool_add_test(arch_test SOURCES architecture_test.cpp private_stack_test.cpp wild_pointer_test.cpp
                 LABELS unit)
if(UNSPOOL_ARCH STREQUAL aarch64)
  unspool_add_test(marks_test SOURCES marks_test.cpp NEEDS unspool_installed LABELS portable)
  if(UNSPOOL_LINKER_KNOWS_GCS)
    set_source_files_properties(marks_test.cpp PROPERTIES COMPILE_DEFINITIONS UNSPOOL_LINKER_KNOWS_GCS)
  endif()
endif()
