#include "tools/profile/stored_modules.hpp"

#include <sys/auxv.h>

#include "process/local/local_modules.hpp"
#include "process/module_file.hpp"
#include "process/module_identity.hpp"

namespace unspool::tools {
namespace {

using sampling::PackedFrame;
using sampling::RecordId;

constexpr uint64_t max_copied_file = uint64_t{16} << 20;
constexpr uint64_t max_copied_size = uint64_t{128} << 20;

/// Stands in for a file that is lost, and that no build ID would tell from its successor.
constexpr uint8_t no_image[1] = {};

}  // namespace

void StoredModules::add(RecordId record, const Stored<sampling::ModuleRecord>& stored) {
  const auto [place, is_new] = entries_.try_emplace(record, Entry{stored, {}});
  if (!is_new) return;
  Entry& entry = place->second;
  const uint64_t bias = uint64_t{record} << PackedFrame::offset_bits;
  const auto moved = [&](Address address) {
    return bias + (PackedFrame::can_hold(address - stored.bias) ? address - stored.bias : 0);
  };
  const size_t build_id_size = std::min<size_t>(stored.build_id_size, sizeof stored.build_id);
  entry.module = {.range = {moved(stored.range.start), moved(stored.range.end)},
                  .bias = bias,
                  .path = entry.stored.tail,
                  .build_id = elf::BuildId({stored.build_id, build_id_size})};
  members_[stored.program != 0 ? stored.program : record].push_back(record);
  open_file(entry);
}

void StoredModules::open_file(Entry& entry) {
  process::Module& module = entry.module;
  if (process::is_path_of_vdso(module.path)) {
    // The kernel gives every process the same.
    const auto own = process::find_local_module(sys::auxiliary_value(AT_SYSINFO_EHDR));
    if (own && own->build_id == module.build_id) module.image = own->image;
    return;
  }
  if (module.build_id.empty() && process::stamp_of(module.path.data()) != entry.stored.stamp) {
    module.image = no_image;
    return;
  }
  ScopedArena scratch;
  Result<process::ModuleFile> file = process::open_module_file(module, scratch);
  // A plugin may be overwritten by its next version, which changes a mapping of it too.
  bool needs_copy =
      file && entry.stored.may_be_closed != 0 && file->image.bytes().size() <= max_copied_file;
  if (!file && !module.build_id.empty() && entry.stored.process > 0) {
    process::Module live = module;
    live.range = entry.stored.range;
    live.bias = entry.stored.bias;
    live.process = entry.stored.process;
    file = process::open_module_file(live, scratch);
    needs_copy = static_cast<bool>(file);
  }
  process::Module opened = module;
  if (needs_copy && file->image.bytes().size() <= max_copied_size - copied_size_) {
    opened.image = file->image.bytes();
    copied_size_ += opened.image.size();
  }
  // The symbolizer keeps what it has opened or been given.
  static_cast<void>(files_.symbolizer().binary_of(opened));
}

const process::Module* StoredModules::find(RecordId record) const {
  const auto found = entries_.find(record);
  return found != entries_.end() ? &found->second.module : nullptr;
}

StoredModules::Program& StoredModules::program(RecordId record) {
  const auto [place, is_new] = programs_.try_emplace(record);
  Program& program = place->second;
  if (!is_new) return program;
  std::ranges::sort(members_[record]);
  for (const RecordId member : members_[record]) program.modules.push_back(*find(member));
  program.resolver.emplace(program.modules, process::Module::no_process, files_.symbolizer());
  program.places.emplace(profile_, [this](const process::Module& module) {
    const auto& stored =
        entries_.at(static_cast<RecordId>(module.bias >> PackedFrame::offset_bits)).stored;
    return mapping_of(module, stored.bias, stored.program == 0, files_.symbolizer());
  });
  return program;
}

}  // namespace unspool::tools
