#include "compat/libbacktrace/state.hpp"

#include "base/hash.hpp"
#include "base/scratch_vector.hpp"
#include "process/local/local_memory.hpp"
#include "process/module_identity.hpp"
#include "symbolize/symbolizer.hpp"

using namespace unspool;
using symbolize::Binary;
using symbolize::Call;

namespace {

constinit Arena arena;
constinit backtrace_state without_file;
constinit symbolize::LazyMap<backtrace_state> states_by_path;
constinit symbolize::Lazy<symbolize::Symbolizer> given_files;

}  // namespace

backtrace_state* backtrace_state::for_file(const char* path, bool gives_more_data) {
  symbolize::this_process::leave_names_mangled();
  if (path == nullptr && !gives_more_data) return &without_file;
  const std::string_view given = path != nullptr ? path : "";
  const auto set_up = [&](backtrace_state& fresh) -> Status {
    UNSPOOL_TRY(copy, arena.copy(given));
    fresh.path = copy;
    fresh.gives_more_data = gives_more_data;
    return {};
  };
  return states_by_path.get(arena, mix(gives_more_data ? 1 : 0, as_bytes(given)), set_up)
      .value_or(nullptr);
}

Result<Binary*> backtrace_state::open(const Place& place) {
  UNSPOOL_TRY(binary, binary_.get(arena, [&](Binary*& result) -> Status {
    UNSPOOL_TRY(symbolizer, given_files.get(arena, [](const auto&) { return Status(); }));
    UNSPOOL_TRY(opened, symbolizer->open(path.data()));
    process::LocalMemory memory;
    if (!process::is_file_of(*place.module, opened->file().image, &memory)) {
      return Error{ErrorKind::mismatch, "the file is of another build"};
    }
    result = opened;
    return {};
  }));
  if (!(*binary)->is_intact()) return process::file_changed;
  return *binary;
}

std::span<const Call> backtrace_state::calls_at(const Place& place, Address address) {
  if (path.empty() || !place.is_program) return {};
  const auto look_up = [&](std::span<const Call>& result) -> Status {
    UNSPOOL_TRY(binary, open(place));
    ScratchVector<Call, 16> found;
    bool has_memory = true;
    UNSPOOL_CHECK(binary->calls_at(address - place.bias, [&](const Call& call) {
      // The text is copied, since the file may be cut short later.
      const Result<std::string_view> name = arena.copy(call.linkage_name);
      const Result<std::string_view> file = arena.copy(call.file);
      has_memory = has_memory && name && file &&
                   found.push_back({.linkage_name = *name,
                                    .file = *file,
                                    .line = call.line,
                                    .discriminator = call.discriminator});
    }));
    if (!has_memory) return out_of_memory;
    UNSPOOL_TRY(copy, arena.copy(found.span()));
    result = copy;
    return {};
  };
  const auto calls = calls_.get(arena, address, [&](std::span<const Call>& result) {
    Status status = out_of_memory;
    static_cast<void>(symbolize::on_symbolizer_stack([&] { status = look_up(result); }));
    return status;
  });
  return calls ? **calls : std::span<const Call>();
}

symbolize::Symbol backtrace_state::symbol_at(const Place& place, Address address) {
  symbolize::Symbol symbol;
  if (path.empty() || !place.is_program) return symbol;
  static_cast<void>(symbolize::on_symbolizer_stack([&] {
    const Result<Binary*> binary = open(place);
    if (binary) symbol = (*binary)->symbol_at(address - place.bias).value_or({});
  }));
  if (!symbol.name.empty()) symbol.start += place.bias;
  return symbol;
}
