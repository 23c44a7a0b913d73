# It has the whole handler, and stands in for that part of libunspool.so, so that a program that
# links that too has only one.
unspool_glob_sources(preload_sources . children sampling)
unspool_shared_library(unspool_crash NAME unspool-crash FOLDER lib/unspool EXPORTS exports.map
                       SOURCES ${preload_sources} ../../api/annotations.cpp ../../api/crash.cpp)
target_link_libraries(unspool_crash PRIVATE unspool_engine ${CMAKE_DL_LIBS})
# It starts before every other library. The engine's system calls go past our own `syscall`.
target_link_options(unspool_crash PRIVATE LINKER:-z,initfirst LINKER:--wrap=syscall
                    LINKER:--wrap=dl_iterate_phdr)
# sampling/plain_strings.cpp says why.
foreach(name memcpy memmove memset memcmp bcmp memchr strlen)
  target_link_options(unspool_crash PRIVATE LINKER:--wrap=${name})
endforeach()
# Tail calls keep the wrappers out of the program's stacks. The protector reads thread-local
# storage, which the crash may have destroyed.
target_compile_options(unspool_crash PRIVATE -O2 -foptimize-sibling-calls -fno-stack-protector)
