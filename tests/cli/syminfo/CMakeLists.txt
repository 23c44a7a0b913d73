# The files to work on are made with our libelf, which shares no code with the command.
if(TARGET unspool_cli AND TARGET unspool_elf_objects)
  unspool_add_test(syminfo_test SOURCES command_test.cpp ../../compat/libelf/sample.cpp
                   LIBRARIES unspool_elf_objects NEEDS unspool_cli)
endif()
