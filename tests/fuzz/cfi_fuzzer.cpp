// The input is an ELF file, whose tables are read and then walked with the input as the stack.

#include "arch/aarch64/description.hpp"
#include "arch/x86_64/description.hpp"
#include "input_memory.hpp"
#include "unwind/tables/file_tables.hpp"
#include "unwind/walker.hpp"

namespace {

using namespace unspool;

class InputTables final : public unwind::UnwindTables {
 public:
  explicit InputTables(const unwind::FileTables& tables) : tables_(tables) {}

  Status find_row(Address address, unwind::FoundRow& found) override {
    UNSPOOL_TRY(fde, tables_.find(address));
    return found.assign(fde, address);
  }

 private:
  const unwind::FileTables& tables_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Result<elf::Image> image = elf::Image::parse({data, size});
  if (!image) return 0;
  ScopedArena arena;
  const Result<unwind::FileTables> file_tables = unwind::FileTables::load(*image, arena);
  if (!file_tables) return 0;

  InputMemory memory({data, size});
  InputTables tables(*file_tables);
  const arch::Architecture& architecture =
      image->machine() == EM_AARCH64 ? arch::aarch64::description : arch::x86_64::description;
  const unwind::Walker walker{architecture, memory, tables};
  for (uint64_t offset = 0; offset < 512; offset += 13) {
    arch::Registers registers;
    registers.fill(offset * 8);
    registers[architecture.pc] = image->entry() + offset;
    unwind::Frame frame = unwind::Frame::interrupted(architecture, registers);
    int frames = 0;
    walker.walk(frame, [&](const unwind::TraceEntry&) { return ++frames < 16; });
  }
  return 0;
}
