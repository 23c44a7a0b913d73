// The input is a process's memory from address 0, which starts with a list of registered code.

#include "arch/aarch64/description.hpp"
#include "arch/x86_64/description.hpp"
#include "input_memory.hpp"
#include "unwind/guess/plt.hpp"
#include "unwind/jit/frame_section.hpp"
#include "unwind/jit/registration.hpp"
#include "unwind/tables/portable_row.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  InputMemory memory({data, size});
  unwind::CopiedRecords records(memory);
  for (const arch::Architecture* architecture :
       {&arch::x86_64::description, &arch::aarch64::description}) {
    const Address address = 0x1010;
    unwind::FoundRow found;
    if (unwind::find_registration(memory, 0, address, [&](const unwind::Registration& code) {
          return code.find_row(*architecture, records, address, found);
        })) {
      static_cast<void>(unwind::PortableRow().assign(found.row));
    }
    unwind::is_in_plt_entry(*architecture, memory, 16);
  }

  constexpr Address section = 112;
  unwind::SearchTable::Entry table[16];
  unwind::index_section(records, section, unwind::summarize_section(records, section), table);
  if (const auto sorted = unwind::SearchTable::from_header(memory, 16)) {
    static_cast<void>(sorted->find(memory, records, 0x1010));
  }
  return 0;
}
