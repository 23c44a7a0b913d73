#include "cli/command.hpp"
#include "cli/syminfo/names.hpp"
#include "cli/syminfo/table.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace unspool;
  using cli::syminfo::Table;
  try {
    const Result<elf::Image> image = elf::Image::parse({data, size});
    const std::optional<Table> table = image ? Table::find(*image) : std::nullopt;
    if (!table) return 0;
    for (size_t index = 0; index < table->size(); ++index) {
      const std::string stored(as_text(Bytes(data + table->file_offset(index), 4)));
      if (table->encode(table->record(index)) != stored) std::abort();
    }
    const size_t index = table->index_of("cos");
    table->parse_binding(std::string(table->library(index)));
    cli::syminfo::parse_flags(table->symbol(0));
  } catch (const cli::Failure&) {
    return 0;
  }
  return 0;
}
