unspool_glob_sources(api_sources .)
add_library(unspool_api OBJECT ${api_sources})
unspool_freestanding(unspool_api)
target_compile_definitions(unspool_api PRIVATE UNSPOOL_VERSION_TEXT="${PROJECT_VERSION}")

unspool_shared_library(unspool NAME unspool FOLDER lib SOVERSION 0 EXPORTS exports.map
                       SOURCES $<TARGET_OBJECTS:unspool_api>)
target_link_libraries(unspool PRIVATE unspool_engine)
unspool_static_library(unspool_static NAME unspool FOLDER lib OBJECTS unspool_api EXPORTS unspool_*)
unspool_pkg_config(unspool LIBRARY unspool FOLDER lib DESCRIPTION ${PROJECT_DESCRIPTION}
                   STATIC_FLAGS "-pthread -Wl,--eh-frame-hdr")

unspool_add_subfolders()
