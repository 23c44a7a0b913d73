#include "sampling/frame_packer.hpp"

#include <link.h>
#include <sys/auxv.h>

#include "base/hash.hpp"
#include "process/image_in_memory.hpp"
#include "process/local/loader.hpp"
#include "process/local/local_memory.hpp"
#include "process/maps.hpp"
#include "process/module_file.hpp"
#include "process/module_identity.hpp"

namespace unspool::sampling {

RecordId FramePacker::begin_stack() {
  has_met_generated_code_ = false;
  const auto may_be_closed = [](const Known& known) { return !known.is_permanent; };
  known_count_ =
      static_cast<size_t>(std::remove_if(known_, known_ + known_count_, may_be_closed) - known_);
  if (program_ != 0) return program_;
  const auto program = process::find_local_module(sys::auxiliary_value(AT_ENTRY));
  if (program) program_ = record_of(*program);
  if (program_ != 0) add_first_libraries();
  return program_;
}

/// A tail call may lead through a library that no sample has a frame of.
void FramePacker::add_first_libraries() {
  const r_debug* loader = process::find_rendezvous();
  for (const link_map* map = loader != nullptr ? loader->r_map : nullptr;
       map != nullptr && process::is_permanent(map); map = map->l_next) {
    if (const auto module = process::find_local_module(to_address(map->l_ld))) record_of(*module);
  }
}

std::string_view FramePacker::mapped_path(const process::LocalModule& module) {
  if (!module.image.empty()) return module.path;
  process::LocalMemory memory;
  const process::HeaderPage page(memory, module.range.start);
  const Result<elf::Image> headers = page.parse();
  return (headers ? process::read_mapped_path(module, *headers, path_) : std::nullopt)
      .value_or(module.path);
}

RecordId FramePacker::record_of(const process::LocalModule& module) {
  ModuleRecord fields{.program = module.is_program ? 0 : program_,
                      .process = process_.id,
                      .bias = module.bias,
                      .range = module.range,
                      .may_be_closed = static_cast<uint8_t>(!module.permanent)};
  // A file that has been deleted has a mark after its path, and so no stamp.
  const Bytes build_id = module.build_id.bytes();
  std::string_view path = build_id.empty() ? mapped_path(module) : module.path;
  if (build_id.empty()) fields.stamp = process::stamp_of(path.data());
  const uint64_t key = mix(mix(mix(fields.program) ^ fields.stamp, build_id), as_bytes(path));
  if (const RecordId known = store_.find(key)) return known;

  if (!build_id.empty()) path = mapped_path(module);
  fields.build_id_size = static_cast<uint8_t>(build_id.size());
  std::ranges::copy(build_id, fields.build_id);
  return store_.add(key, fields, as_bytes(process::without_deleted_mark(path)));
}

RecordId FramePacker::record_of_generated(Address address) {
  has_met_generated_code_ = true;
  GeneratedRecord fields{.process = process_.id, .address = address};
  static_cast<void>(
      process::LocalMemory().read(align_down(address, sizeof fields.code), fields.code));
  const uint64_t key = mix(mix(process_.mark) ^ address, fields.code);
  if (const RecordId known = store_.find(key)) return known;
  return store_.add(key, fields);
}

const FramePacker::Known* FramePacker::find_module(Address address, ModuleVisitor visit_new) {
  if (last_ < known_count_ && known_[last_].range.contains(address)) return &known_[last_];
  for (last_ = 0; last_ < known_count_; ++last_) {
    if (known_[last_].range.contains(address)) return &known_[last_];
  }
  const Result<process::LocalModule> module = process::find_local_module(address);
  if (!module) return nullptr;
  const RecordId record = record_of(*module);
  visit_new(*module, record);
  if (known_count_ == std::size(known_)) known_count_ = 0;
  last_ = known_count_++;
  known_[last_] = {module->has_gaps ? module->part_at(address) : module->range, module->bias,
                   record, module->permanent};
  return &known_[last_];
}

PackedFrame FramePacker::pack(unwind::TraceEntry entry, ModuleVisitor visit_new) {
  const Address address = entry.address.for_lookup();
  const Known* module = find_module(address, visit_new);
  const bool is_in_module =
      module != nullptr && PackedFrame::can_hold(entry.address.value - module->bias);
  entry.address.value = is_in_module ? entry.address.value - module->bias : 0;
  const RecordId record = is_in_module ? module->record : record_of_generated(address);
  return record != 0 ? PackedFrame(record, entry) : PackedFrame();
}

}  // namespace unspool::sampling
