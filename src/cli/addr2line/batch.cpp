#include "cli/addr2line/batch.hpp"

#include <algorithm>

#include "process/module_identity.hpp"
#include "tools/parallel.hpp"

namespace unspool::cli {
namespace {

/// Several for each thread even out the load; more would have threads reading the same units.
constexpr size_t parts_per_thread = 16;
constexpr size_t smallest_part = 4;
/// A batch of this size may touch all of a large file.
constexpr size_t smallest_sweep = 4096;

StoredCall store(const symbolize::Call& frame) {
  return {frame.function.data(),
          frame.linkage_name.data(),
          frame.file.data(),
          frame.problem.data(),
          frame.line,
          frame.column,
          frame.discriminator,
          frame.inlined};
}

/// In the order of the queries, frames and their text lie all over memory.
void prefetch(std::span<const std::span<const StoredCall>> coming) {
  constexpr size_t distance = 4;
  if (coming.size() <= 2 * distance) return;
  for (const StoredCall& frame : coming[2 * distance]) __builtin_prefetch(&frame);
  for (const StoredCall& frame : coming[distance]) {
    __builtin_prefetch(frame.function);
    __builtin_prefetch(frame.linkage_name);
    __builtin_prefetch(frame.file);
  }
}

}  // namespace

BatchResolver::BatchResolver(symbolize::Binary& binary)
    : binary_(binary), thread_count_(tools::usable_cores()) {}

void BatchResolver::preload() {
  if (std::exchange(is_preloaded_, true)) return;
  binary_.find_files();
  tools::in_parallel(symbolize::Binary::preload_steps,
                     [this](size_t step) { binary_.preload(step); });
  binary_.prepare();
}

void BatchResolver::resolve(std::span<const Query> queries,
                            FunctionRef<void(const Query&, std::span<const StoredCall>)> answer) {
  struct Job {
    FileAddress address;
    size_t query;
  };
  std::vector<Job> jobs;
  jobs.reserve(queries.size());
  for (size_t index = 0; index < queries.size(); ++index) {
    if (queries[index].address) jobs.push_back({*queries[index].address, index});
  }
  std::ranges::sort(jobs, {}, &Job::address);

  // A program that keeps us running, as perf does, may be rebuilt meanwhile.
  const bool is_intact = binary_.is_intact();
  const StoredCall unknown =
      store({.problem = is_intact ? "no such address" : process::file_changed.message});
  if (!is_intact) jobs.clear();
  if (!jobs.empty()) preload();
  std::vector<std::span<const StoredCall>> answers(queries.size(), {&unknown, 1});

  ScopedArena storage;
  const size_t part_count =
      std::min(thread_count_ * parts_per_thread, (jobs.size() + smallest_part - 1) / smallest_part);
  tools::in_parallel(part_count, [&](size_t part) {
    std::vector<StoredCall> frames;
    const size_t first = jobs.size() * part / part_count;
    for (size_t index = first; index < jobs.size() * (part + 1) / part_count; ++index) {
      const Job& job = jobs[index];
      if (index != first && job.address == jobs[index - 1].address) {
        answers[job.query] = answers[jobs[index - 1].query];
        continue;
      }
      frames.clear();
      static_cast<void>(binary_.calls_at(
          job.address, [&](const symbolize::Call& frame) { frames.push_back(store(frame)); }));
      const auto kept = storage.copy(std::span(frames));
      if (!kept) throw std::bad_alloc();
      answers[job.query] = *kept;
    }
    if (jobs.size() >= smallest_sweep) binary_.drop_pages();
  });
  for (size_t index = 0; index < queries.size(); ++index) {
    prefetch(std::span(answers).subspan(index));
    answer(queries[index], answers[index]);
  }
}

}  // namespace unspool::cli
