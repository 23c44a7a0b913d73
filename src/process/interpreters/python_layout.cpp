#include "process/interpreters/python_layout.hpp"

#include <algorithm>

namespace unspool::process {
namespace {

// These are the same on x86-64 and AArch64, and in debug builds.
constexpr PythonLayout python_3_11{
    .release = 11,
    .first_interpreter = 40,
    .interpreter = {.next = 0, .first_thread = 16, .gil = 360},
    .gil = {.is_locked = 16, .holder = 8},
    .thread = {.next = 8, .interpreter = 16, .id = 160, .frame = 56},
    .c_frame = {.frame = 8, .previous = 16},
    .frame = {.code = 32, .previous = 48, .instruction = 56, .owner = 69},
    .code = {.file = 112, .name = 120, .lines = 136, .first_line = 72, .bytecode = 184},
    .object = {.type = 8, .size = 16, .type_name = 24, .bytes = 32},
    .string = {.length = 16, .state = 32, .ascii_text = 48, .other_text = 72, .width_shift = 2}};

constexpr PythonLayout python_3_12{
    .release = 12,
    .first_interpreter = 40,
    .interpreter = {.next = 0, .first_thread = 72, .gil = 384},
    .gil = {.is_locked = 16, .holder = 8},
    .thread = {.next = 8, .interpreter = 16, .id = 144, .frame = 56},
    .c_frame = {.frame = 0, .previous = 8},
    .frame = {.code = 0, .previous = 8, .instruction = 56, .owner = 70},
    .code = {.file = 112, .name = 120, .lines = 136, .first_line = 68, .bytecode = 192},
    .object = {.type = 8, .size = 16, .type_name = 24, .bytes = 32},
    .string = {.length = 16, .state = 32, .ascii_text = 40, .other_text = 56, .width_shift = 2}};

/// `_Py_DebugOffsets` is an array of words, in groups that each start with a structure's size. Each
/// release puts new words in between, so these say at which word a group or a stray field is.
struct OffsetsIndex {
  unsigned release;
  uint8_t gil, thread, thread_id, frame, code, object, bytes, string;
};

constexpr OffsetsIndex indexes[] = {
    {.release = 13,
     .gil = 14,
     .thread = 19,
     .thread_id = 25,
     .frame = 28,
     .code = 34,
     .object = 44,
     .bytes = 64,
     .string = 67},
    {.release = 14,
     .gil = 15,
     .thread = 22,
     .thread_id = 28,
     .frame = 31,
     .code = 39,
     .object = 50,
     .bytes = 74,
     .string = 77},
    {.release = 15,
     .gil = 15,
     .thread = 22,
     .thread_id = 31,
     .frame = 39,
     .code = 47,
     .object = 58,
     .bytes = 86,
     .string = 89},
};

struct DebugOffsets {
  static constexpr uint64_t cookie = 0x7970677562656478;  // "xdebugpy"
  uint64_t words[96];

  uint64_t version() const { return words[1]; }
  bool lacks_gil() const { return words[2] != 0; }
};

unsigned release_of(uint64_t version) {
  return version >> 24 == 3 ? static_cast<unsigned>(version >> 16 & 0xff) : 0;
}

/// For a program that has lost `Py_Version` to stripping. Only these two releases have their first
/// interpreter inside `_PyRuntime`, and they differ in where that has its threads.
bool fits(const PythonLayout& at, Memory& memory, Address runtime) {
  constexpr uint64_t largest_runtime = uint64_t{1} << 20;
  Address interpreter = 0;
  Address thread = 0;
  Address owner = 0;
  // The main interpreter comes after the newest.
  return memory.read_word(runtime + at.first_interpreter + sizeof(Address), interpreter) &&
         interpreter - runtime < largest_runtime &&
         memory.read_word(interpreter + at.interpreter.first_thread, thread) &&
         memory.read_word(thread + at.thread.interpreter, owner) && owner == interpreter;
}

Result<PythonLayout> from_offsets(const DebugOffsets& offsets, const OffsetsIndex& at) {
  bool is_sound = true;
  // A field must lie inside its structure, which it will not if a group has moved.
  const auto field = [&](size_t group, size_t word) {
    is_sound =
        is_sound && offsets.words[word] < std::min<uint64_t>(offsets.words[group], INT32_MAX);
    return offsets.words[word];
  };
  const auto nth = [&](size_t group, size_t number) { return field(group, group + number); };
  constexpr size_t runtime = 3;
  constexpr size_t interpreter = 6;
  const bool has_copies = offsets.lacks_gil() && at.release >= 14;
  const uint64_t own_gil = field(interpreter, at.gil + 1U);
  const uint64_t ascii_text = offsets.words[at.string + 3];
  const PythonLayout layout{
      .release = at.release,
      .first_interpreter = nth(runtime, 2),
      .interpreter = {nth(interpreter, 2), nth(interpreter, 3), field(interpreter, at.gil)},
      .gil = {field(interpreter, at.gil + 3U) - own_gil, field(interpreter, at.gil + 4U) - own_gil},
      .thread = {nth(at.thread, 2), nth(at.thread, 3), field(at.thread, at.thread_id),
                 nth(at.thread, 4)},
      .frame = {nth(at.frame, 2), nth(at.frame, 1), nth(at.frame, 3), nth(at.frame, 5),
                has_copies ? nth(at.frame, 7) : 0},
      .code = {nth(at.code, 1), nth(at.code, 2), nth(at.code, 4), nth(at.code, 5), nth(at.code, 9),
               has_copies ? nth(at.code, 10) : 0},
      .object = {nth(at.object, 1), nth(at.bytes, 1), nth(at.object + 2U, 1), nth(at.bytes, 2)},
      .string = {nth(at.string, 2), nth(at.string, 1), ascii_text, ascii_text + 16,
                 has_copies ? 8U : 2U}};
  return is_sound && layout.frame.size() <= PythonLayout::max_frame_size ? Result(layout)
                                                                         : unknown_python;
}

}  // namespace

Result<PythonLayout> PythonLayout::find(Memory& memory, Address runtime, uint64_t version) {
  DebugOffsets offsets{};
  if (!memory.read_into(runtime, offsets)) return damaged_python;
  if (offsets.words[0] == DebugOffsets::cookie) {
    const auto* index =
        std::ranges::find(indexes, release_of(offsets.version()), &OffsetsIndex::release);
    return index != std::end(indexes) ? from_offsets(offsets, *index) : unknown_python;
  }
  for (const PythonLayout* layout : {&python_3_11, &python_3_12}) {
    if (version != 0 ? release_of(version) == layout->release : fits(*layout, memory, runtime))
      return *layout;
  }
  return std::ranges::count(indexes, release_of(version), &OffsetsIndex::release) != 0
             ? damaged_python
             : unknown_python;
}

}  // namespace unspool::process
