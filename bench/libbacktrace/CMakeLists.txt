if(TARGET unspool_backtrace)
  # One source on both libraries. gcc has its own among its files.
  execute_process(COMMAND gcc -print-file-name=libbacktrace.a OUTPUT_VARIABLE theirs
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(ours unspool_backtrace_static)
  foreach(side theirs ours)
    add_executable(libbacktrace_${side} traces.cpp)
    target_include_directories(libbacktrace_${side} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_compile_options(libbacktrace_${side} PRIVATE -O2 -g -fomit-frame-pointer)
    target_link_libraries(libbacktrace_${side} PRIVATE ${${side}})
  endforeach()
endif()
