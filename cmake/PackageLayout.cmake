# Run by CPack on the installed files: adds the notices of the code that is linked in, and makes the
# Debian package follow Debian's conventions.

set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

# The notices of the code that is linked in come from the very packages that supplied it.
file(READ ${share}/doc/unspool/LICENSE copyright)
foreach(package ${CPACK_UNSPOOL_CODEC_PACKAGES} libcli11-dev libfmt-dev nlohmann-json3-dev)
  if(NOT EXISTS /usr/share/doc/${package}/copyright)
    message(FATAL_ERROR "The package must carry /usr/share/doc/${package}/copyright, which is missing")
  endif()
  file(READ /usr/share/doc/${package}/copyright notice)
  string(APPEND copyright "\n======== Code linked in from ${package} ========\n\n${notice}")
endforeach()
file(WRITE ${share}/doc/unspool/copyright "${copyright}")
file(REMOVE ${share}/doc/unspool/LICENSE)
file(CREATE_LINK copyright ${share}/doc/unspool/LICENSE SYMBOLIC)

if(CPACK_GENERATOR STREQUAL DEB AND EXISTS ${share}/man)
  execute_process(COMMAND gzip -9n ${share}/man/man1/unspool.1 COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
