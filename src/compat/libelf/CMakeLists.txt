unspool_glob_sources(elf_sources .)
add_library(unspool_elf_objects OBJECT ${elf_sources})
unspool_freestanding(unspool_elf_objects)
# The headers mark nothing for export: the version script alone decides.
set_target_properties(unspool_elf_objects PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(unspool_elf_objects PRIVATE -fno-semantic-interposition)
target_include_directories(unspool_elf_objects INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(unspool_elf_objects PUBLIC unspool_codecs)

unspool_shared_library(unspool_elf NAME unspool-elf FOLDER lib SOVERSION 1 EXPORTS exports.map
                       SOURCES $<TARGET_OBJECTS:unspool_elf_objects>)
target_link_libraries(unspool_elf PRIVATE unspool_codecs)
target_link_options(unspool_elf PRIVATE LINKER:-Bsymbolic-functions)

set(link ${UNSPOOL_STAGE}/lib/unspool/elf/libelf.so.1)
file(MAKE_DIRECTORY ${UNSPOOL_STAGE}/lib/unspool/elf)
file(CREATE_LINK ../../libunspool-elf.so.1 ${link} SYMBOLIC)
install(FILES ${link} DESTINATION lib/unspool/elf)

set(package ${UNSPOOL_STAGE}/lib/unspool/pkgconfig/libelf.pc)
configure_file(libelf.pc ${package} COPYONLY)
install(FILES ${package} DESTINATION lib/unspool/pkgconfig)
