unspool_add_test(api_test SOURCES stacktrace_test.cpp LIBRARIES unspool_api LABELS unit concurrent)
set_source_files_properties(stacktrace_test.cpp PROPERTIES COMPILE_OPTIONS -g1
                            SKIP_PRECOMPILE_HEADERS ON)
unspool_add_test(api_programs_test SOURCES sanitizers_test.cpp sized_struct_test.cpp LIBRARIES unspool)
unspool_add_test(unwinder_test SOURCES unwinder_test.cpp LIBRARIES unspool LABELS portable)
unspool_add_test(imports_test SOURCES imports_test.cpp LABELS portable
                 NEEDS unspool unspool_crash unspool_execinfo unspool_backtrace
                       unspool_unwind_libraries)
