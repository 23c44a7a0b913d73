add_executable(throw_plain throw.cpp)
add_executable(throw_traced throw.cpp)
target_link_libraries(throw_traced PRIVATE unspool::exceptions)
target_compile_definitions(throw_traced PRIVATE TRACED)
