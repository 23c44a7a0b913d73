#pragma once

#include <algorithm>

#include "base/result.hpp"
#include "process/memory.hpp"

namespace unspool::process {

/// Where one build of CPython keeps what we read. The numbers are offsets in its structures.
struct PythonLayout {
  static constexpr size_t max_frame_size = 256;

  /// The 12 of 3.12.
  unsigned release = 0;

  uint64_t first_interpreter = 0;
  struct {
    uint64_t next, first_thread;
    /// Of a pointer to the GIL. In 3.11 the GIL itself lies at this offset of the run time.
    uint64_t gil;
  } interpreter{};
  struct {
    uint64_t is_locked, holder;
  } gil{};
  struct {
    uint64_t next, interpreter, id;
    /// Before 3.13 this leads to a `_PyCFrame` first, which lies on the native stack.
    uint64_t frame;
  } thread{};
  struct {
    uint64_t frame, previous;
  } c_frame{};
  struct {
    uint64_t code, previous, instruction;
    uint64_t owner;
    /// Without a GIL, each thread runs its own copy of the bytecode. 0 if there are no copies.
    uint64_t copy_number;

    /// From the start to the end of the last of these.
    uint64_t size() const {
      return std::max({code + 8, previous + 8, instruction + 8, owner + 1, copy_number + 4});
    }
  } frame{};
  struct {
    uint64_t file, name, lines, first_line, bytecode, copies;
  } code{};
  struct {
    uint64_t type, size, type_name, bytes;
  } object{};
  struct {
    uint64_t length, state, ascii_text, other_text;
    /// In `state`, of three bits for the width of a character, then `compact` and `ascii`.
    unsigned width_shift;
  } string{};

  /// `version` is `Py_Version`, or 0 if that was not found. From 3.13 on, the start of `_PyRuntime`
  /// describes the rest. Signal-safe if the memory is.
  static Result<PythonLayout> find(Memory& memory, Address runtime, uint64_t version);
};

inline constexpr Error unknown_python{
    ErrorKind::bad_version,
    "Python's frames are not shown: it is not recognised as CPython 3.11 to 3.15"};
inline constexpr Error damaged_python{
    ErrorKind::malformed,
    "Python's frames are missing in some threads: its state is damaged, or was being changed"};

}  // namespace unspool::process
