// An abstract class's table names a function of the C++ library, and never calls it. Our static
// archives are linked with --wrap, so that they get this one and need no such library.

extern "C" [[noreturn]] void __wrap___cxa_pure_virtual() { __builtin_trap(); }
