#include "inspect/sample_unwinder.hpp"

#include "base/in_pages.hpp"
#include "process/module_identity.hpp"

namespace unspool::inspect {
namespace {

/// Whether two modules would have memory in the same place. One may lie in a gap of the other.
bool collide(const process::Module& one, const process::Module& other) {
  if (!one.range.overlaps(other.range)) return false;
  const bool is_first_outer = one.range.start < other.range.start;
  const process::Module& outer = is_first_outer ? one : other;
  const AddressRange inner = is_first_outer ? other.range : one.range;
  const Result<elf::Image> headers = elf::Image::parse(outer.image);
  if (!headers || inner.start == outer.range.start || inner.end > outer.range.end) return true;
  for (size_t index = 0; index < headers->segment_count(); ++index) {
    const elf::Segment segment = headers->segment(index);
    const Address start = outer.bias + segment.address;
    if (segment.type == PT_LOAD && inner.overlaps({start, start + segment.memory_size}))
      return true;
  }
  return false;
}

}  // namespace

/// All that is kept for one module.
struct SampleUnwinder::Loaded {
  explicit Loaded(std::span<const std::string_view> debug_folders)
      : symbolizer({.debug_folders = debug_folders, .borrows_images = true}) {}

  /// The `RunGuarded` for its look-ups.
  Status operator()(FunctionRef<void()> work) const {
    return process::is_intact(image, module.build_id) ? symbolize::on_symbolizer_stack(work)
                                                      : process::file_changed;
  }

  symbolize::Symbolizer symbolizer;
  /// Its file is in the symbolizer's arena.
  process::Module module;
  elf::Image image;
  resolve::ModuleResolver resolver{{&module, 1}, process::Module::no_process, symbolizer, *this};
};

SampleUnwinder::~SampleUnwinder() {
  for (Loaded* loaded : loaded_) destroy_in_pages(loaded);
}

Status SampleUnwinder::add_module(const process::SuppliedModule& supplied) {
  auto* fresh = create_in_pages<Loaded>(debug_folders_);
  if (fresh == nullptr) return out_of_memory;
  const Result<bool> is_kept = load(supplied, *fresh);
  if (!is_kept.value_or(false)) destroy_in_pages(fresh);
  return is_kept ? Status() : is_kept.error();
}

Result<bool> SampleUnwinder::load(const process::SuppliedModule& supplied, Loaded& fresh) {
  if (!loaded_.reserve(loaded_.size() + 1)) return out_of_memory;
  Arena& storage = fresh.symbolizer.arena();
  UNSPOOL_TRY(module, process_.open_module(supplied, storage));
  UNSPOOL_TRY(image, elf::Image::parse(module.image));
  fresh.module = module;
  fresh.image = image;

  process::ModuleSet& modules = process_.modules();
  modules.distrust_open_files();
  const size_t lower = count_modules_up_to(modules.modules(), module.range.start);
  const size_t first = lower - std::min(lower, process::max_modules_in_gaps);
  for (size_t index = count_modules_up_to(modules.modules(), module.range.end - 1);
       index-- != first;) {
    const process::Module& other = modules.modules()[index];
    if (!other.range.overlaps(module.range)) continue;
    const bool is_intact = static_cast<bool>(modules.file(index));
    // A profiler hears of a module once for each executable mapping.
    if (is_intact && !module.build_id.empty() && is_same_module(other, module)) return false;
    if (!is_intact || collide(other, module)) remove(index);
  }
  UNSPOOL_CHECK(modules.add_open(module, image, storage));
  static_cast<void>(loaded_.insert(modules.index_at(module.range.start).value_or(0), &fresh));
  unwinder_.tables().forget({module.range.start, module.range.start + 1});
  return true;
}

bool SampleUnwinder::remove_module(Address address) {
  const std::optional<size_t> index = process_.modules().index_at(address);
  if (index) remove(*index);
  return index.has_value();
}

void SampleUnwinder::remove(size_t index) {
  unwinder_.forget(loaded_[index]->module.range);
  process_.forget_code();
  process_.modules().remove(index);
  destroy_in_pages(loaded_[index]);
  loaded_.erase(index, index + 1);
}

/// In an epilogue, x86-64 tables still place a register where it was pushed. That is below sp by
/// now, where a copy of the stack does not reach, and the register has its value back.
void SampleUnwinder::keep_popped_registers(const unwind::Frame& first, unwind::Frame& caller) {
  if (!first.is_interrupted() || caller.is_interrupted()) return;
  for (size_t slot = 0; slot < process_.architecture().register_count; ++slot) {
    const unwind::Location place = caller.registers[slot];
    uint64_t value = 0;
    if (place.kind == unwind::Location::Kind::memory && place.word < first.sp &&
        !process_.memory().read_word(place.word, value)) {
      caller.registers.set(slot, first.registers[slot]);
    }
  }
}

void SampleUnwinder::name(Address address, NameVisitor visit) {
  if (const std::optional<size_t> index = process_.modules().index_at(address))
    return loaded_[*index]->resolver.name(address, visit);
  const symbolize::Call unnamed{.problem = resolve::in_no_module.message};
  visit(nullptr, {&unnamed, 1});
}

}  // namespace unspool::inspect
