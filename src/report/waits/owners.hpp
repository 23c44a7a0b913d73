#pragma once

#include "base/page_vector.hpp"
#include "process/process.hpp"
#include "process/tasks.hpp"
#include "report/report.hpp"

namespace unspool::report {

/// The threads of a report, by the IDs that their process knows them by and so has in its locks,
/// and by their stacks. Signal-safe; for one thread at a time.
class Owners {
 public:
  static constexpr uint32_t highest_id = 1 << 22;

  /// There is at least one thread.
  Owners(process::Process& process, std::span<const Thread> threads);

  /// These give a thread's ID in the report; 0 if there is no such thread.
  int find(uint32_t own_id) const;
  int with_stack_at(Address address) const;

  /// The own ID of the thread in whose glibc record an address lies; else 0.
  uint32_t with_record_at(Address address);

  /// `is_shared` says that other processes may take the lock.
  void set_owner(Wait& wait, uint32_t own_id, bool is_shared);

 private:
  struct Known {
    uint32_t own_id;
    int id;
    AddressRange stack;
  };

  uint32_t own_id_of(const Thread& thread);
  /// The first thread whose stack ends above the address.
  const Known* first_above(Address address) const;
  Wait::Owner state_of_unlisted(int id, bool is_shared);

  process::Process& process_;
  process::Tasks tasks_;
  bool is_live_;
  bool has_tasks_;
  bool is_in_container_;
  bool is_whole_ = true;
  PageVector<Known> by_id_;
  PageVector<Known> by_stack_;
};

}  // namespace unspool::report
