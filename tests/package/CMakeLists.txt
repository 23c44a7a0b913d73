unspool_add_test(static_test SOURCES static_test.cpp LABELS portable
                 NEEDS unspool_static unspool_exceptions_static unspool_execinfo_static)

if(CMAKE_CROSSCOMPILING)
  set(UNSPOOL_HOST_COMMAND ${PROJECT_SOURCE_DIR}/build/default/stage/bin/unspool CACHE FILEPATH
      "An unspool command for the build machine, which the tests have read the target's reports")
  unspool_add_test(foreign_report_test SOURCES foreign_report_test.cpp NEEDS unspool
                   LABELS portable)
  set_source_files_properties(foreign_report_test.cpp PROPERTIES COMPILE_DEFINITIONS
                              UNSPOOL_HOST_COMMAND="${UNSPOOL_HOST_COMMAND}")
elseif(TARGET unspool_cli AND NOT UNSPOOL_SANITIZE)
  unspool_add_test(package_test NEEDS unspool_installed
    SOURCES consumers_test.cpp musl_test.cpp command_line_test.cpp symbols_test.cpp)
  set_source_files_properties(consumers_test.cpp command_line_test.cpp PROPERTIES
    COMPILE_DEFINITIONS
    "UNSPOOL_BUILD_DIR=\"${PROJECT_BINARY_DIR}\";UNSPOOL_VERSION=\"${PROJECT_VERSION}\"")
endif()
