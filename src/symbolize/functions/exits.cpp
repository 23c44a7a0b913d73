#include "symbolize/functions/exits.hpp"

#include "arch/architecture.hpp"
#include "dwarf/range_lists.hpp"
#include "elf/symbols.hpp"
#include "symbolize/variables/entry.hpp"

namespace unspool::symbolize {
namespace {

/// Each takes a search of the relocations.
constexpr size_t max_unlisted_calls = 64;

/// The function whose address the loader puts in a slot; empty if that is not known.
std::string_view name_bound_to(const elf::Image& file, FileAddress slot) {
  for (const std::string_view name : {".rela.plt", ".rela.dyn"}) {
    Bytes rest = file.contents(file.find_section(name).value_or(elf::Section())).value_or({});
    for (; rest.size() >= sizeof(Elf64_Rela); rest = rest.subspan(sizeof(Elf64_Rela))) {
      const auto relocation = load<Elf64_Rela>(rest.data());
      if (relocation.r_offset != slot) continue;
      const elf::SymbolTable symbols = elf::SymbolTable::find(file, SHT_DYNSYM).value_or({});
      // A pointer in the program's data may have been changed since.
      const bool is_constant =
          name == ".rela.plt" || ELF64_R_TYPE(relocation.r_info) == R_X86_64_GLOB_DAT;
      return is_constant ? symbols.name(symbols[ELF64_R_SYM(relocation.r_info)]) : "";
    }
  }
  return "";
}

CallSite call_of(const arch::Jump& jump, const arch::Architecture& architecture,
                 const elf::Image& file) {
  CallSite call{.address = jump.instruction.end, .is_tail_call = true};
  FileAddress slot = jump.kind == arch::Jump::Kind::through_slot ? jump.target : 0;
  if (jump.kind == arch::Jump::Kind::direct) {
    for (const std::string_view name : {".plt", ".plt.sec", ".plt.got"}) {
      const elf::Section stubs = file.find_section(name).value_or(elf::Section());
      if (jump.target - stubs.address < stubs.size)
        slot = architecture.slot_of_stub(file.bytes_from(jump.target), jump.target);
    }
    if (slot == 0) call.target_address = jump.target;
  }
  if (slot != 0) call.target_name = name_bound_to(file, slot);
  return call;
}

/// Returns whether all of the function's code has been searched.
bool add_unlisted(const Function& function, const elf::Image& file,
                  ScratchVector<CallSite, 16>& calls) {
  const Function& owner = function.kept != nullptr ? *function.kept : function;
  const EntryPlace& entry = owner.entry.place;
  const Result<Entry> own = Entry::at(entry);
  if (!own) return false;
  constexpr size_t max_parts = 16;
  ScratchVector<AddressRange, max_parts> parts;
  const Status listed = dwarf::RangeReader(owner.scopes->code())
                            .read(*entry.unit, own->code(), [&](AddressRange part) {
                              return parts.size() < max_parts && parts.push_back(part)
                                         ? Status()
                                         : dwarf::corrupt_entries;
                            });
  const arch::Architecture* architecture = arch::find_architecture(file.machine());
  if (!listed || architecture == nullptr) return false;

  const size_t listed_count = calls.size();
  std::ranges::sort(calls.span(), {}, &CallSite::address);
  bool is_whole = true;
  for (const AddressRange part : parts.span()) {
    const std::optional<Bytes> code = slice(file.bytes_from(part.start), 0, part.size());
    if (!code) return false;
    architecture->for_each_jump(*code, part.start, [&](const arch::Jump& jump) {
      const auto holds_target = [&](AddressRange range) { return range.contains(jump.target); };
      if (jump.kind == arch::Jump::Kind::direct && std::ranges::any_of(parts.span(), holds_target))
        return;
      const std::span<const CallSite> known = calls.span().first(listed_count);
      const auto site =
          std::ranges::upper_bound(known, jump.instruction.start, {}, &CallSite::address);
      if (site != known.end() && site->address <= jump.instruction.end) return;
      is_whole = is_whole && calls.size() < listed_count + max_unlisted_calls &&
                 calls.push_back(call_of(jump, *architecture, file));
    });
  }
  return is_whole;
}

}  // namespace

Result<Exits> find_exits(const Function& function, std::span<const CallSite> sites,
                         const elf::Image& file, Arena& arena) {
  if (!function.has_dwarf()) return Exits();
  const dwarf::Unit& unit = *function.entry.place.unit;
  // Assemblers list no calls, and their code seldom leaves by a jump.
  if (unit.is_assembly) return Exits{.is_whole = true};
  ScratchVector<CallSite, 16> calls;
  for (const CallSite& site : sites) {
    if (site.is_tail_call && !calls.push_back(site)) return out_of_memory;
  }
  bool is_whole = function.entry.lists_all_tail_calls;
  if (is_whole && !unit.is_from_gcc()) {
    // With only the debug file at hand: of C, hardly any call is left out.
    is_whole =
        file.bytes_from(function.start).empty() ? unit.is_c : add_unlisted(function, file, calls);
  }
  UNSPOOL_TRY(kept, arena.copy(calls.span()));
  return Exits{kept, is_whole};
}

}  // namespace unspool::symbolize
