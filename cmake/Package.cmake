# What lets other projects find an installed unspool, the Debian package and the tarball.

include(CMakePackageConfigHelpers)

install(DIRECTORY include/unspool DESTINATION include)
install(FILES LICENSE THIRD-PARTY.md DESTINATION share/doc/unspool)

# The libraries depend on nothing that has to be found, so their list is the whole package.
install(EXPORT unspool NAMESPACE unspool:: FILE unspool-targets.cmake DESTINATION lib/cmake/unspool)
write_basic_package_version_file(unspool-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/unspool-config.cmake cmake/unspool-index.cmake
              ${PROJECT_BINARY_DIR}/unspool-config-version.cmake DESTINATION lib/cmake/unspool)
include(cmake/unspool-index.cmake)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(FILES README.md DESTINATION share/doc/unspool)
install(DIRECTORY docs examples DESTINATION share/doc/unspool)

set(CPACK_GENERATOR DEB)
get_property(CPACK_UNSPOOL_CODEC_PACKAGES GLOBAL PROPERTY UNSPOOL_CODEC_PACKAGES)
set(CPACK_PACKAGE_CONTACT "The unspool authors" CACHE STRING "The Maintainer of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION "\
unspool walks stacks and names their frames, safely from signal handlers.
It explains crashes, live processes and core files, and has drop-in
replacements for libunwind, execinfo, libelf and addr2line.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdebuginfod1 | libdebuginfod1t64")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/triggers
    ${PROJECT_BINARY_DIR}/debian/shlibs)
file(WRITE ${PROJECT_BINARY_DIR}/debian/triggers "activate-noawait ldconfig\n")
# Only these: the drop-ins must not claim the sonames of Debian's own packages.
file(WRITE ${PROJECT_BINARY_DIR}/debian/shlibs
     "libunspool 0 unspool (>= ${PROJECT_VERSION})\n"
     "libunspool-elf 1 unspool (>= ${PROJECT_VERSION})\n"
     "libunspool-exceptions 0 unspool (>= ${PROJECT_VERSION})\n")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/PackageLayout.cmake)
include(CPack)
