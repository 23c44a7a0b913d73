# Helpers that give every library of the project the same compile and link rules.

# Lists the sources of the given folders, relative to the current one.
function(unspool_glob_sources out)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Builds a target with the sanitizers of this configuration, if it has any.
function(unspool_sanitize target)
  if(UNSPOOL_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${UNSPOOL_SANITIZE}
                           -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=${UNSPOOL_SANITIZE})
  endif()
endfunction()

# Compiles a target as C++ that needs no C++ run time and exports only what it marks.
function(unspool_freestanding target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
                             ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${target} PRIVATE _GLIBCXX_NO_ASSERTIONS)
  target_compile_options(${target} PRIVATE
    -fasynchronous-unwind-tables -ffunction-sections -fdata-sections -U_FORTIFY_SOURCE
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>")
  set_target_properties(${target} PROPERTIES
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  unspool_sanitize(${target})
endfunction()

# unspool_shared_library(<target> NAME <file name without lib and .so> FOLDER <under the prefix>
#                        EXPORTS <version script> [SOVERSION <n>] [RPATH <path>] SOURCES ...)
function(unspool_shared_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;FOLDER;EXPORTS;SOVERSION;RPATH" "SOURCES")
  add_library(${target} SHARED ${arg_SOURCES})
  unspool_freestanding(${target})
  get_filename_component(exports ${arg_EXPORTS} ABSOLUTE)
  # Binding at load time keeps the lazy resolver, and its large frame, out of signal handlers.
  target_link_options(${target} PRIVATE
    LINKER:-z,now LINKER:-z,nodelete LINKER:-z,noexecstack LINKER:--gc-sections LINKER:--build-id
    LINKER:--version-script=${exports})
  if(NOT UNSPOOL_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  endif()
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${arg_NAME} LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${UNSPOOL_STAGE}/${arg_FOLDER}
    INSTALL_RPATH "${arg_RPATH}" BUILD_WITH_INSTALL_RPATH ON)
  if(DEFINED arg_SOVERSION)
    set_target_properties(${target} PROPERTIES SOVERSION ${arg_SOVERSION})
  endif()
  install(TARGETS ${target} EXPORT unspool-${target} LIBRARY DESTINATION ${arg_FOLDER})
endfunction()

# Adds every subfolder that has a CMakeLists.txt.
function(unspool_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
