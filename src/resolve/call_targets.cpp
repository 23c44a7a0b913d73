#include "resolve/call_targets.hpp"

#include "base/text.hpp"
#include "base/writer.hpp"
#include "symbolize/binary.hpp"
#include "symbolize/names/function_names.hpp"

namespace unspool::resolve {

using symbolize::Binary;
using symbolize::Function;
using symbolize::FunctionEntry;

namespace {

/// Whether the loader may bind calls of a module's exported functions to those of another.
bool may_be_interposed(const process::Module& module, const Binary& binary) {
  const elf::Image& image = binary.file().image;
  // The C library can be run too.
  return image.type() == ET_DYN && (!image.find_segment(PT_INTERP) ||
                                    base_name(module.path).find(".so") != std::string_view::npos);
}

Result<bool> is_exported(Binary& binary, const FunctionEntry& function) {
  UNSPOOL_TRY(exports, binary.exports());
  bool is_found = false;
  exports->for_each_named(function.name, [&](const elf::SymbolEntry& symbol) {
    is_found |= symbol.value == function.start;
  });
  return is_found;
}

}  // namespace

const Function* find_named(symbolize::SharedCode code, const FunctionEntry& named) {
  for (const Function& function : code) {
    if (named.place.unit != nullptr && function.id() == named.place.id()) return &function;
  }
  for (const Function& function : code) {
    if (function.may_be_alias) continue;
    // An entry with code stands for that copy alone, such as `f` and not `f.part.0`.
    if (named.start && named.start != function.start) continue;
    if (!named.was_compiled && function.has_dwarf() &&
        function.entry.declaration == named.declaration)
      return &function;
    // Static functions of other units may have the name too.
    if (!named.is_external && function.has_dwarf()) continue;
    if (named.goes_by(function.symbol) || named.goes_by(function.entry.name)) return &function;
  }
  return nullptr;
}

Status CallTargets::visit_code(const process::Module& module, Binary& binary, FileAddress address,
                               const FunctionEntry& named, Visitor visit) {
  UNSPOOL_TRY(functions, or_empty(binary.functions()));
  UNSPOOL_TRY(code, functions ? or_empty(functions->code_at(address)) : symbolize::SharedCode());
  if (const Function* function = find_named(code, named)) {
    visit({Target::Kind::function, {&module, function}});
  } else if (named.is_external || named.start) {
    // By an alias.
    for (const Function& sharer : code) {
      if (!sharer.may_be_alias) visit({Target::Kind::function, {&module, &sharer}});
    }
    if (code.empty()) visit({});
  }
  return {};
}

Status CallTargets::search_symbols(const process::Module& module, const FunctionEntry& named,
                                   Reach reach, Visitor visit) {
  UNSPOOL_TRY(binary, or_empty(symbolizer_.binary_of(module)));
  UNSPOOL_TRY(functions, or_empty(binary != nullptr ? binary->functions() : nullptr));
  if (functions == nullptr) return {};
  Status status;
  UNSPOOL_CHECK(functions->symbols().for_each_named(
      named.name, [&](std::string_view name, const elf::SymbolEntry& symbol) {
        const bool is_local = symbol.binding == STB_LOCAL;
        if (!status || (is_local && reach == Reach::external) || !named.goes_by(name)) return;
        if (symbol.type == STT_GNU_IFUNC) return visit({Target::Kind::chosen_at_load, {&module}});
        // A call of an external function is not one of a static namesake, nor of a part of it.
        const auto visit_if_meant = [&](const Target& target) {
          const Function* found = target.loaded.function;
          if (named.is_external && is_local && found != nullptr && found->has_dwarf() &&
              !found->entry.is_external) {
            return;
          }
          visit(target);
        };
        const bool is_part = name.find(".part.") != name.npos || name.find(".cold") != name.npos;
        if (!is_part || named.was_compiled)
          status = visit_code(module, *binary, symbol.value, named, visit_if_meant);
      }));
  return status;
}

Status CallTargets::search_exports(const process::Module& module, const FunctionEntry& named,
                                   Visitor visit) {
  UNSPOOL_TRY(binary, or_empty(symbolizer_.binary_of(module)));
  if (binary == nullptr) return {};
  UNSPOOL_TRY(exports, binary->exports());
  Status status;
  exports->for_each_named(named.name, [&](const elf::SymbolEntry& symbol) {
    if (symbol.type == STT_GNU_IFUNC) visit({Target::Kind::chosen_at_load, {&module}});
    if (status && symbol.type == STT_FUNC)
      status = visit_code(module, *binary, symbol.value, named, visit);
  });
  return status;
}

Status CallTargets::search_other_exports(const process::Module& own, const FunctionEntry& named,
                                         Visitor visit) {
  for (const process::Module& other : modules_) {
    if (&other != &own && !process::is_path_of_vdso(other.path))
      UNSPOOL_CHECK(search_exports(other, named, visit));
  }
  return {};
}

Status CallTargets::search_by_name(const LoadedFunction& caller, const FunctionEntry& named,
                                   const process::Module& likely, Visitor visit) {
  const process::Module& own = *caller.module;
  const bool is_library = may_be_interposed(own, *caller.function->binary);
  bool is_found = false;
  const auto note = [&](const Target& target) {
    is_found = true;
    visit(target);
  };
  if (named.is_external) UNSPOOL_CHECK(search_exports(own, named, note));
  const bool is_own_export = is_found;
  if (!is_found) UNSPOOL_CHECK(search_symbols(own, named, Reach::all, note));
  if (!named.is_external || (is_found && !(is_own_export && is_library))) return {};
  UNSPOOL_CHECK(search_other_exports(own, named, note));
  if (!is_found && &likely != &own)
    UNSPOOL_CHECK(search_symbols(likely, named, Reach::external, note));
  return {};
}

Result<std::span<const Target>> CallTargets::of(const LoadedFunction& caller,
                                                const symbolize::CallSite& site,
                                                const process::Module& likely) {
  const uint64_t id = site.target.unit != nullptr ? site.target.id() : to_address(&site);
  const uint64_t key = mix(mix(mix(id) ^ to_address(caller.module)) ^ to_address(&likely));
  if (const std::span<const Target>* known = known_.find(key)) return *known;
  ScratchVector<Target, 8> found;
  bool has_memory = true;
  UNSPOOL_CHECK(search(caller, site, likely, [&](const Target& target) {
    if (found.size() <= max_targets) has_memory = has_memory && found.push_back(target);
  }));
  if (found.size() > max_targets) found.span()[0] = {};
  if (found.size() == 0) has_memory = found.push_back({});
  if (!has_memory) return out_of_memory;
  UNSPOOL_TRY(targets, arena_.copy(found.span()));
  if (std::span<const Target>* known = known_.at(arena_, key)) *known = targets;
  return std::span<const Target>(targets);
}

Status CallTargets::search(const LoadedFunction& caller, const symbolize::CallSite& site,
                           const process::Module& likely, Visitor visit) {
  Binary& binary = *caller.function->binary;
  UNSPOOL_TRY(functions, binary.functions());
  UNSPOOL_TRY(entry, or_empty(functions->target_of(site)));
  if (site.target_address != 0)
    return visit_code(*caller.module, binary, site.target_address, {.start = site.target_address},
                      visit);
  if (!site.target_name.empty())
    return search_by_name(caller, {.name = site.target_name, .is_external = true}, likely, visit);
  if (entry == nullptr) return {};
  const auto search_own_symbols = [&](const FunctionEntry& wanted) -> Result<bool> {
    bool has_visited = false;
    UNSPOOL_CHECK(search_symbols(*caller.module, wanted, Reach::all, [&](const Target& target) {
      has_visited = true;
      visit(target);
    }));
    return has_visited;
  };
  FunctionEntry named = *entry;
  if (entry->start && entry->is_external &&
      !functions->symbols().has_name_at(*entry->start, entry->name)) {
    // A weak function keeps its code when the linker takes another of its name.
    named.start.reset();
    named.place = {};
    UNSPOOL_TRY(is_found, search_own_symbols(named));
    if (is_found) return {};
  }
  if (entry->start) {
    UNSPOOL_CHECK(visit_code(*caller.module, binary, *entry->start, *entry, visit));
    named.start.reset();
    const bool is_replaceable = entry->is_external && may_be_interposed(*caller.module, binary) &&
                                is_exported(binary, *entry).value_or(false);
    return is_replaceable ? search_other_exports(*caller.module, named, visit) : Status();
  }
  // The linker's --wrap sends calls of NAME to __wrap_NAME, and those of __real_NAME to NAME.
  constexpr std::string_view real = "__real_";
  if (named.name.starts_with(real)) {
    named.name = drop_chars(named.name, real.size());
  } else if (named.is_external) {
    FixedString<512> wrapper;
    wrapper.text("__wrap_").text(entry->name);
    FunctionEntry wrapping = named;
    wrapping.name = wrapper.view();
    UNSPOOL_TRY(is_wrapped, search_own_symbols(wrapping));
    if (is_wrapped) return {};
  }
  return named.name.empty() ? Status() : search_by_name(caller, named, likely, visit);
}

}  // namespace unspool::resolve
