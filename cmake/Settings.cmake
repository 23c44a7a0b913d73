# Language levels, warnings and the layout of the build tree.

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux"
   OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "unspool supports Linux on x86-64 and AArch64")
endif()
set(UNSPOOL_ARCH ${CMAKE_SYSTEM_PROCESSOR})

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Whatever a parent project prefers: our files reuse one another's private names.
set(CMAKE_UNITY_BUILD OFF)

add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  $<$<BOOL:${UNSPOOL_WERROR}>:-Werror>)

# The build tree has the layout of an installed prefix, so that the same relative run paths work
# in both and the tests exercise what users get.
set(UNSPOOL_STAGE ${PROJECT_BINARY_DIR}/stage)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
