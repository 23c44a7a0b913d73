#include "symbolize/variables/frame_setup.hpp"

#include <algorithm>

#include "dwarf/cfi_row.hpp"

namespace unspool::symbolize {

bool is_stack_pointer_at_rest(const arch::Architecture& architecture, const dwarf::Fde& fde,
                              FileAddress address) {
  constexpr int most_prologue_rows = 64;
  constexpr int64_t word = sizeof(Address);
  const auto has_frame_pointer = [&](const dwarf::Row& row) {
    return row.cfa_is_expression || row.cfa_column == architecture.fp;
  };
  dwarf::Row row;
  if (!dwarf::find_row(fde, address, row)) return false;
  if (has_frame_pointer(row)) return true;
  if (row.cfa_column != architecture.sp) return false;
  const int64_t size_here = row.cfa_offset;

  // On x86-64 a push of arguments may follow the prologue at once. That ends where LLVM lists the
  // saved registers, or if there are none, before a second push.
  const bool pushes = !architecture.has_link_register();
  std::optional<int64_t> before_second_push;
  int64_t size = 0;
  FileAddress next = fde.range.start;
  for (int count = 0; count < most_prologue_rows && next < fde.range.end; ++count) {
    if (!dwarf::find_row(fde, next, row) || has_frame_pointer(row)) return false;
    next = row.range.end;
    if (row.cfa_column != architecture.sp) continue;
    if (row.cfa_offset < size) break;
    if (pushes && std::ranges::count(row.kinds, dwarf::RuleKind::offset) > 1)
      return size_here == row.cfa_offset;
    if (pushes && !before_second_push && size > word && row.cfa_offset == size + word)
      before_second_push = size;
    size = row.cfa_offset;
  }
  return size_here == before_second_push.value_or(size);
}

}  // namespace unspool::symbolize
