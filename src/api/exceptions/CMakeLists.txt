unspool_shared_library(unspool_exceptions NAME unspool-exceptions FOLDER lib SOVERSION 0
                       EXPORTS exports.map RPATH "$ORIGIN" SOURCES throw_sites.cpp)
add_library(unspool::exceptions ALIAS unspool_exceptions)
set_target_properties(unspool_exceptions PROPERTIES EXPORT_NAME exceptions)
target_link_libraries(unspool_exceptions PUBLIC unspool PRIVATE ${CMAKE_DL_LIBS})
# A tail call spares each throw the unwinding of one more frame.
target_compile_options(unspool_exceptions PRIVATE -O2)
