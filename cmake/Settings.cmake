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
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  # It warns of [[maybe_unused]] on a member.
  add_compile_options(-Wno-attributes)
endif()

# One library without the marks of branch protection turns the guarded control stack (GCS) off for
# its whole process. All our code suits it, also what an older compiler has made of the codecs.
set(UNSPOOL_MARKS)
if(UNSPOOL_ARCH STREQUAL aarch64)
  if(NOT CMAKE_CXX_FLAGS MATCHES -mbranch-protection)
    add_compile_options(-mbranch-protection=standard)
  endif()
  include(CheckLinkerFlag)
  set(mark_gcs -Wl,-z,gcs=always,-z,gcs-report=none)
  check_linker_flag(C "-Wl,--fatal-warnings;${mark_gcs}" UNSPOOL_LINKER_KNOWS_GCS)
  if(UNSPOOL_LINKER_KNOWS_GCS)
    set(UNSPOOL_MARKS ${mark_gcs})
  else()
    message(STATUS "unspool will not be marked for GCS: that takes binutils 2.44 or lld 19")
  endif()
endif()

# The build tree has the layout of an installed prefix, so that the same relative run paths work
# in both and the tests exercise what users get.
set(UNSPOOL_STAGE ${PROJECT_BINARY_DIR}/stage)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
