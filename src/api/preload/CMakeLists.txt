# The handler itself stays in libunspool.so, so that a program that links that too has only one.
unspool_shared_library(unspool_crash NAME unspool-crash FOLDER lib/unspool EXPORTS exports.map
                       RPATH "$ORIGIN/.." SOURCES relay.cpp signal_functions.cpp threads.cpp)
target_link_libraries(unspool_crash PRIVATE unspool unspool_engine ${CMAKE_DL_LIBS})
# Tail calls keep the wrappers out of the program's stacks.
target_compile_options(unspool_crash PRIVATE -O2)
