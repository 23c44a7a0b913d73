# gcc ships libbacktrace among its own files.
execute_process(COMMAND gcc -print-file-name=libbacktrace.a OUTPUT_VARIABLE libbacktrace
                OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND gcc -print-file-name=include/backtrace.h OUTPUT_VARIABLE backtrace_header
                OUTPUT_STRIP_TRAILING_WHITESPACE)

add_executable(symbolize_bench in_process.cpp)
target_compile_options(symbolize_bench PRIVATE -g)
target_compile_definitions(symbolize_bench PRIVATE BACKTRACE_HEADER="${backtrace_header}")
target_link_libraries(symbolize_bench PRIVATE unspool ${libbacktrace})

add_executable(symbolize_addresses addresses.cpp)
target_link_libraries(symbolize_addresses PRIVATE unspool_engine)

add_executable(symbolize_growth growth.c)
target_link_libraries(symbolize_growth PRIVATE unspool ${CMAKE_DL_LIBS})
