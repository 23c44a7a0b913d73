unspool_shared_library(unspool_exceptions NAME unspool-exceptions FOLDER lib SOVERSION 0
                       EXPORTS exports.map RPATH "$ORIGIN" SOURCES throw_sites.cpp)
target_link_libraries(unspool_exceptions PUBLIC unspool PRIVATE ${CMAKE_DL_LIBS})
# A tail call spares each throw the unwinding of one more frame.
target_compile_options(unspool_exceptions PRIVATE -O2)

# A static program has no next definition to look up: the linker wraps the function instead.
add_library(unspool_exceptions_objects OBJECT throw_sites.cpp)
unspool_freestanding(unspool_exceptions_objects)
target_compile_definitions(unspool_exceptions_objects PRIVATE UNSPOOL_WRAP_THROW)
target_compile_options(unspool_exceptions_objects PRIVATE -O2)
unspool_static_library(unspool_exceptions_static NAME unspool-exceptions FOLDER lib
                       OBJECTS unspool_exceptions_objects EXPORTS unspool_* __wrap___cxa_throw)
target_link_libraries(unspool_exceptions_static INTERFACE unspool_static)
target_link_options(unspool_exceptions_static INTERFACE
                    LINKER:--wrap=__cxa_throw,--undefined=__wrap___cxa_throw)

unspool_pkg_config(unspool-exceptions LIBRARY unspool-exceptions FOLDER lib REQUIRES unspool
                   DESCRIPTION "Records where each C++ exception is thrown"
                   STATIC_FLAGS -Wl,--wrap=__cxa_throw)
