include("${CMAKE_CURRENT_LIST_DIR}/unspool-targets.cmake")
