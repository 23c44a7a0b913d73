# Where /lib is a link to /usr/lib, CMake may come that way, and would take / for the prefix.
get_filename_component(unspool_real_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${unspool_real_folder}/unspool-targets.cmake")
include("${unspool_real_folder}/unspool-index.cmake")
unset(unspool_real_folder)
