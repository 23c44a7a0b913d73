# Optimized and without frame pointers, unlike the tests themselves.
set_source_files_properties(call_tree.cpp programs/frame_kinds.c PROPERTIES
                            COMPILE_OPTIONS "-O2;-fomit-frame-pointer" SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(programs/links.c PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS
                            "-O2;-fno-asynchronous-unwind-tables;-fno-unwind-tables")

unspool_add_test(cfi_test SOURCES cfi_test.cpp expression_test.cpp walker_test.cpp
                 registration_index_test.cpp LABELS unit)
unspool_add_test(walk_test SOURCES rule_cache_test.cpp memo_test.cpp call_tree.cpp programs/links.c
                 LABELS unit concurrent)
unspool_add_test(counts_test SOURCES counts_test.cpp LABELS portable)
unspool_add_test(unwind_programs_test SOURCES programs_test.cpp NEEDS unspool LABELS portable)
unspool_add_test(unwind_routes_test NEEDS unspool unspool_execinfo unspool_unwind LABELS portable
                 SOURCES warm_walks_test.cpp registered_stacks_test.cpp damaged_stacks_test.cpp
                         replaced_code_test.cpp planted_addresses_test.cpp)

if(UNSPOOL_ARCH STREQUAL "x86_64")
  add_library(frame_kinds OBJECT programs/frame_kinds.c)
  unspool_add_test(single_step_test SOURCES single_step_test.cpp LIBRARIES frame_kinds)
  target_link_options(single_step_test PRIVATE LINKER:-z,lazy)
endif()

if(NOT CMAKE_CROSSCOMPILING AND UNSPOOL_ARCH STREQUAL "x86_64")
  unspool_add_test(code_analysis_test SOURCES code_analysis_test.cpp guess_oracle.cpp
                   NEEDS unspool unspool_static)
endif()
