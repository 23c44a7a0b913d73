#include "crash/reporting/uncaught_exception.hpp"

#include <algorithm>

#include "base/loop_check.hpp"
#include "base/text.hpp"
#include "crash/cxx_abi.hpp"
#include "crash/throw_sites.hpp"
#include "symbolize/names/demangle.hpp"

namespace unspool::crash {
namespace {

constexpr size_t longest_message = 4096;

/// Reads the ABI's records of one process. What cannot be read counts as zero.
class ExceptionReader {
 public:
  ExceptionReader(process::Process& process, Arena& arena) : process_(process), arena_(arena) {}

  Address word_at(Address address) const {
    uint64_t word = 0;
    return process_.memory().read_word(address, word) ? word : 0;
  }

  void describe(Address object, report::Cause& cause) {
    const Address type = word_at(object - exception_type_distance);
    cause.exception_type = symbolize::demangle_type(text_at(name_of_type(type)), arena_);
    if (cause.exception_type == "char const*") {
      cause.exception_what = text_at(word_at(object));
    } else if (process_.proc_id() != process::Module::this_process) {
      // No function can be called there, but these two start with a pointer to their message.
      for (const std::string_view name : {"St13runtime_error", "St11logic_error"}) {
        if (const Address base = find_base(name, type, object))
          cause.exception_what = text_at(word_at(base + 8));
      }
    } else if (const Address base = find_base("St9exception", type, object)) {
      // `what` follows the two destructors in the virtual table.
      const auto what = reinterpret_cast<const char* (*)(Address)>(word_at(word_at(base) + 16));
      cause.exception_what = text_at(to_address(what(base)));
    }
  }

  /// The address of the `ThrowSites`; 0 if there are none.
  Address find_sites(unwind::Trace trace) const {
    process::ModuleSet& modules = process_.modules();
    Address sites = 0;
    for (size_t index = 0; sites == 0 && index < modules.modules().size(); ++index) {
      const process::Module& module = modules.modules()[index];
      const auto is_inside = [&](const auto& entry) {
        return module.range.contains(entry.address.value);
      };
      if (!base_name(module.path).starts_with("libunspool-exceptions") &&
          std::ranges::none_of(trace, is_inside))
        continue;
      modules.with_file(index, [&](const elf::Image& file) {
        if (const auto section = file.find_section(UNSPOOL_THROW_SITES_SECTION))
          sites = module.bias + section->address;
      });
    }
    return sites != 0 && word_at(sites) == ThrowSites::current_version ? sites : 0;
  }

  unwind::Trace site_of(Address sites, Address object) const {
    Address slot = word_at(word_at(sites + offsetof(ThrowSites, buckets)) +
                           ThrowSites::bucket_of(object) * sizeof(Address));
    for (LoopCheck check; slot != 0 && word_at(slot) != object;)
      slot = check.pass(slot) ? word_at(slot + offsetof(ThrowSlot, next)) : 0;
    if (slot == 0) return {};
    const Address site = word_at(slot + offsetof(ThrowSlot, site));
    const size_t count =
        std::min(word_at(site + offsetof(ThrowSite, count)), ThrowSite::most_frames);
    const std::span<unwind::TraceEntry> trace =
        arena_.array<unwind::TraceEntry>(count).value_or({});
    for (size_t index = 0; index < trace.size(); ++index)
      trace[index].address.value = word_at(site + sizeof(ThrowSite) + index * sizeof(Address));
    return trace;
  }

 private:
  std::string_view text_at(Address address) const {
    uint8_t buffer[longest_message];
    std::string_view text = as_text({buffer, process_.memory().fetch(address, buffer)});
    return arena_.copy(take_until(text, '\0')).value_or({});
  }

  Address name_of_type(Address type) const {
    const Address name = word_at(type + 8);
    char first = 0;
    // gcc marks the names of local types.
    return process_.memory().read_into(name, first) && first == '*' ? name + 1 : name;
  }

  bool is_named(Address type, std::string_view name) const {
    char buffer[48];
    return process_.memory().read_text(name_of_type(type), buffer) == name;
  }

  /// The part of an object that has this type, found through the ABI's descriptions of bases.
  Address find_base(std::string_view name, Address type, Address object, int depth = 0) {
    if (is_named(type, name)) return object;
    if (depth == 32) return 0;
    const Address kind = word_at(word_at(type) - 8);
    if (is_named(kind, "N10__cxxabiv120__si_class_type_infoE"))
      return find_base(name, word_at(type + 16), object, depth + 1);
    if (!is_named(kind, "N10__cxxabiv121__vmi_class_type_infoE")) return 0;
    const Address end = type + 24 + (word_at(type + 16) >> 32) * 16;
    for (Address base = type + 24; base < end && bases_left_ > 0; base += 16) {
      --bases_left_;
      const auto offset_and_flags = static_cast<int64_t>(word_at(base + 8));
      auto offset = static_cast<uint64_t>(offset_and_flags >> 8);
      const bool is_virtual = (offset_and_flags & 1) != 0;
      if (is_virtual) offset = word_at(word_at(object) + offset);
      if (const Address found = find_base(name, word_at(base), object + offset, depth + 1))
        return found;
    }
    return 0;
  }

  process::Process& process_;
  Arena& arena_;
  int bases_left_ = 1024;
};

/// An abort inside a `catch` block is not that exception's doing.
bool is_terminating(process::ModuleSet& modules, unwind::Trace trace, Address& get_globals) {
  trace = trace.first(std::min(trace.size(), report::runtime_frames));
  bool is_found = false;
  report::for_each_runtime_symbol(modules, trace, [&](std::string_view name, AddressRange code) {
    if (name == "__cxa_get_globals" && get_globals == 0) get_globals = code.start;
    // A throw out of a noexcept function ends in the personality routine.
    if (name == "_ZSt9terminatev" || name == "__cxa_call_terminate" ||
        name == "__gxx_personality_v0") {
      is_found |= std::ranges::any_of(
          trace, [&](const auto& entry) { return code.contains(entry.address.for_lookup()); });
    }
    return !is_found || get_globals == 0;
  });
  return is_found;
}

/// Whether the frames of a throw are still on the stack.
bool is_within(unwind::Trace site, unwind::Trace trace) {
  const auto value_of = [](const unwind::TraceEntry& entry) { return entry.address.value; };
  const auto is_same = [&](const auto& one, const auto& other) {
    return value_of(one) == value_of(other);
  };
  return std::search(trace.begin(), trace.end(), site.begin(), site.end(), is_same) != trace.end();
}

}  // namespace

void find_uncaught_exception(process::Process& process, report::Thread& thread,
                             report::Cause& cause, Arena& arena) {
  Address get_globals = 0;
  if (!cause.is_own_abort() || !is_terminating(process.modules(), thread.trace, get_globals))
    return;
  ExceptionReader reader(process, arena);
  const unwind::Trace top =
      thread.trace.first(std::min(thread.trace.size(), ThrowSite::most_frames));
  const Address sites = reader.find_sites(top);
  Address globals = 0;
  if (process.proc_id() == process::Module::this_process) {
    if (get_globals != 0)
      globals = to_address(reinterpret_cast<GetExceptionGlobals>(get_globals)());
  } else if (const uint64_t offset =
                 sites != 0 ? reader.word_at(sites + offsetof(ThrowSites, globals_offset)) : 0) {
    globals = thread.thread_pointer + offset;
  }
  const Address object = globals != 0 ? current_exception_object(
                                            globals, [&](Address at) { return reader.word_at(at); })
                                      : 0;
  if (object == 0) return;
  if (const unwind::Trace site = sites != 0 ? reader.site_of(sites, object) : unwind::Trace();
      !is_within(site.first(std::min(site.size(), ThrowSite::most_frames / 2)), top)) {
    thread.throw_site = site;
  }
  reader.describe(object, cause);
}

}  // namespace unspool::crash
