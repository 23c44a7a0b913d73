#include "process/interpreters/interpreters.hpp"

#include <algorithm>

#include "base/equal_span.hpp"

namespace unspool::process {
namespace {

struct Language {
  FindInterpreter find;
  /// What the name of its file usually contains.
  std::string_view file_name;
};

constexpr Language languages[] = {{find_python, "python"}};

constexpr Error too_many_threads{
    ErrorKind::too_large,
    "interpreted calls are missing: the interpreter lists over 65,536 threads"};
constexpr Error too_many_calls{ErrorKind::too_large,
                               "some interpreted calls are missing: there are too many"};

/// Just under the usual size of a stack, so that the next one is out of reach.
constexpr uint64_t farthest_sighting = uint64_t{7} << 20;

}  // namespace

class Interpreters::Sink final : public CallSink {
 public:
  explicit Sink(Interpreters& owner) : owner_(owner), first_(owner.calls_.size()) {}

  Status add(const InterpretedCall* call) override {
    if (++owner_.calls_read_ > max_calls_in_all) return too_many_calls;
    // The reader goes on, to find where those that are kept belong.
    has_left_out_ = owner_.calls_.size() >= max_calls;
    if (has_left_out_) return {};
    return call != nullptr && owner_.calls_.push_back(call) ? Status() : out_of_memory;
  }

  Status end_run(Address on_stack) override {
    const size_t first = std::exchange(first_, owner_.calls_.size());
    if (++owner_.calls_read_ > max_calls_in_all) return too_many_calls;
    const Run run{on_stack, first, first_ - first, owner_.candidates_.size(), false};
    return run.count == 0 || owner_.runs_.push_back(run) ? Status() : out_of_memory;
  }

  bool has_left_out() const { return has_left_out_; }

 private:
  Interpreters& owner_;
  bool has_left_out_ = false;
  size_t first_;
};

bool Interpreters::is_usual_name(std::string_view file_name) {
  return std::ranges::any_of(languages, [&](const Language& language) {
    return file_name.find(language.file_name) != std::string_view::npos;
  });
}

Result<Interpreter*> Interpreters::find(const elf::Image& file, uint64_t bias, Memory& memory,
                                        Arena& arena) {
  for (const Language& language : languages) {
    const Result<Interpreter*> result = language.find(file, bias, memory, arena);
    if (!result || *result != nullptr) return result;
  }
  return static_cast<Interpreter*>(nullptr);
}

void Interpreters::look_in(ModuleSet& modules, size_t index) {
  const Module& module = modules.modules()[index];
  if (found_.size() == max_interpreters ||
      std::ranges::count(found_, module.range.start, &Found::module_start) != 0) {
    return;
  }
  modules.with_file(index, [&](const elf::Image& file) {
    const Result<Interpreter*> result = find(file, module.bias, memory_, arena_);
    if (result && *result == nullptr) return;
    static_cast<void>(
        found_.push_back({module.range.start, module.build_id, result.value_or(nullptr),
                          result ? Status() : result.error()}));
  });
}

void Interpreters::drop_unloaded(const ModuleSet& modules) {
  const size_t count = found_.size();
  found_.erase_if([&](const Found& found) {
    const std::optional<size_t> index = modules.index_at(found.module_start);
    return !index || modules.modules()[*index].range.start != found.module_start ||
           modules.modules()[*index].build_id != found.build_id;
  });
  if (found_.size() == count) return;
  listed_.clear();
  sightings_.clear();
}

void Interpreters::list_threads() {
  listed_.clear();
  for (size_t owner = 0; owner < found_.size(); ++owner) {
    Found& found = found_[owner];
    if (found.interpreter == nullptr) continue;
    const Status status =
        found.interpreter->for_each_thread(memory_, [&](const InterpreterThread& thread) -> Status {
          if (listed_.size() == max_threads) return too_many_threads;
          return listed_.push_back({thread, owner}) ? Status() : out_of_memory;
        });
    found.list_problem = status;
  }
  std::ranges::sort(listed_, {}, [](const Listed& listed) { return listed.thread.id; });
}

Status Interpreters::read(const Listed& listed, InterpretedCalls& calls) {
  const size_t known_runs = runs_.size();
  Sink sink(*this);
  const Status status = found_[listed.owner].interpreter->read_calls(memory_, memory_.round(),
                                                                     listed.thread, calls, sink);
  // What comes before damage may be wrong too.
  if (status) {
    static_cast<void>(sink.end_run(0));
  } else {
    runs_.truncate(known_runs);
  }
  return status && sink.has_left_out() ? too_many_calls : status;
}

void Interpreters::survey(InterpretedCalls& calls) {
  if (empty()) return;
  memory_.clear();
  // The second time, names and lines are known, and only that is read which a pause will need.
  for (int pass = 0; pass < 2; ++pass) {
    memory_.clear_notes();
    if (pass != 0) memory_.forget();
    list_threads();
    sightings_.clear();
    calls_read_ = 0;
    for (const Listed& listed : listed_) {
      runs_.clear();
      calls_.clear();
      // A thread that is running may look damaged.
      static_cast<void>(read(listed, calls));
      found_[listed.owner].interpreter->held_lock(memory_, listed.thread);
      if (!runs_.empty()) static_cast<void>(sightings_.push_back({runs_.back().on_stack, listed}));
      for (const Run& run : runs_) join({&run, 1}, calls);
    }
  }
  std::ranges::sort(sightings_, {}, &Sighting::on_stack);
  calls_read_ = 0;
  for (Found& found : found_) {
    if (found.interpreter != nullptr) found.problem = {};
  }
}

void Interpreters::catch_up() {
  memory_.fetch_noted();
  list_threads();
}

void Interpreters::add_candidate(const Listed& listed, bool has_its_id, InterpretedCalls& calls) {
  if (!candidates_.reserve(candidates_.size() + 1)) return;
  Found& found = found_[listed.owner];
  const size_t known_runs = runs_.size();
  if (const Status status = read(listed, calls); !status) found.problem = status;
  static_cast<void>(candidates_.push_back({has_its_id, runs_.size() > known_runs, false,
                                           found.interpreter->held_lock(memory_, listed.thread)}));
}

void Interpreters::begin_thread(int id, Address sp, InterpretedCalls& calls) {
  candidates_.clear();
  runs_.clear();
  calls_.clear();
  const auto id_of = [](const Listed& listed) { return listed.thread.id; };
  for (const Listed& listed : equal_span(listed_.span(), id, id_of))
    add_candidate(listed, true, calls);
  // IDs differ across PID namespaces and may be left from before a fork. The stack does not lie.
  const Sighting* above = std::ranges::lower_bound(sightings_, sp, {}, &Sighting::on_stack);
  if (above != sightings_.end() && above->on_stack - sp < farthest_sighting &&
      above->listed.thread.id != id) {
    add_candidate(above->listed, false, calls);
  }
  std::ranges::sort(runs_, {}, &Run::on_stack);
}

uint32_t Interpreters::join(std::span<const Run> runs, InterpretedCalls& calls) {
  joined_.clear();
  for (const Run& run : runs) {
    for (const InterpretedCall* call : calls_.span().subspan(run.first, run.count)) {
      if (!joined_.push_back(call)) return 0;
    }
  }
  return calls.keep(joined_.span());
}

uint32_t Interpreters::take(AddressRange frame, InterpretedCalls& calls) {
  Run* first = std::ranges::lower_bound(runs_, frame.start, {}, &Run::on_stack);
  Run* last = first;
  for (; last != runs_.end() && last->on_stack < frame.end && !last->is_taken; ++last) {
    last->is_taken = true;
    candidates_[last->candidate].is_on_its_stack = true;
  }
  return first == last ? 0 : join({first, last}, calls);
}

Interpreters::Rest Interpreters::end_thread(bool is_whole, InterpretedCalls& calls) {
  const bool has_wrong_id = std::ranges::any_of(
      candidates_, [](const Candidate& one) { return one.is_on_its_stack && !one.has_its_id; });
  // A state that one thread has made and another runs still has the first one's ID.
  const auto is_its_own = [&](const Candidate& one) {
    return one.is_on_its_stack || (one.has_its_id && !has_wrong_id && !(is_whole && one.has_calls));
  };
  runs_.erase_if(
      [&](const Run& run) { return run.is_taken || !is_its_own(candidates_[run.candidate]); });
  std::ranges::sort(runs_, {}, &Run::first);
  Rest rest{join(runs_.span(), calls)};
  for (const Candidate& candidate : candidates_) {
    if (is_its_own(candidate) && !candidate.held_lock.empty()) rest.held_lock = candidate.held_lock;
  }
  runs_.clear();
  candidates_.clear();
  return rest;
}

void Interpreters::for_each_problem(FunctionRef<void(std::string_view)> visit) const {
  for (const Found& found : found_) {
    const Status& problem = found.problem ? found.list_problem : found.problem;
    if (!problem) visit(problem.error().message);
  }
}

}  // namespace unspool::process
