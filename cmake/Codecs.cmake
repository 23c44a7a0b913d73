# The decompressors and demanglers, as static archives: each library of ours gets its own hidden
# copy, since libdeflate's allocator hook is global and a signal handler cannot load a library.
# Each is optional, and UNSPOOL_HAS_<NAME> tells the code whether it is there.
#
# unspool_codecs has them as they are. In unspool_safe_codecs, their calls to functions that are
# not signal-safe, or that musl lacks, go to src/base/libc_stand_ins.hpp instead.

if(NOT CMAKE_OBJCOPY)
  message(FATAL_ERROR "unspool needs objcopy, from binutils")
endif()

set(renames)
foreach(name malloc calloc realloc free sprintf snprintf open read close)
  list(APPEND renames --redefine-sym ${name}=unspool_own_${name})
endforeach()
foreach(name sprintf snprintf memcpy memmove memset)
  list(APPEND renames --redefine-sym __${name}_chk=unspool_own_${name}_chk)
endforeach()
foreach(name begin end)
  list(APPEND renames --redefine-sym ZSTD_trace_decompress_${name}=unspool_own_trace_${name})
endforeach()
# src/symbolize/names/character_classes.cpp says why.
list(APPEND renames --redefine-sym _sch_istable=unspool_own_character_classes
     --localize-symbol unspool_own_character_classes)

add_library(unspool_codec_headers INTERFACE)
add_library(unspool_codecs INTERFACE)
add_library(unspool_safe_codecs INTERFACE)
target_link_libraries(unspool_codecs INTERFACE unspool_codec_headers)
target_link_libraries(unspool_safe_codecs INTERFACE unspool_codec_headers)
set(UNSPOOL_SAFE_ARCHIVES)

function(unspool_use_codec codec archive headers)
  target_include_directories(unspool_codec_headers SYSTEM INTERFACE ${headers})
  target_link_libraries(unspool_codecs INTERFACE ${archive})

  set(copy ${CMAKE_CURRENT_BINARY_DIR}/libsafe_${codec}.a)
  execute_process(COMMAND ${CMAKE_OBJCOPY} -D ${renames} ${archive} ${copy}.new
                  COMMAND_ERROR_IS_FATAL ANY)
  file(COPY_FILE ${copy}.new ${copy} ONLY_IF_DIFFERENT)
  file(REMOVE ${copy}.new)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${archive})
  add_library(unspool_safe_${codec} STATIC IMPORTED GLOBAL)
  set_target_properties(unspool_safe_${codec} PROPERTIES IMPORTED_LOCATION ${copy}
                        INTERFACE_LINK_LIBRARIES $<LINK_ONLY:unspool_engine>)
  target_link_libraries(unspool_safe_codecs INTERFACE unspool_safe_${codec})
  set(UNSPOOL_SAFE_ARCHIVES ${UNSPOOL_SAFE_ARCHIVES} ${copy} PARENT_SCOPE)
endfunction()

# unspool_codec(<name for -l> <a header of it> <Debian's package> <what it does>)
function(unspool_codec codec header package purpose)
  string(TOUPPER ${codec} name)
  set(UNSPOOL_WITH_${name} AUTO CACHE STRING "Use lib${codec}.a to ${purpose}: AUTO, ON or OFF")
  string(TOUPPER "${UNSPOOL_WITH_${name}}" wanted)
  set(is_used 0)
  if(wanted)
    find_library(UNSPOOL_${codec}_ARCHIVE lib${codec}.a)
    find_path(UNSPOOL_${codec}_HEADERS ${header})
    mark_as_advanced(UNSPOOL_${codec}_ARCHIVE UNSPOOL_${codec}_HEADERS)
  endif()
  set(missing "lib${codec}.a or ${header} was not found (Debian has them in ${package})")
  if(NOT wanted)
    message(STATUS "unspool will not ${purpose}: UNSPOOL_WITH_${name} is off")
  elseif(UNSPOOL_${codec}_ARCHIVE AND UNSPOOL_${codec}_HEADERS)
    message(STATUS "unspool will ${purpose}, with ${UNSPOOL_${codec}_ARCHIVE}")
    unspool_use_codec(${codec} ${UNSPOOL_${codec}_ARCHIVE} ${UNSPOOL_${codec}_HEADERS})
    set(UNSPOOL_SAFE_ARCHIVES ${UNSPOOL_SAFE_ARCHIVES} PARENT_SCOPE)
    set_property(GLOBAL APPEND PROPERTY UNSPOOL_CODEC_PACKAGES ${package})
    set(is_used 1)
  elseif(wanted STREQUAL "AUTO")
    message(NOTICE "unspool will not ${purpose}: ${missing}")
  else()
    message(FATAL_ERROR "UNSPOOL_WITH_${name} is on, but ${missing}")
  endif()
  target_compile_definitions(unspool_codec_headers INTERFACE UNSPOOL_HAS_${name}=${is_used})
endfunction()

unspool_codec(deflate libdeflate.h libdeflate-dev "read debug information compressed with zlib")
unspool_codec(z zlib.h zlib1g-dev "expand only what a crash report needs of a zlib section")
unspool_codec(zstd zstd.h libzstd-dev "read debug information and cores compressed with zstd")
unspool_codec(lzma lzma.h liblzma-dev "read MiniDebugInfo")
unspool_codec(iberty libiberty/demangle.h libiberty-dev "demangle C++ and Rust names")
