#pragma once

#include "base/page_vector.hpp"
#include "process/process.hpp"
#include "report/builder.hpp"

namespace unspool::report {

/// Reads the annotations that a process has set through any copy of the library. What cannot be
/// read, or is being changed, is left out. Signal-safe; for one thread at a time.
class AnnotationReader {
 public:
  static constexpr size_t max_roots = 16;
  static constexpr size_t max_tables = size_t{1} << 18;

  explicit AnnotationReader(process::Process& process) : process_(process) {}

  /// Looks through the modules' notes, and forgets what was found before.
  void find_roots();
  void add_root(Address root);

  /// Comes after those, and before `of_thread`.
  void find_threads();
  bool has_threads() const { return !tables_.empty(); }

  /// The results are in `arena`. `id` is the one that the thread has in its own PID namespace.
  Annotations of_thread(int id, Arena& arena);
  /// `defaults` stand where the process has not set their keys.
  Annotations of_process(Arena& arena, Annotations defaults = {});

  /// For a process that stands still, once the roots are known: gives it and each of the builder's
  /// threads their annotations.
  void read_all(Builder& builder);

 private:
  struct Table {
    int64_t thread;
    Address address;
  };

  template <class T>
  bool fetch(Address address, T& value);
  void find_root_in(const process::Module& module);
  void read_table(const Table& table, Arena& arena);
  void add(const Annotation& annotation);
  Annotations take_found(Arena& arena);

  process::Process& process_;
  std::array<Address, max_roots> roots_{};
  size_t root_count_ = 0;
  /// In order of thread.
  PageVector<Table> tables_;
  PageVector<Annotation> found_;
};

}  // namespace unspool::report
