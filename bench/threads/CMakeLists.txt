find_package(Threads REQUIRED)

add_executable(thread_costs costs.cpp)
target_link_libraries(thread_costs PRIVATE Threads::Threads)
add_dependencies(thread_costs unspool_cli unspool_crash)
