find_package(Boost CONFIG REQUIRED COMPONENTS context)
find_program(MUSL_GCC musl-gcc)

# add_even_links(<target> <name of the LinkSet> <compiler options>...)
function(add_even_links target set)
  add_library(${target} OBJECT even_chain.cpp)
  target_compile_options(${target} PRIVATE -DLINK_SET=${set} -fno-exceptions ${ARGN})
endfunction()

set(no_tables -fno-asynchronous-unwind-tables -fno-unwind-tables)
add_even_links(capture_even_links even_links -g1)
add_even_links(capture_even_frame_pointer_links even_frame_pointer_links -fno-omit-frame-pointer)
add_even_links(capture_realigned_links realigned_links -DREALIGNED)
add_even_links(capture_plugin_links plugin_links -g1)
add_even_links(capture_links_without_tables plugin_links ${no_tables})
add_even_links(capture_links_frame_pointers_only plugin_links ${no_tables} -fno-omit-frame-pointer)

add_library(capture_contest OBJECT contest.cpp)
target_compile_options(capture_contest PRIVATE -fno-exceptions -U_FORTIFY_SOURCE)

add_executable(capture_places places.cpp libraries.cpp thread_places.cpp fiber_places.cpp
               code_places.cpp generated_code_places.cpp)
target_link_libraries(capture_places PRIVATE capture_contest capture_links capture_even_links
                      capture_even_frame_pointer_links capture_realigned_links Boost::context)
add_dependencies(capture_places unspool)
if(UNSPOOL_ARCH STREQUAL x86_64)
  target_sources(capture_places PRIVATE generated_link.S ../many_links.S)
  set_source_files_properties(../many_links.S PROPERTIES COMPILE_DEFINITIONS
                              "LINK_SET=all_sizes_links;LINK_COUNT=40000;FRAME_SIZES=40000")
endif()

# add_plugin(<name> <object library> <style of build ID>)
function(add_plugin name links build_id)
  add_library(capture_${name} MODULE $<TARGET_OBJECTS:${links}>)
  target_link_options(capture_${name} PRIVATE LINKER:--build-id=${build_id})
  add_dependencies(capture_places capture_${name})
endfunction()

set(plugin_count 32)
foreach(number RANGE 1 ${plugin_count})
  string(SHA1 build_id "plugin ${number}")
  add_plugin(plugin_${number} capture_plugin_links 0x${build_id})
endforeach()
add_plugin(without_build_id capture_plugin_links none)
add_plugin(without_tables capture_links_without_tables sha1)
add_plugin(frame_pointers_only capture_links_frame_pointers_only sha1)

# The drop-ins linked again with a null reference to _dl_find_object, as before glibc 2.35.
foreach(name unwind execinfo)
  set(copy capture_old_glibc_${name})
  add_library(${copy} MODULE $<TARGET_OBJECTS:unspool_${name}>
              "$<FILTER:$<TARGET_PROPERTY:unspool_${name},SOURCES>,INCLUDE,\\.o$>")
  target_link_libraries(${copy} PRIVATE unspool_engine)
  target_link_options(${copy} PRIVATE $<TARGET_PROPERTY:unspool_${name},LINK_OPTIONS>
                      LINKER:--wrap=_dl_find_object)
  add_dependencies(${copy} unspool_${name})
  add_dependencies(capture_places ${copy})
endforeach()

target_compile_definitions(capture_places PRIVATE
  PLUGIN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}" PLUGIN_COUNT=${plugin_count}
  UNSPOOL_LIBRARY="$<TARGET_FILE:unspool>" UNSPOOL_LIBUNWIND="$<TARGET_FILE:unspool_unwind>"
  OLD_GLIBC_LIBUNWIND="$<TARGET_FILE:capture_old_glibc_unwind>"
  OLD_GLIBC_EXECINFO="$<TARGET_FILE:capture_old_glibc_execinfo>")

add_library(capture_archives_main OBJECT archives.cpp)
target_compile_options(capture_archives_main PRIVATE -fno-exceptions)
find_library(SYSTEM_LIBUNWIND_ARCHIVE libunwind.a REQUIRED)
add_custom_target(capture_archives)
# libunwind's references to these are weak, so a static link would leave them null.
set(pthread_functions once key_create setspecific mutex_init mutex_lock mutex_unlock)
list(TRANSFORM pthread_functions PREPEND -Wl,--undefined=pthread_ OUTPUT_VARIABLE keep_pthread)

# add_archives_program(<name> <compiler and its options>...)
function(add_archives_program name)
  set(objects $<TARGET_OBJECTS:capture_archives_main> $<TARGET_OBJECTS:capture_contest>
      $<TARGET_OBJECTS:capture_even_links>)
  # Our archive comes first, since libunwind's has a `backtrace` too.
  add_custom_command(OUTPUT capture_${name}
    COMMAND ${ARGN} -o capture_${name} -Wl,--eh-frame-hdr ${keep_pthread} ${objects}
            $<TARGET_FILE:unspool_execinfo_static> ${SYSTEM_LIBUNWIND_ARCHIVE}
            ${UNSPOOL_lzma_ARCHIVE}
    DEPENDS ${objects} unspool_execinfo_static COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(capture_${name}_program ALL DEPENDS capture_${name})
  add_dependencies(capture_${name}_program capture_archives_main capture_contest capture_even_links)
  add_dependencies(capture_archives capture_${name}_program)
endfunction()

add_archives_program(static_glibc ${CMAKE_C_COMPILER} -static)
if(MUSL_GCC AND NOT CMAKE_CROSSCOMPILING)
  add_archives_program(static_musl ${MUSL_GCC} -static)
  add_archives_program(dynamic_musl ${MUSL_GCC} -no-pie)
endif()

add_executable(capture_naming naming.cpp)
target_compile_definitions(capture_naming PRIVATE BENCH_PLUGIN="$<TARGET_FILE:capture_plugin_1>")
target_link_libraries(capture_naming PRIVATE capture_even_links unspool)
add_dependencies(capture_naming capture_plugin_1)
