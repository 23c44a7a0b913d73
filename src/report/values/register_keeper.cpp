#include "report/values/register_keeper.hpp"

namespace unspool::report {
namespace {

using unwind::Frame;
using unwind::Location;
using unwind::RegisterChange;
using unwind::Walker;

constexpr uint32_t few_frames = 16;
constexpr size_t vector_size = 16;

/// Where a signal's context has the first vector register; 0 if it has none.
Address vectors_in_context(const Walker& walker, Address context) {
  const arch::Architecture& architecture = walker.architecture;
  uint64_t word = 0;
  if (architecture.elf_machine == EM_X86_64) {
    constexpr size_t pointer_offset = 224;
    const bool has_set = walker.memory.read_word(context + pointer_offset, word) && word != 0;
    return has_set ? word + architecture.vectors_offset : 0;
  }
  const Address record = context + architecture.signal_context_mark_offset;
  const bool has_set =
      walker.memory.read_word(record, word) && word == architecture.signal_context_mark;
  return has_set ? record + vector_size : 0;
}

}  // namespace

void RegisterKeeper::begin(const Walker& walker, const Frame& first, const WalkStart& start) {
  index_ = 0;
  inner_limit_ = kept_ < budget ? inner_frames : few_frames;
  note_all(walker, first, 0, start);
}

void RegisterKeeper::mark(const Frame& frame) {
  older_mark_ = newer_mark_;
  newer_mark_ = {frame, index_};
}

void RegisterKeeper::add_outer_frames(const Walker& walker) {
  if (!newer_mark_) return;
  auto [frame, index] = older_mark_.value_or(*newer_mark_);
  note_all(walker, frame, index, {});
  for (Address sp = frame.sp; ++index < index_ && walker.step(frame).is_taken(); sp = frame.sp)
    note(walker, frame, index, sp);
}

void RegisterKeeper::push(uint32_t index, uint64_t column, std::optional<uint64_t> value) {
  has_memory_ = has_memory_ && changes_.push_back({index, static_cast<uint8_t>(column),
                                                   value.has_value(), value.value_or(0)});
}

void RegisterKeeper::note(const Walker& walker, const Frame& frame, uint32_t index,
                          Address callee_sp) {
  if (frame.is_interrupted())
    return note_all(walker, frame, index,
                    {.context = callee_sp + walker.architecture.signal_context_offset});
  if (frame.guessed) return note_all(walker, frame, index, {});
  note_general(walker, frame, index);
}

void RegisterKeeper::note_all(const Walker& walker, const Frame& frame, uint32_t index,
                              const WalkStart& start) {
  const arch::Architecture& architecture = walker.architecture;
  push(index, RegisterChange::every_column, std::nullopt);
  noted_.forget_all();
  // Code without tables may have changed any register but fp. They stay unknown until a frame is
  // met that has saved them.
  if (frame.guessed || start.are_registers_doubtful) noted_ = frame.registers;
  if (frame.guessed) noted_.set(architecture.fp, {});
  note_general(walker, frame, index);
  if (!frame.is_interrupted() || start.are_registers_doubtful) return;
  note_vectors(walker, index, start);

  // A system call that is to be made again has overwritten these two already.
  constexpr uint8_t rcx = 2;
  constexpr uint8_t r11 = 11;
  if (architecture.elf_machine == EM_X86_64 &&
      walker.read(frame.registers[rcx]).value_or(0) ==
          frame.pc + architecture.system_call_code.size()) {
    push(index, rcx, std::nullopt);
    push(index, r11, std::nullopt);
  }
}

void RegisterKeeper::note_general(const Walker& walker, const Frame& frame, uint32_t index) {
  const arch::Architecture& architecture = walker.architecture;
  for (size_t slot = 0;
       slot < dwarf::vector_granules_slot && architecture.tracked_slots >> slot != 0; ++slot) {
    const Location location = frame.registers[slot];
    const Location former = noted_[slot];
    if (slot == architecture.sp || slot == architecture.pc ||
        (location.kind == former.kind &&
         (location.kind == Location::Kind::unknown || location.word == former.word))) {
      continue;
    }
    noted_.set(slot, location);
    const Result<uint64_t> value = walker.read(location);
    push(index, dwarf::column_of_slot(slot), value ? std::optional(*value) : std::nullopt);
  }
  push(index, architecture.sp, frame.sp_is_estimate ? std::nullopt : std::optional(frame.sp));
}

void RegisterKeeper::note_vectors(const Walker& walker, uint32_t index, const WalkStart& start) {
  const arch::Architecture& architecture = walker.architecture;
  const size_t size = architecture.vector_count * vector_size;
  std::optional<Bytes> vectors = slice(start.vector_set, architecture.vectors_offset, size);
  uint8_t copy[32 * vector_size];
  const Address stored = start.context != 0 ? vectors_in_context(walker, start.context) : 0;
  if (stored != 0 && walker.memory.read(stored, {copy, size})) vectors = Bytes(copy, size);
  for (size_t number = 0; vectors && number < architecture.vector_count; ++number)
    push(index, architecture.first_vector + number,
         load<uint64_t>(&(*vectors)[number * vector_size]));
}

void RegisterKeeper::finish(Thread& thread, Arena& arena) {
  const Gap gap = thread.gap;
  // The walk's last step leads nowhere, and the trace may have lost frames that are here.
  changes_.erase_if([&](const RegisterChange& change) {
    return change.frame >= thread.trace.size() + gap.count ||
           (change.frame >= gap.index && change.frame < gap.index + gap.count);
  });
  for (RegisterChange& change : changes_) {
    if (change.frame >= gap.index) change.frame -= static_cast<uint32_t>(gap.count);
  }
  thread.frame_registers = {};
  if (has_memory_) thread.frame_registers.changes = arena.copy(changes_.span()).value_or({});
  kept_ += changes_.size();
  changes_.clear();
  has_memory_ = true;
  older_mark_.reset();
  newer_mark_.reset();
}

}  // namespace unspool::report
