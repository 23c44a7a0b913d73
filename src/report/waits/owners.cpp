#include "report/waits/owners.hpp"

#include <algorithm>

namespace unspool::report {

Owners::Owners(process::Process& process, std::span<const Thread> threads)
    : process_(process), is_live_(process.proc_id() != process::Module::no_process) {
  const Thread& first = threads.front();
  has_tasks_ =
      is_live_ && tasks_.open(process.proc_id()) && !process::is_dead(tasks_.state(first.id));
  is_in_container_ = std::cmp_not_equal(own_id_of(first), first.id);
  for (const Thread& thread : threads) {
    const Known known{is_in_container_ ? own_id_of(thread) : static_cast<uint32_t>(thread.id),
                      thread.id, thread.extent};
    is_whole_ = is_whole_ && by_id_.push_back(known);
    if (!known.stack.empty()) static_cast<void>(by_stack_.push_back(known));
  }
  std::ranges::sort(by_id_, {}, &Known::own_id);
  std::ranges::sort(by_stack_, {}, [](const Known& one) { return one.stack.end; });
}

uint32_t Owners::own_id_of(const Thread& thread) {
  int id = thread.id;
  if (has_tasks_ && process_.proc_id() != process::Module::this_process) {
    id = tasks_.innermost_id(thread.id);
  } else if (!is_live_ && process_.architecture().elf_machine == EM_X86_64) {
    // gcore writes the IDs that it sees itself. glibc's record of the thread has the other.
    constexpr size_t id_offset = 720;
    uint32_t recorded = 0;
    if (process_.memory().read_into(thread.thread_pointer + id_offset, recorded) && recorded != 0 &&
        recorded <= highest_id)
      return recorded;
  }
  return static_cast<uint32_t>(id);
}

int Owners::find(uint32_t own_id) const {
  const Known* found = std::ranges::lower_bound(by_id_, own_id, {}, &Known::own_id);
  return found != by_id_.end() && found->own_id == own_id ? found->id : 0;
}

const Owners::Known* Owners::first_above(Address address) const {
  return std::ranges::upper_bound(by_stack_, address, {},
                                  [](const Known& one) { return one.stack.end; });
}

int Owners::with_stack_at(Address address) const {
  const Known* found = first_above(address);
  return found != by_stack_.end() && found->stack.contains(address) ? found->id : 0;
}

/// A thread's record lies above its stack, and has its ID near the start.
uint32_t Owners::with_record_at(Address address) {
  const Known* above = first_above(address);
  std::array<uint32_t, 384> before;
  if (above == by_stack_.begin() || !process_.memory().read_into(address - sizeof before, before))
    return 0;
  return std::ranges::count(before, above[-1].own_id) != 0 ? above[-1].own_id : 0;
}

void Owners::set_owner(Wait& wait, uint32_t own_id, bool is_shared) {
  if (own_id == 0 || own_id > highest_id) return;
  const int listed = find(own_id);
  // Containers that share memory have the same few IDs, so the owner may be another's thread.
  if (listed != 0 && is_shared && (is_in_container_ || find(1) != 0) &&
      !process_.modules().index_at(wait.address) && with_stack_at(wait.address) == 0)
    return;
  wait.owner = listed != 0 ? listed : static_cast<int>(own_id);
  wait.owner_state = listed != 0 ? Wait::Owner::thread : state_of_unlisted(wait.owner, is_shared);
  // Outside the container that number is another thread's.
  wait.is_endless &= listed != 0;
}

Wait::Owner Owners::state_of_unlisted(int id, bool is_shared) {
  using enum Wait::Owner;
  if (!is_whole_ || (is_live_ && !has_tasks_)) return thread;
  // After a fork, a lock may be held by a thread of the parent, which is older than all of these.
  if (!is_live_ || is_in_container_) {
    const bool is_older = std::cmp_less(id, by_id_[0].own_id) && id != process_.id();
    return is_shared || is_older ? elsewhere : ended;
  }
  if (!process::is_dead(tasks_.state(id))) return thread;
  process::Tasks others;
  return others.open(id) && !process::is_dead(others.state(id)) ? elsewhere : ended;
}

}  // namespace unspool::report
