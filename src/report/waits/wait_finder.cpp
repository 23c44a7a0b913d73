#include "report/waits/wait_finder.hpp"

#include "report/waits/descriptors.hpp"

namespace unspool::report {
namespace {

using User = FutexUsers::User;

// The operations of the futex call that sleep, and its flags.
constexpr uint64_t plain_wait = 0;
constexpr uint64_t wait_for_bits = 9;
constexpr uint64_t inheriting_lock = 6;
constexpr uint64_t newer_inheriting_lock = 13;
constexpr uint64_t operation_mask = 127;
constexpr uint64_t private_flag = 128;

/// glibc's `pthread_mutex_t`, on both architectures.
struct Mutex {
  static constexpr uint32_t recursive = 1;
  static constexpr uint32_t robust_or_inheriting = 16 | 32;
  static constexpr uint32_t shared = 128;
  static constexpr uint32_t all_kinds = 0x3f3;

  /// 0 if it is free, or about to be.
  uint32_t owner_id() const {
    return (kind & robust_or_inheriting) != 0 ? lock & 0x3fffffff : owner;
  }
  /// glibc's inner locks are waited for in the same way, and may be followed by anything.
  bool is_held() const {
    const bool may_count = (kind & 3) == recursive || (kind & robust_or_inheriting) != 0;
    return lock != 0 && users != 0 && users <= Owners::highest_id && (kind & ~all_kinds) == 0 &&
           (count == 0 || may_count) && owner_id() != 0 && owner_id() <= Owners::highest_id;
  }

  uint32_t lock;
  uint32_t count;
  uint32_t owner;
  uint32_t users;
  uint32_t kind;
};

/// The frame that the roll call of our crash handler has interrupted, and its registers. That is
/// where the other threads are in the core of a program that has reported its crash.
std::optional<size_t> find_summoned_frame(const unwind::Walker& walker, unwind::Trace trace,
                                          arch::Registers& registers) {
  constexpr size_t most_handler_frames = 16;
  const arch::Architecture& architecture = walker.architecture;
  size_t index = 1;
  while (index < std::min(trace.size(), most_handler_frames) &&
         trace[index].address.kind != unwind::AddressKind::interrupted) {
    ++index;
  }
  if (index >= std::min(trace.size(), most_handler_frames)) return std::nullopt;
  unwind::Frame frame = unwind::Frame::interrupted(architecture, registers);
  Address trampoline_sp = 0;
  for (size_t step = 0; step < index; ++step) {
    trampoline_sp = frame.sp;
    if (walker.step(frame).ended()) return std::nullopt;
  }
  int signal = 0;
  if (!walker.memory.read_into(trampoline_sp + architecture.signal_info_offset, signal) ||
      signal != roll_call_signal)
    return std::nullopt;
  for (size_t slot = 0; slot < architecture.register_count; ++slot)
    registers[slot] = walker.read(frame.registers[slot]).value_or(0);
  return index;
}

}  // namespace

void WaitFinder::note_stopped(const unwind::Walker& walker, Thread& thread,
                              const CallHints& hints) {
  thread.wait = nullptr;
  if (!thread.registers) return;
  arch::Registers registers = *thread.registers;
  const std::optional<size_t> summoned = find_summoned_frame(walker, thread.trace, registers);
  if (const auto call = find_interrupted_call(walker, registers, summoned ? CallHints() : hints))
    note(walker, thread, *call, thread.trace.subspan(summoned.value_or(0)), true);
}

void WaitFinder::note_sleeping(const unwind::Walker& walker, Thread& thread,
                               const process::SleepingCall& call) {
  thread.wait = nullptr;
  if (call.number >= 0) note(walker, thread, {call.number, call.arguments}, thread.trace, false);
}

void WaitFinder::note(const unwind::Walker& walker, Thread& thread, const SystemCall& call,
                      unwind::Trace trace, bool is_in_step) {
  Wait* wait = arena_.create<Wait>();
  if (wait == nullptr) return;
  const KnownCall* known = find_known_call(walker.architecture, call.number);
  if (known != nullptr) {
    wait->call = known->name;
  } else {
    FixedString<32> name;
    name.text("system call ").signed_decimal(call.number);
    wait->call = arena_.copy(name.view()).value_or("a system call");
  }
  thread.wait = wait;
  const uint64_t first = call.arguments[0];
  if (known == nullptr || first == SystemCall::lost_argument) return;

  int descriptor =
      known->first == KnownCall::FirstArgument::descriptor ? static_cast<int>(first) : -1;
  if (known->first == KnownCall::FirstArgument::poll_list && call.arguments[1] == 1 &&
      !walker.memory.read_into(first, descriptor)) {
    descriptor = -1;
  }
  if (descriptor >= 0 && with_descriptor_.push_back(wait)) wait->descriptor = descriptor;

  if (known->name != "futex") return;
  wait->address = first;
  Futex futex{wait, call, trace, is_in_step};
  // Condition variables and semaphores, the commonest, mostly wait for a zero to change.
  const uint64_t operation = call.arguments[1] & operation_mask;
  if (static_cast<uint32_t>(call.arguments[2]) != 0 ||
      (operation != plain_wait && operation != wait_for_bits)) {
    walker.memory.fetch(align_down(first, 8),
                        {reinterpret_cast<uint8_t*>(&futex.words), sizeof futex.words});
  }
  static_cast<void>(futexes_.push_back(futex));
}

void WaitFinder::classify(const Futex& futex, User user, Owners& owners) {
  Wait& wait = *futex.wait;
  const auto& [address, flags, value, timeout, unused, bits] = futex.call.arguments;
  const auto expected = static_cast<uint32_t>(value);
  const uint64_t operation = flags & operation_mask;
  const bool is_aligned = address % 8 == 0;
  const bool is_shared = (flags & private_flag) == 0;
  wait.is_endless = futex.is_in_step && timeout == 0;

  // A mutex has 2 while others wait for it, or else a mark and its owner's ID.
  const bool waits_as_for_mutex = operation == inheriting_lock ||
                                  operation == newer_inheriting_lock ||
                                  ((expected == 2 || expected >> 31 != 0) &&
                                   (operation == plain_wait || user != User::condition));
  const auto mutex = load<Mutex>(futex.words.data());
  if (user == User::read_lock || user == User::write_lock) {
    // An rwlock has futexes at 0, 8 and 12, and its writer's ID at 24.
    const size_t start = !is_aligned || expected <= 3 ? 8 : 0;
    wait.kind = user == User::read_lock ? Wait::Kind::read_lock : Wait::Kind::write_lock;
    wait.address = align_down(address, 8) - start;
    if (start == 0 || (is_aligned && expected == 2)) wait.owner_state = Wait::Owner::readers;
    owners.set_owner(wait, futex.words[(24 - start) / 4], is_shared);
  } else if (is_aligned && waits_as_for_mutex && (mutex.is_held() || user == User::mutex)) {
    wait.kind = Wait::Kind::mutex;
    if (mutex.is_held())
      owners.set_owner(wait, mutex.owner_id(), (mutex.kind & Mutex::shared) != 0);
  } else if (user == User::condition) {
    // It has two futexes side by side.
    wait.kind = Wait::Kind::condition;
    wait.address = align_down(address, 8);
  } else if (is_shared && expected != 0 && futex.words[is_aligned ? 0 : 1] == expected) {
    // When a thread ends, the kernel clears a word of its record: its ID, and since glibc 2.43 its
    // state, which is a small number.
    constexpr uint32_t highest_state = 3;
    const uint32_t by_record = expected <= highest_state ? owners.with_record_at(address) : 0;
    if (const uint32_t joined = by_record != 0 ? by_record : expected; owners.find(joined) != 0) {
      wait.kind = Wait::Kind::join;
      wait.address = 0;
      owners.set_owner(wait, joined, false);
    }
  }
  wait.is_endless &= wait.owner != 0;
}

void WaitFinder::finish(process::Process& process, std::span<const Thread> threads) {
  if (!futexes_.empty() && !threads.empty()) {
    FutexUsers users(process.modules());
    Owners owners(process, threads);
    for (const Futex& futex : futexes_) {
      if (const User user = users.of(futex.trace); user != User::other)
        classify(futex, user, owners);
      futex.wait->stack_of = owners.with_stack_at(futex.wait->address);
    }
  }
  if (process.proc_id() != process::Module::no_process)
    describe_descriptors(process.proc_id(), with_descriptor_.span(), arena_);
}

}  // namespace unspool::report
