#pragma once

#include "base/arena.hpp"
#include "report/json_writer.hpp"
#include "report/report.hpp"

namespace unspool::report {

/// Finds a report's deadlocks, and puts them and its threads' waits in words. Signal-safe if the
/// resolver is; for one thread at a time.
class WaitText {
 public:
  /// Of a longer circle, the rest is left out of its line.
  static constexpr size_t max_shown_threads = 64;

  /// Without a resolver, locks have no names.
  WaitText(const Report& report, resolve::Resolver* resolver);

  /// As in "waits for accounts_mutex, held by 4123". The thread must have a wait.
  void print_wait(Writer& out, const Thread& thread);
  void print_wait(JsonObject& object, const Thread& thread);

  /// Visits the thread with the lowest ID in each circle of threads that wait for one another.
  void for_each_deadlock(FunctionRef<void(const Thread&)> visit);
  void print_deadlock(Writer& out, const Thread& first);
  void print_deadlock(JsonObject& object, const Thread& first);

 private:
  const Thread* find(int id) const;
  /// The thread that alone can end this one's wait; else null.
  const Thread* awaited_by(const Thread& thread) const;
  std::string_view name_of_object(const Thread& thread);
  void print_object(Writer& out, const Thread& thread, std::string_view if_nameless);

  const Report& report_;
  resolve::ValueReader* names_;
  ScopedArena arena_;
  /// In order of ID; empty if no thread waits for another, or for something on its stack.
  std::span<const Thread*> by_id_;
};

}  // namespace unspool::report
