add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O2> -fomit-frame-pointer)
add_compile_definitions(UNSPOOL_EXECINFO="$<TARGET_FILE:unspool_execinfo>")
link_libraries(${CMAKE_DL_LIBS})

add_library(capture_links OBJECT chain.cpp)
target_compile_definitions(capture_links PRIVATE LINK_SET=plain_links)
add_library(capture_frame_pointer_links OBJECT chain.cpp)
target_compile_definitions(capture_frame_pointer_links PRIVATE LINK_SET=frame_pointer_links)
target_compile_options(capture_frame_pointer_links PRIVATE -fno-omit-frame-pointer)
add_library(capture_plugin MODULE $<TARGET_OBJECTS:capture_links>)

add_library(capture_many_links OBJECT many_links.S)
target_compile_definitions(capture_many_links PRIVATE
                           LINK_SET=many_links LINK_COUNT=300000 FRAME_SIZES=61)

add_executable(capture_shapes shapes.cpp)
target_compile_definitions(capture_shapes PRIVATE BENCH_PLUGIN="$<TARGET_FILE:capture_plugin>")
target_link_libraries(capture_shapes PRIVATE capture_links capture_frame_pointer_links
                      capture_many_links)
add_dependencies(capture_shapes capture_plugin unspool_execinfo)

add_executable(capture_situations situations.cpp)
target_link_libraries(capture_situations PRIVATE capture_links)

add_library(capture_malloc_tracer MODULE malloc_tracer.cpp)

add_subdirectory(places)

# All that `run` needs.
add_custom_target(capture_benchmarks)
add_dependencies(capture_benchmarks capture_shapes capture_situations capture_malloc_tracer
                 capture_places capture_archives capture_naming)
