#include "sampling/interpreted_stack.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"
#include "process/interpreters/interpreters.hpp"
#include "process/local/unloadable_code.hpp"
#include "process/module_file.hpp"

namespace unspool::sampling {
namespace {

constexpr Error too_many_calls{ErrorKind::too_large, "too many interpreted calls"};
/// Bounds the memory of a program that compiles new code all the time.
constexpr size_t max_remembered_places = size_t{1} << 15;

bool may_have_interpreter(const process::LocalModule& module) {
  // The names of its many extensions look like its own, but for the prefix.
  const std::string_view name = base_name(module.path);
  return module.is_program ||
         (name.starts_with("lib") && process::Interpreters::is_usual_name(name));
}

}  // namespace

bool InterpretedStack::ProbedPages::read(Address address, std::span<uint8_t> out) {
  if (address < sys::min_page_size || out.size() > UINT64_MAX - address) return false;
  const bool is_on_stack = process::known_thread_stack().contains(address, out.size());
  for (Address page = align_down(address, sys::min_page_size);
       !is_on_stack && page < address + out.size(); page += sys::min_page_size) {
    Address& slot = pages_[(mix(page) >> 32) % pages_.size()];
    if (slot != page && !process::is_readable(page)) return false;
    slot = page;
  }
  std::memcpy(out.data(), to_pointer(address), out.size());
  return true;
}

void InterpretedStack::look_in(const process::LocalModule& module, RecordId record) {
  if (!may_have_interpreter(module)) return;
  const std::span searched(searched_.data(), searched_count_);
  Searched* place = std::to_address(std::ranges::find(searched, record, &Searched::record));
  const bool is_new = place == searched.data() + searched.size();
  if (is_new ? searched_count_ == searched_.size() : place->bias == module.bias) return;
  if (is_new) ++searched_count_;
  *place = {record, module.bias, nullptr};

  ScopedArena scratch;
  const Result<process::ModuleFile> file = process::open_module_file(module, scratch);
  if (!file) return;
  memory_.forget();
  const auto found = process::Interpreters::find(file->image, module.bias, memory_, arena_);
  place->interpreter = found.value_or(nullptr);
  if (!found)
    store_.keep(NoteRecord{Obstacle::unknown_interpreter}, as_bytes(found.error().message));
}

process::Interpreter* InterpretedStack::running_in(std::span<const PackedFrame> frames) {
  for (const Searched& module : std::span(searched_.data(), searched_count_)) {
    if (module.interpreter != nullptr &&
        std::ranges::find(frames, module.record, &PackedFrame::record) != frames.end())
      return module.interpreter;
  }
  return nullptr;
}

Status InterpretedStack::add(const process::InterpretedCall* call) {
  if (call == nullptr) return out_of_memory;
  if (records_.size() == max_calls) return too_many_calls;
  Kept& kept = kept_[(mix(to_address(call)) >> 32) % kept_.size()];
  if (kept.call != call) {
    const InterpretedRecord fields{call->line, static_cast<uint32_t>(call->function.size())};
    kept = {call, store_.keep(fields, as_bytes(call->function), as_bytes(call->file))};
  }
  return records_.push_back(kept.record) ? Status() : out_of_memory;
}

Status InterpretedStack::end_run(Address on_stack) {
  const bool is_empty = records_.size() == (runs_.empty() ? 0 : runs_.back().end);
  return is_empty || runs_.push_back({on_stack, records_.size()}) ? Status() : out_of_memory;
}

Status InterpretedStack::read_state(const process::InterpreterThread& state) {
  memory_.forget();
  records_.clear();
  if (!calls_ || calls_->memo_count() > max_remembered_places) {
    calls_.emplace();
    kept_ = {};
  }
  const Status status = interpreter_->read_calls(memory_, ++round_, state, *calls_, *this);
  // What comes before damage may be wrong too.
  if (!status) runs_.clear();
  return status;
}

bool InterpretedStack::read_as_before(const SampledThread& thread) {
  runs_.clear();
  return interpreter_ != nullptr && thread.state.state != 0 && read_state(thread.state) &&
         has_calls();
}

Status InterpretedStack::search(std::span<const PackedFrame> frames, SampledThread& thread) {
  process::Interpreter* const found = running_in(frames);
  if (found == nullptr) return {};
  interpreter_ = found;
  // Other threads free their states meanwhile, so the kernel has to do this reading.
  process::CodeMemory list;
  Status status;
  const Status listed =
      found->for_each_thread(list, [&](const process::InterpreterThread& state) -> Status {
        if (state.id != thread.id && state.id != thread.first_id) return {};
        status = read_state(state);
        if (!has_calls()) return {};
        thread.state = state;
        return Error{ErrorKind::not_found, "the search is over"};
      });
  return has_calls() || !status ? status : listed;
}

void InterpretedStack::take(AddressRange frame, FunctionRef<void(PackedFrame)> visit) {
  for (; taken_runs_ < runs_.size() && frame.contains(runs_[taken_runs_].on_stack); ++taken_runs_) {
    for (size_t index = taken_runs_ == 0 ? 0 : runs_[taken_runs_ - 1].end;
         index < runs_[taken_runs_].end; ++index) {
      visit(records_[index] != 0 ? PackedFrame(records_[index]) : PackedFrame());
    }
  }
}

}  // namespace unspool::sampling
