unspool_add_test(crash_parts_test SOURCES guard_test.cpp relay_test.cpp save_test.cpp LABELS unit)
if(CMAKE_CROSSCOMPILING)
  unspool_add_test(crash_test SOURCES subjects.cpp portable_test.cpp NEEDS unspool_crash
                   LABELS portable)
else()
  unspool_add_test(crash_test
                   SOURCES subjects.cpp portable_test.cpp causes_test.cpp threads_test.cpp
                           hardship_test.cpp chaining_test.cpp runtimes_test.cpp run_test.cpp
                           saved_test.cpp log_test.cpp source_lines_test.cpp exceptions_test.cpp
                   NEEDS unspool_cli unspool_crash unspool_exceptions)
  # The emulator has no seccomp.
  unspool_add_test(crash_filter_test SOURCES seccomp_filter_test.cpp)
  unspool_add_test(crash_unchanged_test
                   SOURCES subjects.cpp unchanged_test.cpp unchanged_real_test.cpp
                   NEEDS unspool unspool_cli unspool_crash)
  unspool_add_test(crash_lost_reports_test
                   SOURCES subjects.cpp lost_reports_test.cpp lost_to_signals_test.cpp output_test.cpp
                   NEEDS unspool unspool_cli unspool_crash)
endif()
