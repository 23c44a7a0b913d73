#include "cli/addr2line/batch.hpp"

#include <algorithm>

#include "process/module_identity.hpp"
#include "tools/debug_files.hpp"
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

struct Job {
  FileAddress address;
  size_t query;
};

/// `jobs` are in order of address, and `answers` in that of the queries.
void answer_part(symbolize::Binary& binary, std::span<const Job> jobs, Arena& storage,
                 std::span<std::span<const StoredCall>> answers) {
  std::vector<FileAddress> addresses;
  for (const Job& job : jobs) {
    if (addresses.empty() || addresses.back() != job.address) addresses.push_back(job.address);
  }
  std::vector<StoredCall> frames;
  auto job = jobs.begin();
  static_cast<void>(binary.calls_at(addresses, [&](size_t number, const symbolize::Call& frame) {
    frames.push_back(store(frame));
    if (frame.inlined) return;
    const auto kept = storage.copy(std::span(frames));
    if (!kept) throw std::bad_alloc();
    for (; job != jobs.end() && job->address == addresses[number]; ++job)
      answers[job->query] = *kept;
    frames.clear();
  }));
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

void BatchResolver::resolve(std::span<const Query> queries,
                            FunctionRef<void(const Query&, std::span<const StoredCall>)> answer) {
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
  if (!jobs.empty() && !std::exchange(is_preloaded_, true)) tools::DebugFiles::preload(binary_);
  std::vector<std::span<const StoredCall>> answers(queries.size(), {&unknown, 1});

  ScopedArena storage;
  const size_t part_count =
      std::min(thread_count_ * parts_per_thread, (jobs.size() + smallest_part - 1) / smallest_part);
  tools::in_parallel(part_count, [&](size_t part) {
    const size_t first = jobs.size() * part / part_count;
    answer_part(binary_,
                std::span(jobs).subspan(first, jobs.size() * (part + 1) / part_count - first),
                storage, answers);
    if (jobs.size() >= smallest_sweep) binary_.drop_pages();
  });
  for (size_t index = 0; index < queries.size(); ++index) {
    prefetch(std::span(answers).subspan(index));
    answer(queries[index], answers[index]);
  }
}

}  // namespace unspool::cli
