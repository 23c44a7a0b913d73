unspool_add_test(libbacktrace_test SOURCES libbacktrace_test.cpp LABELS portable
                 NEEDS unspool_backtrace unspool_backtrace_static)
if(NOT CMAKE_CROSSCOMPILING)
  unspool_add_test(libbacktrace_clients_test SOURCES clients_test.cpp
                   NEEDS unspool_backtrace unspool_backtrace_static)
endif()
