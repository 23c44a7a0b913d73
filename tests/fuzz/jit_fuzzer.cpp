// The input is an object that a JIT shows to debuggers. It is also a process's memory from address
// 0x10000, which starts with a `__jit_debug_descriptor` and then the variables of libgcc.

#include <vector>

#include "input_memory.hpp"
#include "symbolize/symbolizer.hpp"
#include "unwind/jit/debugger_list.hpp"
#include "unwind/jit/libgcc_frames.hpp"
#include "unwind/jit/loaded_object.hpp"
#include "unwind/tables/file_tables.hpp"

using namespace unspool;

namespace {

void read_object(std::vector<uint8_t> object) {
  const Result<elf::Image> image = unwind::link_loaded_object(object);
  if (!image) return;
  const Address code = image->find_section(".text").value_or(elf::Section()).address;
  ScopedArena arena;
  static_cast<void>(unwind::FileTables::load_sections(*image, arena).value_or({}).find(code));
  symbolize::Symbolizer().calls_at({.image = object}, code, [](const symbolize::Call&) {});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  read_object({data, data + size});

  constexpr Address start = 0x10000;
  constexpr Address code = 0x20010;
  InputMemory memory({data, size}, start);
  unwind::DebuggerList list;
  list.read(memory, {&start, 1});
  static_cast<void>(list.find(memory, code));

  unwind::CopiedRecords records(memory);
  unwind::LibgccFrames frames;
  const AddressRange variables{start + 24, start + 40};
  frames.read(records, {&variables, 1});
  static_cast<void>(frames.find(records, code));
  return 0;
}
