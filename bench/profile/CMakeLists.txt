add_executable(profile_shapes shapes.c)
target_compile_options(profile_shapes PRIVATE -g -fomit-frame-pointer -fno-optimize-sibling-calls)
add_dependencies(profile_shapes unspool_cli unspool_crash)
