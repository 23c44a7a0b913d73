#include "tools/profile/collector.hpp"

#include <set>

#include "base/text.hpp"

namespace unspool::tools {
namespace {

using sampling::FramesRecord;
using sampling::PackedFrame;
using sampling::RecordId;

/// How many records outside a frame's own may tell which function it is.
constexpr int records_of_callers = 2;
/// More than any stack has in a year on a thousand cores. Sums of these cannot overflow.
constexpr uint64_t max_samples = uint64_t{1} << 39;

/// Innermost first.
std::vector<PackedFrame> frames_of(const Stored<FramesRecord>& stored) {
  std::vector<PackedFrame> frames;
  const size_t count = std::min(stored.tail.size() / sizeof(PackedFrame), FramesRecord::max_frames);
  for (size_t index = count; index-- > 0;)
    frames.push_back(load<PackedFrame>(&stored.tail[index * sizeof(PackedFrame)]));
  return frames;
}

}  // namespace

void Collector::follow_news() {
  generated_.distrust();
  for (const RecordId record : store_.take_news()) {
    if (const auto module = store_.read<sampling::ModuleRecord>(record))
      modules_.add(record, *module);
    if (const auto code = store_.read<sampling::GeneratedRecord>(record))
      generated_.look_up(record, *code);
  }
  // A run that has filled more is long, and hardly minds how long its end takes.
  constexpr uint64_t small_store = uint64_t{4} << 20;
  if (store_.header().used < small_store && read_ahead_.is_due())
    read_ahead_.start(sampled_modules(store_.list()));
}

std::vector<const process::Module*> Collector::sampled_modules(
    const std::vector<RecordId>& records) {
  std::set<RecordId> used;
  for (const RecordId record : records) {
    if (const auto module = store_.read<sampling::ModuleRecord>(record))
      modules_.add(record, *module);
    if (const auto stored = store_.read<FramesRecord>(record)) {
      for (const PackedFrame frame : frames_of(*stored)) used.insert(frame.record());
    }
  }
  std::vector<const process::Module*> modules;
  for (const RecordId record : used) {
    if (const process::Module* module = modules_.find(record)) modules.push_back(module);
  }
  return modules;
}

const Collector::Added* Collector::find_added(uint64_t record) const {
  const auto found = std::ranges::lower_bound(added_, record, {}, &Added::record);
  return found != added_.end() && found->record == record ? &*found : nullptr;
}

void Collector::add_thread(RecordId record, const sampling::ThreadRecord& thread) {
  const auto stop = static_cast<unwind::StopReason>(thread.stop_reason);
  std::string_view name(thread.name, sizeof thread.name);
  name = take_until(name, '\0');
  if (const process::Module* program = modules_.find(thread.program); program && name.empty())
    name = base_name(program->path);
  added_.push_back({record, profile_.root(name, stop == unwind::StopReason::end_of_stack),
                    thread.program, stop});
}

std::vector<unwind::TraceEntry> Collector::native_frames(Stored<FramesRecord> stored) const {
  std::vector<unwind::TraceEntry> entries;
  for (int outside = 0;; ++outside) {
    for (const PackedFrame frame : frames_of(stored)) {
      if (store_.read<sampling::InterpretedRecord>(frame.record())) continue;
      // A gap or generated code is in no module, and so tells nothing of its callee.
      const process::Module* module = modules_.find(frame.record());
      entries.push_back(frame.entry());
      entries.back().address.value += module != nullptr ? module->bias : 0;
    }
    std::optional<Stored<FramesRecord>> parent =
        store_.read<FramesRecord>(static_cast<RecordId>(stored.parent));
    if (!parent || outside == records_of_callers) return entries;
    stored = std::move(*parent);
  }
}

Profile::Number Collector::other_place(RecordId record) {
  if (const auto known = interpreted_places_.find(record); known != interpreted_places_.end())
    return known->second;
  if (const auto code = store_.read<sampling::GeneratedRecord>(record))
    return generated_.place_of(record, *code);
  const auto call = store_.read<sampling::InterpretedRecord>(record);
  if (!call) return profile_.gap();
  return interpreted_places_[record] =
             place_of(profile_, {"", first_chars(call->tail, call->function_size),
                                 drop_chars(call->tail, call->function_size), call->line});
}

bool Collector::add_frames(RecordId record, const Stored<FramesRecord>& stored) {
  const Added* parent = find_added(stored.parent);
  const std::vector<PackedFrame> frames = frames_of(stored);
  if (parent == nullptr || frames.empty() || stored.samples > max_samples) return false;
  Added added = *parent;
  added.record = record;

  StoredModules::Program& program = modules_.program(added.program);
  std::vector<Profile::Number> places;
  auto next = frames.begin();
  const auto add_other = [&] {
    places.push_back(other_place(next->record()));
    ++next;
  };
  const auto add_interpreted = [&] {
    while (next != frames.end() && store_.read<sampling::InterpretedRecord>(next->record()))
      add_other();
    return next != frames.end();
  };
  if (add_interpreted()) {
    program.resolver->resolve(native_frames(stored), [&](const resolve::ResolvedFrame& frame) {
      if (frame.module != nullptr) {
        program.places->append(frame, places);
        ++next;
      } else {
        add_other();
      }
      return add_interpreted();
    });
  }
  for (; !places.empty(); places.pop_back())
    added.stack = profile_.extend(added.stack, places.back());
  profile_.count(added.stack, stored.samples);
  if (added.stop != unwind::StopReason::end_of_stack && stored.samples != 0)
    profile_.incomplete[describe(added.stop)] += stored.samples;
  added_.push_back(added);
  return true;
}

bool Collector::add_stacks() {
  generated_.distrust();
  const std::vector<RecordId> records = store_.list();
  read_ahead_.finish();
  files_.preload(sampled_modules(records));
  bool is_whole = store_.header().magic == sampling::StoreHeader::expected_magic;
  for (const RecordId record : records) {
    if (const auto thread = store_.read<sampling::ThreadRecord>(record))
      add_thread(record, *thread);
    if (const auto frames = store_.read<FramesRecord>(record))
      is_whole &= add_frames(record, *frames);
  }
  // A few may be stubs, as of libffi.
  if (constexpr size_t few = 5; generated_.unnamed_count() > few) {
    profile_.notes.emplace_back(
        "some generated code has no name: have its JIT write a perf map, as `node "
        "--perf-basic-prof` "
        "and `java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit` do");
  }
  return is_whole;
}

}  // namespace unspool::tools
