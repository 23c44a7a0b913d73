unspool_shared_library(unspool_execinfo NAME execinfo FOLDER lib/unspool SOVERSION 1
                       EXPORTS exports.map SOURCES execinfo.cpp)
target_link_libraries(unspool_execinfo PRIVATE unspool_engine)
