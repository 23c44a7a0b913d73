#include "process/interpreters/python.hpp"

#include <bit>

#include "base/loop_check.hpp"
#include "elf/symbols.hpp"

namespace unspool::process {
namespace {

template <class T = Address>
Result<T> read_field(Memory& memory, Address address) {
  T value;
  return memory.read_into(address, value) ? Result(value) : damaged_python;
}

void write_utf8(Writer& out, uint32_t letter) {
  // Python keeps the bytes of a path that are no UTF-8 as these surrogates.
  if (letter < 0x80 || (letter >= 0xdc80 && letter <= 0xdcff)) {
    out.character(static_cast<char>(letter));
    return;
  }
  const unsigned more = letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
  out.character(static_cast<char>(0xff80 >> more | (letter >> 6 * more & 0x3f)));
  for (unsigned left = more; left-- > 0;)
    out.character(static_cast<char>(0x80 | (letter >> 6 * left & 0x3f)));
}

/// Reads `co_linetable`. Each entry starts with a byte that has its top bit set, and then four bits
/// for its form and three for the number of instructions.
class LineTable {
 public:
  LineTable(Memory& memory, AddressRange bytes) : memory_(memory), rest_(bytes) {}

  /// 0 for an instruction that has none.
  uint32_t line_of(uint64_t instruction, uint32_t line) {
    enum : unsigned { same_line = 10, with_distance = 13, no_line = 15 };
    uint64_t end = 0;
    for (uint8_t head = 0; next(head);) {
      if ((head & 0x80) == 0) continue;
      const unsigned form = head >> 3 & 15;
      if (form >= with_distance && form != no_line) {
        const uint32_t distance = number();
        line += (distance & 1) != 0 ? 0 - (distance >> 1) : distance >> 1;
      } else if (form >= same_line && form != no_line) {
        line += form - same_line;
      }
      end += (head & 7) + 1U;
      if (instruction < end) return form == no_line || line > INT32_MAX ? 0 : line;
    }
    return 0;
  }

  uint64_t bytes_left() const { return rest_.size(); }

 private:
  bool next(uint8_t& byte) { return !rest_.empty() && memory_.read_into(rest_.start++, byte); }

  /// Six bits to a byte, lowest first; the seventh says that more follow.
  uint32_t number() {
    uint32_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; shift < 32 && (byte & 0x40) != 0 && next(byte); shift += 6)
      value |= (byte & 0x3fU) << shift;
    return value;
  }

  Memory& memory_;
  AddressRange rest_;
};

std::optional<FileAddress> find_symbol(const elf::Image& file, uint32_t table,
                                       std::string_view name) {
  std::optional<FileAddress> found;
  elf::SymbolTable::find(file, table)
      .value_or({})
      .for_each_named(name, [&](const elf::SymbolEntry& symbol) { found = symbol.value; });
  return found;
}

}  // namespace

Result<Interpreter*> find_python(const elf::Image& file, uint64_t bias, Memory& memory,
                                 Arena& arena) {
  // A program that embeds it need not export anything, and may be stripped.
  const std::optional<elf::Section> section = file.find_section(".PyRuntime");
  const std::optional<FileAddress> runtime =
      section ? section->address : find_symbol(file, SHT_DYNSYM, "_PyRuntime");
  if (!runtime) {
    if (find_symbol(file, SHT_DYNSYM, "PyEval_EvalFrameEx")) return unknown_python;
    return static_cast<Interpreter*>(nullptr);
  }
  std::optional<FileAddress> place = find_symbol(file, SHT_DYNSYM, "Py_Version");
  if (!place) place = find_symbol(file, SHT_SYMTAB, "Py_Version");
  const uint64_t version = place ? file.reader(file.bytes_from(*place)).u64() : 0;
  UNSPOOL_TRY(layout, PythonLayout::find(memory, bias + *runtime, version));
  Interpreter* python = arena.create<Python>(bias + *runtime, layout);
  return python != nullptr ? Result(python) : out_of_memory;
}

Status Python::for_each_thread(Memory& memory, ThreadVisitor visit) {
  LoopCheck interpreters;
  UNSPOOL_TRY(interpreter, read_field(memory, runtime_ + at_.first_interpreter));
  while (interpreter != 0) {
    if (!interpreters.pass(interpreter)) return damaged_python;
    LoopCheck threads;
    UNSPOOL_TRY(state, read_field(memory, interpreter + at_.interpreter.first_thread));
    while (state != 0) {
      if (!threads.pass(state)) return damaged_python;
      UNSPOOL_TRY(id, read_field<int>(memory, state + at_.thread.id));
      UNSPOOL_TRY(owner, read_field(memory, state + at_.thread.interpreter));
      if (owner != interpreter) return damaged_python;
      UNSPOOL_CHECK(visit({state, id}));
      if (!memory.read_word(state + at_.thread.next, state)) return damaged_python;
    }
    if (!memory.read_word(interpreter + at_.interpreter.next, interpreter)) return damaged_python;
  }
  return {};
}

std::string_view Python::held_lock(Memory& memory, const InterpreterThread& thread) {
  Address gil = runtime_ + at_.interpreter.gil;
  if (at_.release >= 12) {
    const Address interpreter =
        read_field(memory, thread.state + at_.thread.interpreter).value_or(0);
    gil = read_field(memory, interpreter + at_.interpreter.gil).value_or(0);
  }
  const bool holds_it = read_field<int>(memory, gil + at_.gil.is_locked).value_or(0) == 1 &&
                        read_field(memory, gil + at_.gil.holder).value_or(0) == thread.state;
  return holds_it ? "GIL" : "";
}

Status Python::read_calls(Memory& memory, uint64_t round, const InterpreterThread& thread,
                          InterpretedCalls& calls, CallSink& sink) {
  // Since it was listed, the state may have been freed and have become another thread's.
  if (read_field<int>(memory, thread.state + at_.thread.id).value_or(0) != thread.id) return {};
  line_bytes_left_ = max_line_bytes;
  UNSPOOL_TRY(c_frame, read_field(memory, thread.state + at_.thread.frame));
  UNSPOOL_TRY(frame, at_.release < 13 ? read_field(memory, c_frame + at_.c_frame.frame) : c_frame);
  uint8_t buffer[PythonLayout::max_frame_size];
  const std::span fields(buffer, at_.frame.size());
  for (LoopCheck frames; frame != 0; frame = load<Address>(&fields[at_.frame.previous])) {
    if (!frames.pass(frame)) return damaged_python;
    if (!memory.read(frame, fields)) return damaged_python;
    // From 3.12 on, each native frame of the interpreter holds a frame that runs no code.
    constexpr uint8_t first_native_owner = 3;
    if (at_.release >= 12 && fields[at_.frame.owner] >= first_native_owner) {
      UNSPOOL_CHECK(sink.end_run(frame));
    } else {
      UNSPOOL_TRY(call, call_of(memory, round, fields, calls));
      // 3.13 puts a frame that has no source beneath each __init__.
      if (call->line != 0 || call->file != call->function) UNSPOOL_CHECK(sink.add(call));
    }
    if (at_.release == 11)
      UNSPOOL_CHECK(
          leave_c_frame(memory, load<Address>(&fields[at_.frame.previous]), c_frame, sink));
  }
  return {};
}

Status Python::leave_c_frame(Memory& memory, Address next_frame, Address& c_frame,
                             CallSink& sink) const {
  // `is_entry` does not tell: it stays set in a generator that `throw` passes through.
  UNSPOOL_TRY(outer, read_field(memory, c_frame + at_.c_frame.previous));
  const Address outer_frame =
      outer != 0 ? read_field(memory, outer + at_.c_frame.frame).value_or(0) : 0;
  if (next_frame != outer_frame && next_frame != 0) return {};
  return sink.end_run(std::exchange(c_frame, outer));
}

Status Python::check_type(Memory& memory, Address code) {
  UNSPOOL_TRY(type, read_field(memory, code + at_.object.type));
  if (type == code_type_ && type != 0) return {};
  UNSPOOL_TRY(name, read_field(memory, type + at_.object.type_name));
  char buffer[sizeof "code"];
  if (memory.read_text(name, buffer) != "code") return damaged_python;
  code_type_ = type;
  return {};
}

Result<const InterpretedCall*> Python::call_of(Memory& memory, uint64_t round, Bytes frame,
                                               InterpretedCalls& calls) {
  // From 3.14 on, the low bits say how the reference is counted.
  const Address code = align_down(load<Address>(&frame[at_.frame.code]), 4);
  const auto instruction = load<Address>(&frame[at_.frame.instruction]);
  Recent& recent = recent_[(mix(instruction) >> 32) % std::size(recent_)];
  if (recent.round != round || recent.code != code || recent.instruction != instruction) {
    UNSPOOL_TRY(call, read_call(memory, frame, code, instruction, calls));
    recent = {round, code, instruction, call};
  }
  return recent.call;
}

Result<const InterpretedCall*> Python::read_call(Memory& memory, Bytes frame, Address code,
                                                 Address instruction, InterpretedCalls& calls) {
  UNSPOOL_CHECK(check_type(memory, code));
  Address bytecode = code + at_.code.bytecode;
  if (at_.code.copies != 0) {
    UNSPOOL_TRY(copies, read_field(memory, code + at_.code.copies));
    const auto number = load<uint32_t>(&frame[at_.frame.copy_number]);
    // They follow their count.
    if (!memory.read_word(copies + (uint64_t{number} + 1) * sizeof(Address), bytecode))
      return damaged_python;
  }

  // Other code may have taken this address since it was last read, and will then differ here.
  UNSPOOL_TRY(fields, read_field<std::array<uint8_t, 112>>(memory, code + at_.code.first_line));
  uint64_t key = mix(mix(code) ^ (instruction - bytecode), fields);
  // Only from 3.12 on has each a number of its own. Its strings may take their old places too.
  if (at_.release == 11) {
    key = mix_object(key, memory, code + at_.code.name, at_.string.ascii_text);
    key = mix_object(key, memory, code + at_.code.file, at_.string.ascii_text);
    key = mix_object(key, memory, code + at_.code.lines, at_.object.bytes);
  }
  const InterpretedCall** known = calls.memo(key);
  if (known == nullptr) return out_of_memory;
  if (*known != nullptr) return *known;

  FixedString<max_name_size> name;
  FixedString<max_name_size> file;
  UNSPOOL_CHECK(read_string(memory, code + at_.code.name, name));
  UNSPOOL_CHECK(read_string(memory, code + at_.code.file, file));
  // Before 3.13, a frame that has not begun points just before its code.
  constexpr uint64_t unit = 2;
  UNSPOOL_TRY(line,
              find_line(memory, code,
                        instruction + unit == bytecode ? 0 : (instruction - bytecode) / unit));
  *known = calls.keep({"Python", name.view(), file.view(), line});
  return *known != nullptr ? Result(*known) : out_of_memory;
}

uint64_t Python::mix_object(uint64_t hash, Memory& memory, Address field,
                            uint64_t header_size) const {
  const Address object = read_field(memory, field).value_or(0);
  const uint64_t size = read_field(memory, object + at_.object.size).value_or(0);
  uint8_t buffer[256];
  // Paths differ most at their end.
  const std::span end(buffer, std::min<uint64_t>(size, sizeof buffer));
  return memory.read(object + header_size + size - end.size(), end) ? mix(hash ^ size, end) : hash;
}

Result<uint32_t> Python::find_line(Memory& memory, Address code, uint64_t instruction) {
  UNSPOOL_TRY(first_line, read_field<uint32_t>(memory, code + at_.code.first_line));
  UNSPOOL_TRY(lines, read_field(memory, code + at_.code.lines));
  UNSPOOL_TRY(stored_size, read_field(memory, lines + at_.object.size));
  const uint64_t size = std::min(stored_size, line_bytes_left_);
  LineTable table(memory, {lines + at_.object.bytes, lines + at_.object.bytes + size});
  const uint32_t line = table.line_of(instruction, first_line);
  line_bytes_left_ -= size - table.bytes_left();
  return line;
}

Status Python::read_string(Memory& memory, Address field, StringWriter& out) const {
  UNSPOOL_TRY(string, read_field(memory, field));
  UNSPOOL_TRY(length, read_field(memory, string + at_.string.length));
  UNSPOOL_TRY(state, read_field<uint32_t>(memory, string + at_.string.state));
  const uint32_t bits = state >> at_.string.width_shift;
  const uint32_t width = bits & 7;
  const bool is_compact = (bits & 8) != 0;
  const bool is_ascii = (bits & 16) != 0;
  if (!std::has_single_bit(width) || length > INT32_MAX) return damaged_python;
  Address text = string + (is_compact && is_ascii ? at_.string.ascii_text : at_.string.other_text);
  if (!is_compact && !memory.read_word(text, text)) return damaged_python;
  for (uint64_t index = 0; index < length && out.fits(); ++index) {
    uint32_t letter = 0;
    if (!memory.read(text + index * width, {reinterpret_cast<uint8_t*>(&letter), width}) ||
        letter > (is_ascii ? 0x7f : 0x10ffff)) {
      return damaged_python;
    }
    write_utf8(out, letter);
  }
  return {};
}

}  // namespace unspool::process
