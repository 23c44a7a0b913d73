find_package(Threads REQUIRED)

add_executable(inspect_bench_target target.cpp)
target_compile_options(inspect_bench_target PRIVATE -O2 -g)
target_link_libraries(inspect_bench_target PRIVATE Threads::Threads)
add_dependencies(inspect_bench_target unspool_cli)

add_library(inspect_bench_library MODULE target.cpp)
set_target_properties(inspect_bench_library PROPERTIES CXX_VISIBILITY_PRESET default)
