add_library(unwinder_samples MODULE samples.cpp contest.cpp)
target_compile_options(unwinder_samples PRIVATE -O2)
target_link_libraries(unwinder_samples PRIVATE unspool -lunwind-generic -lunwind rt)
