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
  # These checks call the C++ library, or parts of glibc that musl lacks. Distributions turn them on
  # with -Wp, which only another -Wp overrides.
  target_compile_definitions(${target} PRIVATE _GLIBCXX_NO_ASSERTIONS)
  target_compile_options(${target} PRIVATE -Wp,-U_GLIBCXX_ASSERTIONS -Wp,-U_FORTIFY_SOURCE)
  target_compile_options(${target} PRIVATE
    -fasynchronous-unwind-tables -ffunction-sections -fdata-sections
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>"
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
  # Storing pc and sp as one vector would make each step of a walk wait for the slower of the two.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-tree-slp-vectorize>)
  set_target_properties(${target} PROPERTIES
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(NOT UNSPOOL_SANITIZE)
    # A parent project's instruments would call into their run time from signal handlers.
    target_compile_options(${target} PRIVATE -fno-sanitize=all -fno-lto)
  endif()
  # Unoptimized, the code would overrun its documented use of stack, and string_view would refer to
  # libstdc++ for checks that cannot fail.
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Release,RelWithDebInfo>>:-O2>)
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
    LINKER:--version-script=${exports} ${UNSPOOL_MARKS})
  if(NOT UNSPOOL_SANITIZE)
    # An abstract class's table names this function of the C++ library, and never calls it.
    target_link_options(${target} PRIVATE LINKER:-z,defs LINKER:--defsym=__cxa_pure_virtual=0)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  endif()
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${arg_NAME} LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${UNSPOOL_STAGE}/${arg_FOLDER}
    INSTALL_RPATH "${arg_RPATH}" BUILD_WITH_INSTALL_RPATH ON)
  if(DEFINED arg_SOVERSION)
    set_target_properties(${target} PROPERTIES SOVERSION ${arg_SOVERSION})
  endif()
  unspool_install(${target} ${arg_FOLDER})
endfunction()

# unspool_static_library(<target> NAME <file name without lib and .a> FOLDER <under the prefix>
#                        OBJECTS <object library> EXPORTS <symbol patterns>...)
# The archive is one object with all that it needs of the engine and the codecs. Every other symbol
# is local, so that none can clash with the program's own.
function(unspool_static_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;FOLDER;OBJECTS" "EXPORTS")
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}.o)
  list(TRANSFORM arg_EXPORTS PREPEND --keep-global-symbol=)
  if(CMAKE_CXX_COMPILER_TARGET)
    set(machine --target=${CMAKE_CXX_COMPILER_TARGET})
  endif()
  # Groups are dissolved, or the final link could drop our copy of an inline function.
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_CXX_COMPILER} ${machine} -r -nostdlib -o ${object}
            -Wl,--force-group-allocation,--build-id=none ${UNSPOOL_MARKS}
            -Wl,--wrap=__cxa_pure_virtual,--undefined=__wrap___cxa_pure_virtual
            $<TARGET_OBJECTS:${arg_OBJECTS}>
            -Wl,--start-group $<TARGET_FILE:unspool_engine> ${UNSPOOL_SAFE_ARCHIVES} -Wl,--end-group
    COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-hidden ${arg_EXPORTS} ${object}
    DEPENDS ${arg_OBJECTS} $<TARGET_OBJECTS:${arg_OBJECTS}> unspool_engine ${UNSPOOL_SAFE_ARCHIVES}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${target} STATIC ${object})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${arg_NAME} LINKER_LANGUAGE C
                        ARCHIVE_OUTPUT_DIRECTORY ${UNSPOOL_STAGE}/${arg_FOLDER})
  # gcc leaves the index out of static programs, which would then have to read their own file.
  target_link_options(${target} INTERFACE LINKER:--eh-frame-hdr)
  # Not Threads::Threads, which is decided by the C library of the build and not of the program.
  target_link_libraries(${target} INTERFACE -pthread)
  unspool_install(${target} ${arg_FOLDER})
endfunction()

# The folder, under the prefix, that users of the current folder's libraries include from.
function(unspool_public_headers out)
  if(CMAKE_CURRENT_SOURCE_DIR MATCHES "/src/compat/([^/]+)$")
    # Links to one drop-in's headers, so that using it hides no other header of the system's.
    set(${out} include/unspool/compat/only/${CMAKE_MATCH_1} PARENT_SCOPE)
  else()
    set(${out} include PARENT_SCOPE)
  endif()
endfunction()

# Installs a library, and names it for other projects: unspool_elf becomes unspool::elf.
function(unspool_install target folder)
  string(REGEX REPLACE "^unspool_" "" name ${target})
  add_library(unspool::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  unspool_public_headers(headers)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${headers}>
                             $<INSTALL_INTERFACE:${headers}>)
  if(headers STREQUAL include)
    # A project that has not enabled C++ could not meet this.
    target_compile_features(${target} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>)
  endif()
  install(TARGETS ${target} EXPORT unspool DESTINATION ${folder})
  add_dependencies(unspool_installed ${target})
endfunction()

# unspool_pkg_config(<name> LIBRARY <name for -l> FOLDER <the library's> DESCRIPTION <text>
#                    [REQUIRES <names>] [FLAGS <for the linker>] [LATER_FLAGS <after the library>]
#                    [STATIC_FLAGS <text>])
function(unspool_pkg_config name)
  cmake_parse_arguments(PARSE_ARGV 1 arg ""
                        "LIBRARY;FOLDER;DESCRIPTION;REQUIRES;FLAGS;LATER_FLAGS;STATIC_FLAGS" "")
  unspool_public_headers(headers)
  string(REGEX REPLACE "[^/]+" ".." up ${arg_FOLDER}/pkgconfig)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/package.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${arg_FOLDER}/pkgconfig)
endfunction()

# Adds every subfolder that has a CMakeLists.txt.
function(unspool_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
