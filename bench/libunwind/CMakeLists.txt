if(TARGET unspool_unwind_libraries)
  # Built against the system's libunwind; the loader's path decides which one it runs on.
  add_executable(libunwind_steps steps.cpp)
  target_compile_options(libunwind_steps PRIVATE -O2 -fomit-frame-pointer)
  target_link_libraries(libunwind_steps PRIVATE capture_links -lunwind)
  add_dependencies(libunwind_steps unspool_unwind_libraries)
endif()
