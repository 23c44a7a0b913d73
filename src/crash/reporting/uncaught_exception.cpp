#include "crash/reporting/uncaught_exception.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "crash/cxx_abi.hpp"
#include "symbolize/names/demangle.hpp"

namespace unspool::crash {
namespace {

constexpr size_t longest_message = 4096;

Address word_at(Address address) { return load<Address>(to_pointer(address)); }

std::string_view copy_text(const char* text, Arena& arena) {
  if (text == nullptr) return {};
  return arena.copy(std::string_view(text, strnlen(text, longest_message))).value_or({});
}

const char* name_of_type(Address type) {
  const auto* name = to_pointer<const char>(word_at(type + 8));
  // gcc marks the names of local types.
  return *name == '*' ? name + 1 : name;
}

/// The `std::exception` inside an object, found through the ABI's descriptions of base classes.
Address find_standard_base(Address type, Address object, int depth = 0) {
  if (std::string_view(name_of_type(type)) == "St9exception") return object;
  if (depth == 32) return 0;
  const std::string_view kind = name_of_type(word_at(word_at(type) - 8));
  if (kind == "N10__cxxabiv120__si_class_type_infoE") {
    return find_standard_base(word_at(type + 16), object, depth + 1);
  }
  if (kind != "N10__cxxabiv121__vmi_class_type_infoE") return 0;
  const auto base_count = load<uint32_t>(to_pointer(type + 20));
  for (Address base = type + 24; base < type + 24 + uint64_t{base_count} * 16; base += 16) {
    const auto offset_and_flags = static_cast<int64_t>(word_at(base + 8));
    auto offset = static_cast<uint64_t>(offset_and_flags >> 8);
    const bool is_virtual = (offset_and_flags & 1) != 0;
    if (is_virtual) offset = word_at(word_at(object) + offset);
    if (const Address found = find_standard_base(word_at(base), object + offset, depth + 1)) {
      return found;
    }
  }
  return 0;
}

void describe_exception(Address object, report::Cause& cause, Arena& arena) {
  const Address type = type_of_exception(object);
  cause.exception_type = symbolize::demangle_type(copy_text(name_of_type(type), arena), arena);
  if (const Address base = find_standard_base(type, object)) {
    // `what` follows the two destructors in the virtual table.
    const auto what = reinterpret_cast<const char* (*)(Address)>(word_at(word_at(base) + 16));
    cause.exception_what = copy_text(what(base), arena);
  } else if (cause.exception_type == "char const*") {
    cause.exception_what = copy_text(to_pointer<const char>(word_at(object)), arena);
  }
}

}  // namespace

void find_uncaught_exception(process::ModuleSet& modules, unwind::Trace trace, report::Cause& cause,
                             Arena& arena) {
  trace = trace.first(std::min(trace.size(), report::runtime_frames));
  GetExceptionGlobals get_globals = nullptr;
  // An abort inside a `catch` block is not that exception's doing.
  bool is_terminating = false;
  report::for_each_runtime_symbol(modules, trace, [&](std::string_view name, AddressRange code) {
    if (name == "__cxa_get_globals" && get_globals == nullptr)
      get_globals = reinterpret_cast<GetExceptionGlobals>(code.start);
    // A throw out of a noexcept function ends in the personality routine.
    if (name == "_ZSt9terminatev" || name == "__cxa_call_terminate" ||
        name == "__gxx_personality_v0") {
      is_terminating |= std::ranges::any_of(
          trace, [&](const auto& entry) { return code.contains(entry.address.for_lookup()); });
    }
    return !is_terminating || get_globals == nullptr;
  });
  if (!is_terminating || get_globals == nullptr) return;
  if (const Address object = current_exception_object(get_globals)) {
    describe_exception(object, cause, arena);
  }
}

}  // namespace unspool::crash
