unspool_glob_sources(backtrace_sources .)
add_library(unspool_backtrace_objects OBJECT ${backtrace_sources})
unspool_freestanding(unspool_backtrace_objects)

unspool_shared_library(unspool_backtrace NAME backtrace FOLDER lib/unspool SOVERSION 0
                       EXPORTS exports.map SOURCES $<TARGET_OBJECTS:unspool_backtrace_objects>)
target_link_libraries(unspool_backtrace PRIVATE unspool_engine)
unspool_static_library(unspool_backtrace_static NAME backtrace FOLDER lib/unspool
                       OBJECTS unspool_backtrace_objects EXPORTS backtrace_* __glibcxx_backtrace_*)

# std::stacktrace asks for these functions from inside libstdc++exp.a, which has them too. They have
# to be wanted before the linker gets there.
set(serve_libstdcxx -Wl,--undefined=__glibcxx_backtrace_simple)
target_link_options(unspool_backtrace INTERFACE ${serve_libstdcxx})
target_link_options(unspool_backtrace_static INTERFACE ${serve_libstdcxx})
unspool_pkg_config(libbacktrace LIBRARY backtrace FOLDER lib/unspool FLAGS ${serve_libstdcxx}
                   DESCRIPTION "unspool's implementation of libbacktrace"
                   STATIC_FLAGS "-pthread -Wl,--eh-frame-hdr")
