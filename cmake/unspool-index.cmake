# unspool_add_index(<target> [EMBED])
#
# Writes an index of a program or shared library each time that it is linked: beside it, under its
# name plus ".gsym", or with EMBED into its .gsym section. Call it in the target's own folder.
function(unspool_add_index target)
  cmake_parse_arguments(PARSE_ARGV 1 arg EMBED "" "")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "unspool_add_index: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(FATAL_ERROR "unspool_add_index: ${target} is not a program or a shared library")
  endif()

  # A cross build's own command would not run here, but any machine's can index its files.
  if(TARGET unspool_cli AND NOT CMAKE_CROSSCOMPILING)
    set(command unspool_cli)
  else()
    if(NOT CMAKE_CROSSCOMPILING)
      set(installed "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin")
    endif()
    find_program(UNSPOOL_COMMAND unspool HINTS "${installed}" NO_CMAKE_FIND_ROOT_PATH NO_CMAKE_PATH)
    if(NOT UNSPOOL_COMMAND)
      message(FATAL_ERROR "unspool_add_index needs the unspool command: set UNSPOOL_COMMAND to its "
                          "path, or UNSPOOL_BUILD_CLI to ON if unspool is a subproject")
    endif()
    set(command "${UNSPOOL_COMMAND}")
  endif()

  # The build ID ties the index to its binary. A kind of ID that the project has chosen stays.
  string(REGEX REPLACE "CUTABLE|_LIBRARY" "" kind ${type})
  if(NOT CMAKE_${kind}_LINKER_FLAGS MATCHES "--build-id")
    target_link_options(${target} BEFORE PRIVATE LINKER:--build-id)
  endif()

  set(binary $<TARGET_FILE:${target}>)
  add_custom_command(TARGET ${target} POST_BUILD COMMAND "${command}" index ${binary} VERBATIM)
  if(arg_EMBED)
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND "${CMAKE_OBJCOPY}" -R .gsym --add-section .gsym=${binary}.gsym ${binary}
      COMMAND "${CMAKE_COMMAND}" -E rm ${binary}.gsym VERBATIM)
  else()
    set_property(TARGET ${target} APPEND PROPERTY ADDITIONAL_CLEAN_FILES ${binary}.gsym)
  endif()
endfunction()
