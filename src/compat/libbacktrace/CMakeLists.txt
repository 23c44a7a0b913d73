unspool_glob_sources(backtrace_sources .)
add_library(unspool_backtrace_objects OBJECT ${backtrace_sources})
unspool_freestanding(unspool_backtrace_objects)

unspool_shared_library(unspool_backtrace NAME backtrace FOLDER lib/unspool SOVERSION 0
                       EXPORTS exports.map SOURCES $<TARGET_OBJECTS:unspool_backtrace_objects>)
target_link_libraries(unspool_backtrace PRIVATE unspool_engine)
unspool_static_library(unspool_backtrace_static NAME backtrace FOLDER lib/unspool
                       OBJECTS unspool_backtrace_objects EXPORTS backtrace_* __glibcxx_backtrace_*)

# std::stacktrace asks for these functions from inside libstdc++exp.a, which has them too. So the
# linker must take ours though nothing has asked for them yet, from the archive or the library.
set(take_archive -Wl,--undefined=__glibcxx_backtrace_simple)
set(take_library -Wl,--push-state,--no-as-needed)
target_link_options(unspool_backtrace_static INTERFACE ${take_archive})
target_link_options(unspool_backtrace INTERFACE
  "${take_library},$<TARGET_FILE:$<TARGET_NAME:unspool_backtrace>>,--pop-state")
unspool_pkg_config(libbacktrace LIBRARY backtrace FOLDER lib/unspool
                   FLAGS "${take_archive} ${take_library}" LATER_FLAGS -Wl,--pop-state
                   DESCRIPTION "unspool's implementation of libbacktrace"
                   STATIC_FLAGS "-pthread -Wl,--eh-frame-hdr")
