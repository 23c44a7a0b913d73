#include <unspool/symbolizer.h>

#include <cerrno>

#include "api/sized_struct.hpp"
#include "api/translate.hpp"
#include "api/walks.hpp"
#include "base/in_pages.hpp"
#include "base/scratch_vector.hpp"
#include "process/module_identity.hpp"
#include "symbolize/binary.hpp"
#include "symbolize/symbolizer.hpp"
#include "symbolize/this_process.hpp"

using namespace unspool;
using api::to_public;
using symbolize::Call;

struct unspool_symbolizer {
  /// Holds what the options point to, and so outlives the engine.
  ScopedArena arena;
  std::optional<symbolize::Symbolizer> engine;
  symbolize::Binary* binary = nullptr;
};

namespace {

Status open_file(unspool_symbolizer& handle, const char* path,
                 const unspool_symbolizer_options& options) {
  UNSPOOL_TRY(folders,
              api::copy_folders(options.debug_dirs, options.debug_dir_count, handle.arena));
  handle.engine.emplace(symbolize::SearchOptions{.debug_folders = folders});
  UNSPOOL_TRY(binary, handle.engine->open(path));
  handle.binary = binary;
  return {};
}

Result<unspool_symbolizer*> create(const char* path, const unspool_symbolizer_options* options) {
  using Options = unspool_symbolizer_options;
  UNSPOOL_TRY(given, api::read_sized(options, &Options::debug_dirs, &Options::debug_dir_count));
  if (path == nullptr) return sys::error_from(-EINVAL);
  auto* handle = create_in_pages<unspool_symbolizer>();
  if (handle == nullptr) return out_of_memory;
  Status status = out_of_memory;
  static_cast<void>(
      symbolize::on_symbolizer_stack([&] { status = open_file(*handle, path, given); }));
  if (status) return handle;
  unspool_symbolizer_close(handle);
  return status.error();
}

}  // namespace

int unspool_symbolize(uintptr_t address, unspool_address_kind kind, unspool_frame_callback callback,
                      void* context) {
  int result = 0;
  const unwind::FrameAddress code = api::from_public(address, kind);
  symbolize::this_process::calls_at(
      code.for_lookup(), [&](const auto& place, std::span<const Call> calls) {
        result = api::hand_over({{code}, place.module, calls}, callback, context);
      });
  return result;
}

int unspool_symbolize_release() { return symbolize::this_process::release() ? 0 : EBUSY; }

unspool_symbolizer* unspool_symbolizer_open(const char* path,
                                            const unspool_symbolizer_options* options,
                                            const char** error) {
  const Result<unspool_symbolizer*> handle = create(path, options);
  if (!handle && error != nullptr) *error = handle.error().message;
  return handle.value_or(nullptr);
}

int unspool_symbolizer_lookup(unspool_symbolizer* symbolizer, uint64_t address,
                              unspool_address_kind kind, unspool_frame_callback callback,
                              void* context) {
  // The frames are gathered first, so that the callback runs on its caller's stack.
  symbolize::Binary& binary = *symbolizer->binary;
  ScratchVector<Call, 8> frames;
  bool has_memory = true;
  const auto gather = [&](const Call& frame) { has_memory &= frames.push_back(frame); };
  const Status ran = symbolize::on_symbolizer_stack([&] {
    if (!binary.is_intact()) return gather({.problem = process::file_changed.message});
    static_cast<void>(binary.calls_at(
        binary.address_of_offset(api::from_public(address, kind).for_lookup()), gather));
  });

  Call failure{.problem = out_of_memory.message};
  for (const Call& frame : ran&& has_memory ? frames.span() : std::span(&failure, 1)) {
    const unspool_frame shown = to_public(frame, address, address, binary.file().path.data());
    if (const int result = callback(&shown, context); result != 0) return result;
  }
  return 0;
}

void unspool_symbolizer_close(unspool_symbolizer* symbolizer) { destroy_in_pages(symbolizer); }
