# The decompressors and demanglers, as static archives: each library of ours gets its own hidden
# copy, since libdeflate's allocator hook is global and a signal handler cannot load a library.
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

add_library(unspool_codecs INTERFACE)
add_library(unspool_safe_codecs INTERFACE)
foreach(codec deflate zstd lzma iberty)
  find_library(UNSPOOL_${codec}_ARCHIVE lib${codec}.a REQUIRED)
  mark_as_advanced(UNSPOOL_${codec}_ARCHIVE)
  set(original ${UNSPOOL_${codec}_ARCHIVE})
  target_link_libraries(unspool_codecs INTERFACE ${original})

  set(copy ${CMAKE_CURRENT_BINARY_DIR}/libsafe_${codec}.a)
  execute_process(COMMAND ${CMAKE_OBJCOPY} -D ${renames} ${original} ${copy}.new
                  COMMAND_ERROR_IS_FATAL ANY)
  file(COPY_FILE ${copy}.new ${copy} ONLY_IF_DIFFERENT)
  file(REMOVE ${copy}.new)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  add_library(unspool_safe_${codec} STATIC IMPORTED GLOBAL)
  set_target_properties(unspool_safe_${codec} PROPERTIES IMPORTED_LOCATION ${copy}
                        INTERFACE_LINK_LIBRARIES $<LINK_ONLY:unspool_engine>)
  target_link_libraries(unspool_safe_codecs INTERFACE unspool_safe_${codec})
  list(APPEND UNSPOOL_SAFE_ARCHIVES ${copy})
endforeach()
