add_library(unspool_execinfo_objects OBJECT execinfo.cpp)
unspool_freestanding(unspool_execinfo_objects)

unspool_shared_library(unspool_execinfo NAME execinfo FOLDER lib/unspool SOVERSION 1
                       EXPORTS exports.map SOURCES $<TARGET_OBJECTS:unspool_execinfo_objects>)
target_link_libraries(unspool_execinfo PRIVATE unspool_engine)
unspool_static_library(unspool_execinfo_static NAME execinfo FOLDER lib/unspool
                       OBJECTS unspool_execinfo_objects EXPORTS backtrace* __backtrace*)
unspool_pkg_config(libexecinfo LIBRARY execinfo FOLDER lib/unspool
                   DESCRIPTION "unspool's implementation of execinfo.h"
                   STATIC_FLAGS "-pthread -Wl,--eh-frame-hdr")
