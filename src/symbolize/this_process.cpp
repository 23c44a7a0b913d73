#include "symbolize/this_process.hpp"

#include "arch/private_stack.hpp"
#include "base/scratch_vector.hpp"
#include "symbolize/symbolizer.hpp"
#include "target/closing_modules.hpp"
#include "target/loader_state.hpp"

namespace unspool::symbolize::this_process {
namespace {

using target::LoaderState;
using target::LocalModule;

Place place_of(const LocalModule& module) {
  return {module.path, module.range.start, module.bias, module.is_program, &module};
}

/// Remembers each answer, with text of its own: a warm look-up reads no file, which may have been
/// cut short since.
class Answers {
 public:
  /// A module at one place, described by memory of our own.
  struct KeptModule {
    target::Module module;
    Place place;
    bool is_permanent = false;
    /// The last state in which it was seen there.
    std::atomic<LoaderState> seen_in{LoaderState::unknown};
  };

  struct Answer {
    const KeptModule* kept = nullptr;
    Lazy<Symbol> symbol;
    Lazy<std::span<const Frame>> frames;
  };

  /// What is known of an address, if its module is sure to be the same as last time; or null.
  const Answer* recall(Address address) const {
    const std::atomic<const Answer*>* latest = latest_.find(address);
    const Answer* answer = latest ? latest->load(std::memory_order_acquire) : nullptr;
    if (answer == nullptr || answer->kept->is_permanent) return answer;
    const LoaderState now = target::loader_state();
    return now != LoaderState::unknown && now == answer->kept->seen_in ? answer : nullptr;
  }

  /// `state` is from before the module was found.
  Result<Answer*> answer(const LocalModule& module, LoaderState state, Address address) {
    const uint64_t key =
        mix(module.permanent ? module.range.start : identity_of(module) ^ module.bias);
    UNSPOOL_TRY(kept, modules_.get(arena(), key, [&](KeptModule& fresh) -> Status {
      UNSPOOL_TRY(path, arena().copy(module.path));
      fresh.module = module;
      fresh.place = place_of(module);
      fresh.place.module_path = fresh.module.path = path;
      fresh.place.module = &fresh.module;
      fresh.is_permanent = module.permanent;
      return {};
    }));
    kept->seen_in = state;
    UNSPOOL_TRY(found, answers_.get(arena(), mix(key ^ address), [&](Answer& fresh) {
      fresh.kept = kept;
      return Status();
    }));
    if (std::atomic<const Answer*>* latest = latest_.at(arena(), address)) *latest = found;
    return found;
  }

  Status find_symbol(const LocalModule& module, Address address, Symbol& result) {
    const Result<Symbol> found = symbolizer.symbol_at(module, address);
    if (!found) return is_transient(found.error()) ? found.error() : Status();
    result = *found;
    return keep(result.name);
  }

  /// Fails if the frames are not final, but still gives what there is.
  Status find_frames(const LocalModule& module, Address address, std::span<const Frame>& result) {
    ScratchVector<Frame, 16> found;
    bool has_memory = true;
    const bool is_final = symbolizer.frames_at(module, address, [&](Frame frame) {
      has_memory = has_memory && keep(frame.function) && keep(frame.linkage_name) &&
                   keep(frame.file) && found.push_back(frame);
    });
    if (!has_memory) return out_of_memory;
    UNSPOOL_TRY(frames, arena().copy(found.span()));
    result = frames;
    return is_final ? Status() : out_of_memory;
  }

  Arena& arena() { return symbolizer.arena(); }

  Symbolizer symbolizer;
  Answers* next_retired = nullptr;

 private:
  Status keep(std::string_view& text) {
    UNSPOOL_TRY(copy, texts_.get(arena(), to_address(text.data()), [&](std::string_view& fresh) {
      const Result<std::string_view> copied = arena().copy(text);
      fresh = copied.value_or({});
      return copied ? Status() : copied.error();
    }));
    text = *copy;
    return {};
  }

  LazyMap<KeptModule, 6> modules_;
  LazyMap<Answer, 9> answers_;
  ConcurrentMap<std::atomic<const Answer*>, 12> latest_;
  LazyMap<std::string_view, 9> texts_;
};

/// Counts the look-ups under way. Threads are spread over several, so as not to share one.
struct alignas(64) UserCount {
  std::atomic<size_t> value{0};
};

constexpr unsigned user_count_bits = 5;
constinit UserCount user_counts[1U << user_count_bits];
constinit std::atomic<Answers*> current{nullptr};
/// Instances that `release` has replaced but could not free yet.
constinit std::atomic<Answers*> retired{nullptr};

void destroy(Answers* answers) {
  answers->~Answers();
  sys::unmap_pages(answers, sizeof(Answers));
}

[[gnu::noinline]] Answers* create() {
  void* pages = sys::map_pages(sizeof(Answers));
  if (pages == nullptr) return nullptr;
  auto* fresh = new (pages) Answers;
  Answers* first = nullptr;
  if (current.compare_exchange_strong(first, fresh)) return fresh;
  destroy(fresh);
  return first;
}

/// Keeps the instance alive for the length of a look-up.
class Use {
 public:
  Use() : count_(user_counts[mix(to_address(this) >> 16) >> (64 - user_count_bits)].value) {
    ++count_;
    answers = current.load();
    if (answers == nullptr) [[unlikely]]
      answers = create();
  }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() { --count_; }

  /// Null when out of memory.
  Answers* answers;

 private:
  std::atomic<size_t>& count_;
};

Status with_room(FunctionRef<void()> work) {
  return arch::run_on_private_stack(Symbolizer::stack_size + (size_t{16} << 10), work);
}

/// The value in one of the answer's slots, which `find` fills in if need be. What `find` gives
/// is returned even if it fails, and is then not remembered.
template <class T>
T look_up(Answers& answers, const LocalModule& module, LoaderState state, Address address,
          Lazy<T> Answers::Answer::* slot,
          Status (Answers::*find)(const LocalModule&, Address, T&)) {
  T result{};
  const Result<Answers::Answer*> answer = answers.answer(module, state, address);
  if (!answer) return result;
  if (const T* known = ((*answer)->*slot).peek()) return *known;
  static_cast<void>(with_room([&] {
    static_cast<void>(((*answer)->*slot).get(answers.arena(), [&](T& fresh) {
      const Status status = (answers.*find)(module, address, fresh);
      result = fresh;
      return status;
    }));
    if (const T* known = ((*answer)->*slot).peek()) result = *known;
  }));
  return result;
}

[[gnu::noinline]] void visit_new_frames(Answers* answers, const LocalModule* module,
                                        LoaderState state, Address address,
                                        FunctionRef<void(const Place&, const Frame&)> visit) {
  Frame only{.problem = out_of_memory.message};
  std::span<const Frame> frames;
  if (answers != nullptr && module) {
    frames =
        look_up(*answers, *module, state, address, &Answers::Answer::frames, &Answers::find_frames);
  } else if (answers != nullptr) {
    static_cast<void>(with_room([&] {
      answers->symbolizer.jit_frames_at(target::Module::this_process, address,
                                        [&](const Frame& frame) { only = frame; });
    }));
  }
  const Place place = module ? place_of(*module) : Place();
  if (frames.empty()) visit(place, only);
  for (const Frame& frame : frames) visit(place, frame);
}

[[gnu::noinline]] void visit_new_symbol(Answers* answers, const LocalModule* module,
                                        LoaderState state, Address address,
                                        FunctionRef<void(const Place&, const Symbol&)> visit) {
  Symbol symbol;
  if (answers != nullptr && module) {
    symbol =
        look_up(*answers, *module, state, address, &Answers::Answer::symbol, &Answers::find_symbol);
  } else if (answers != nullptr) {
    static_cast<void>(with_room([&] {
      symbol =
          answers->symbolizer.jit_symbol_at(target::Module::this_process, address).value_or({});
    }));
  }
  visit(module ? place_of(*module) : Place(), symbol);
}

template <auto with_module>
void visit_symbol(Address address, FunctionRef<void(const Place&, const Symbol&)> visit) {
  const Use use;
  const Answers::Answer* answer = use.answers ? use.answers->recall(address) : nullptr;
  const Symbol* symbol = answer != nullptr ? answer->symbol.peek() : nullptr;
  if (symbol == nullptr) {
    const LoaderState state = target::loader_state();
    return with_module(address, [&](const LocalModule* module) {
      visit_new_symbol(use.answers, module, state, address, visit);
    });
  }
  visit(answer->kept->place, *symbol);
}

bool all_users_have_left() {
  // A count that is seen at zero once has lost all its earlier users, so a short wait helps.
  constexpr int tries = 1000;
  return std::ranges::all_of(user_counts, [](const UserCount& count) {
    for (int left = tries; left > 0; --left) {
      if (count.value.load() == 0) return true;
    }
    return false;
  });
}

void retire(Answers* answers) {
  answers->next_retired = retired.load();
  while (!retired.compare_exchange_weak(answers->next_retired, answers)) {
  }
}

}  // namespace

void frames_at(Address address, FunctionRef<void(const Place&, const Frame&)> visit) {
  const Use use;
  const Answers::Answer* answer = use.answers ? use.answers->recall(address) : nullptr;
  const std::span<const Frame>* frames = answer != nullptr ? answer->frames.peek() : nullptr;
  if (frames == nullptr) {
    const LoaderState state = target::loader_state();
    return target::with_local_module(address, [&](const LocalModule* module) {
      visit_new_frames(use.answers, module, state, address, visit);
    });
  }
  for (const Frame& frame : *frames) visit(answer->kept->place, frame);
}

void symbol_at(Address address, FunctionRef<void(const Place&, const Symbol&)> visit) {
  visit_symbol<target::with_local_module>(address, visit);
}

void symbol_of_frame(Address address, FunctionRef<void(const Place&, const Symbol&)> visit) {
  visit_symbol<target::with_lasting_module>(address, visit);
}

bool release() {
  if (Answers* answers = current.exchange(nullptr)) retire(answers);
  Answers* next = retired.exchange(nullptr);
  const bool is_unused = next == nullptr || all_users_have_left();
  while (next != nullptr) {
    (is_unused ? destroy : retire)(std::exchange(next, next->next_retired));
  }
  return is_unused;
}

}  // namespace unspool::symbolize::this_process
