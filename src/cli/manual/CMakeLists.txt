if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "No emulator: the manual page and the completions will not be made")
  return()
endif()

add_executable(unspool_manual_writer main.cpp completion.cpp man_page.cpp)
target_link_libraries(unspool_manual_writer PRIVATE unspool_commands unspool_api)
target_compile_options(unspool_manual_writer PRIVATE -O0)
unspool_sanitize(unspool_manual_writer)

set(files man/man1/unspool.1 bash-completion/completions/unspool zsh/site-functions/_unspool
    fish/vendor_completions.d/unspool.fish)
foreach(file IN LISTS files)
  get_filename_component(folder ${file} DIRECTORY)
  install(FILES ${UNSPOOL_STAGE}/share/${file} DESTINATION share/${folder})
endforeach()
list(TRANSFORM files PREPEND ${UNSPOOL_STAGE}/share/)
add_custom_command(OUTPUT ${files} COMMAND unspool_manual_writer ${UNSPOOL_STAGE}/share
                   DEPENDS unspool_manual_writer VERBATIM)
add_custom_target(unspool_manual ALL DEPENDS ${files})
add_dependencies(unspool_installed unspool_manual)
