add_executable(annotation_costs costs.cpp)
target_link_libraries(annotation_costs PRIVATE unspool::unspool)
