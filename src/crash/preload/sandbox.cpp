#include "crash/preload/sandbox.hpp"

#include <linux/audit.h>

#include <algorithm>
#include <cstdlib>

#include "arch/host.hpp"
#include "base/lazy_pages.hpp"
#include "crash/fork_handler.hpp"
#include "crash/optional_calls.hpp"
#include "crash/preload/sampling/samples.hpp"
#include "crash/preload/sampling/timers.hpp"
#include "crash/preload/thread_state.hpp"
#include "crash/seccomp_filter.hpp"
#include "crash/settings.hpp"

namespace unspool::preload {
namespace {

using Program = std::span<const sock_filter>;

/// The kernel lets a thread have this many instructions in all.
constexpr size_t most_instructions = 32768;

constinit LazyPages<std::array<sock_filter, most_instructions>> instructions;
std::atomic<size_t> instruction_count;
constinit Program filters[64];
std::atomic<size_t> filter_count;
/// Those in `filters` that are complete, and those that were installed for all threads at once.
std::atomic<uint64_t> known;
std::atomic<uint64_t> shared;
std::atomic<int> installers;
std::atomic<int> callers;
/// Bits for `crash::optional_calls`.
std::atomic<uint64_t> inherited_bans;

constexpr sock_filter strict_mode[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 3, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 2, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 1, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_THREAD),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};

uint32_t verdict_of(Program filter, long number, const sys::CallArguments& arguments) {
  seccomp_data call{.nr = static_cast<int>(number),
                    .arch = arch::host.elf_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE,
                    .instruction_pointer = reinterpret_cast<Address>(sys::enter_kernel)};
  std::ranges::copy(arguments, call.args);
  return crash::run_filter(filter, call);
}

bool is_allowed(long number, const sys::CallArguments& arguments) {
  for (size_t index = 0; inherited_bans >> index != 0; ++index) {
    if ((inherited_bans >> index & 1) != 0 && crash::optional_calls[index].number == number)
      return false;
  }
  if (known == 0) return true;
  const ThreadState* state = own_state();
  const uint64_t applying = known & (state != nullptr ? state->filters | shared : UINT64_MAX);
  for (size_t index = 0; index < std::size(filters); ++index) {
    if ((applying >> index & 1) != 0 &&
        !crash::is_harmless(verdict_of(filters[index], number, arguments)))
      return false;
  }
  return true;
}

/// Returns the filter's bit, or 0 if there is no room for it.
uint64_t remember(Program program) {
  for (size_t index = 0; index < std::size(filters); ++index) {
    if ((known >> index & 1) != 0 && filters[index].size() == program.size() &&
        std::memcmp(filters[index].data(), program.data(), program.size_bytes()) == 0) {
      return uint64_t{1} << index;
    }
  }
  const size_t index = filter_count++;
  const size_t start = instruction_count.fetch_add(program.size());
  if (index >= std::size(filters) || start + program.size() > most_instructions ||
      instructions.existing() == nullptr) {
    return 0;
  }
  sock_filter* copy = instructions.existing()->data() + start;
  std::ranges::copy(program, copy);
  filters[index] = {copy, program.size()};
  known |= uint64_t{1} << index;
  return uint64_t{1} << index;
}

/// Gives up in the end, since a fork may have left the count without its threads.
void wait_until_zero(std::atomic<int>& count) {
  constexpr int most_waits = 1000;
  for (int waits = 0; count > 0; ++waits) {
    if (waits == most_waits) count = 0;
    crash::wait_while(count, count, 1);
  }
}

void watch_calls(int process_id) {
  crash::noted_process_id = process_id;
  if (sys::is_call_allowed.exchange(is_allowed) == nullptr)
    crash::call_in_forked_child([] { crash::noted_process_id = crash::noted_thread_id(); });
}

/// Whether a sample could end the process under a filter that the kernel has yet to check.
bool forbids_samples(const sock_fprog* given) {
  const auto is_mapped = [](const void* start, size_t size) {
    const Address end = to_address(start) + size;
    for (Address page = to_address(start); page < end;
         page = align_up(page + 1, sys::min_page_size)) {
      if (crash::is_unmapped(page)) return false;
    }
    return true;
  };
  if (!is_mapped(given, sizeof *given) || given->len == 0 ||
      !is_mapped(given->filter, given->len * sizeof(sock_filter))) {
    return false;
  }
  const Program filter(given->filter, given->len);
  if (samples_may_call_getpid() && !crash::is_harmless(verdict_of(filter, SYS_getpid, {})))
    return true;
  const uint32_t verdict = verdict_of(filter, SYS_rt_sigreturn, {});
  return !crash::is_harmless(verdict) || (verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO;
}

long install_and_remember(bool is_strict, unsigned long flags, const void* program,
                          FunctionRef<long()> install) {
  // Afterwards, these may be forbidden.
  instructions.get();
  watch_calls(crash::this_process_id());

  constexpr unsigned long new_listener_flag = 1 << 3;  // Headers before Linux 5.0 lack it.
  const bool is_for_all = (flags & SECCOMP_FILTER_FLAG_TSYNC) != 0;
  if (is_for_all) {
    ++installers;
    wait_until_zero(callers);
  }
  const long result = install();
  if (result == 0 || (result > 0 && (flags & new_listener_flag) != 0)) {
    const auto* given = static_cast<const sock_fprog*>(program);
    const uint64_t bit =
        remember(is_strict ? Program(strict_mode) : Program(given->filter, given->len));
    if (is_for_all) shared |= bit;
    if (ThreadState* state = own_state()) state->filters |= bit;
  }
  if (is_for_all) --installers;
  return result;
}

}  // namespace

long install_filter(unsigned long mode, unsigned long flags, const void* program,
                    FunctionRef<long()> install) {
  const bool is_strict = mode == SECCOMP_SET_MODE_STRICT;
  if (!is_strict && (mode != SECCOMP_SET_MODE_FILTER || program == nullptr)) return install();
  long result = 0;
  // A sample would make its system calls before we knew of the filter.
  without_samples([&] {
    if (is_sampling && !is_strict && forbids_samples(static_cast<const sock_fprog*>(program)))
      stop_timers((flags & SECCOMP_FILTER_FLAG_TSYNC) != 0);
    result = install_and_remember(is_strict, flags, program, install);
  });
  return result;
}

void while_filters_stay(FunctionRef<void()> calls) {
  for (++callers; installers > 0; ++callers) {
    --callers;
    wait_until_zero(installers);
  }
  calls();
  --callers;
}

uint64_t every_known_filter() { return known; }

void describe_sandbox(Writer& entry) {
  if (sys::is_call_allowed == nullptr) return;
  crash::write_avoided_calls(entry, [](const crash::OptionalCall& call) {
    // A timer is of no use if its handler cannot return.
    return !is_allowed(call.number, {}) ||
           (call.number == SYS_timer_create && !crash::may_return_from_handler());
  });
}

void inherit_sandbox() {
  inherited_bans = crash::read_avoided_calls();
  if (inherited_bans != 0) watch_calls(crash::noted_thread_id());
}

}  // namespace unspool::preload
