set(folder lib/unspool)

# add_unwind_library(<target> <file name> <soversion> <pkg-config name> <what that requires>
#                    <sources>...)
function(add_unwind_library target name soversion package requires)
  unspool_shared_library(${target} NAME ${name} FOLDER ${folder} SOVERSION ${soversion}
                         EXPORTS exports.map RPATH "$ORIGIN" SOURCES ${ARGN})
  target_link_libraries(${target} PRIVATE unspool_engine)
  target_compile_options(${target} PRIVATE -fno-plt)
  set(file ${UNSPOOL_STAGE}/${folder}/pkgconfig/lib${package}.pc)
  configure_file(package.pc.in ${file} @ONLY)
  install(FILES ${file} DESTINATION ${folder}/pkgconfig)
endfunction()

add_library(unspool_unwind_both_names OBJECT both_names.cpp)
add_library(unspool_unwind_modules OBJECT companions/module_target.cpp)
unspool_freestanding(unspool_unwind_both_names)
unspool_freestanding(unspool_unwind_modules)

unspool_glob_sources(sources .)
list(FILTER sources EXCLUDE REGEX both_names)
add_unwind_library(unspool_unwind unwind 8 unwind "" ${sources}
                   $<TARGET_OBJECTS:unspool_unwind_both_names>)
# Programs expect the _Unwind_ functions to come with libunwind, and one run time must serve all.
target_link_libraries(unspool_unwind PRIVATE ${CMAKE_DL_LIBS}
  -Wl,--push-state,--no-as-needed -l:libgcc_s.so.1 -Wl,--pop-state)
if(UNSPOOL_ARCH STREQUAL x86_64)
  target_link_options(unspool_unwind PRIVATE LINKER:--undefined=_Ux86_64_getcontext)
endif()

add_unwind_library(unspool_unwind_generic unwind-${UNSPOOL_ARCH} 8 unwind-generic libunwind
                   companions/generic.cpp $<TARGET_OBJECTS:unspool_unwind_both_names>)
target_link_libraries(unspool_unwind_generic PRIVATE unspool_unwind)
set(link ${UNSPOOL_STAGE}/${folder}/libunwind-generic.so)
file(CREATE_LINK libunwind-${UNSPOOL_ARCH}.so ${link} SYMBOLIC)
install(FILES ${link} DESTINATION ${folder})

foreach(kind ptrace coredump)
  add_unwind_library(unspool_unwind_${kind} unwind-${kind} 0 unwind-${kind}
                     "libunwind-generic libunwind"
                     companions/${kind}.cpp $<TARGET_OBJECTS:unspool_unwind_modules>)
  target_link_libraries(unspool_unwind_${kind} PRIVATE unspool_unwind
    -Wl,--push-state,--no-as-needed unspool_unwind_generic -Wl,--pop-state)
endforeach()

add_custom_target(unspool_unwind_libraries
                  DEPENDS unspool_unwind_ptrace unspool_unwind_coredump)
